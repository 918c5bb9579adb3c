// A kernel that is ready to run: one flat list of decoded instructions, with its calls inlined.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulator/ptx/syntax.h"

namespace tirc::simulator {

class Warp;

inline constexpr int kWarpSize = 32;

// A set of a warp's lanes, one bit each.
using Lanes = uint32_t;
inline constexpr Lanes kAllLanes = ~0U;
constexpr Lanes only(int lane) { return 1U << lane; }
constexpr int first_of(Lanes lanes) { return std::countr_zero(lanes); }

// for (const int lane : EachLane{lanes})
struct EachLane {
  Lanes rest;
  EachLane begin() const { return *this; }
  EachLane end() const { return {0}; }
  int operator*() const { return first_of(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const EachLane&) const = default;
};

// A GPU gives a thread its registers in multiples of this.
inline constexpr int kRegisterStep = 8;

inline constexpr uint32_t kZeroRegister = 0;
inline constexpr uint32_t kSinkRegister = 1;
inline constexpr uint32_t kCarryRegister = 2;
inline constexpr uint32_t kFixedRegisters = 3;

// Its value is the register's XOR `flip`, which covers constants and negated predicates too.
struct Operand {
  uint32_t index = kZeroRegister;
  int bits = 64;
  uint64_t flip = 0;
};

constexpr Operand constant(uint64_t value) { return {.flip = value}; }
inline constexpr Operand kSink = {kSinkRegister};

struct Address {
  Space space = Space::Generic;
  Operand base;
  uint64_t offset = 0;
};

// What an instruction does in the lanes that execute it together.
using Action = std::function<void(Warp&, Lanes)>;

enum class Flow : uint8_t { Next, Branch, Exit };

struct Instruction {
  Flow flow = Flow::Next;
  bool is_unsupported = false;  // A warp that reaches it fails.
  // It may name registers that a wgmma in flight owns, and hands that state on itself.
  bool follows_wgmma = false;
  bool packs = false;  // It joins pieces of registers, and does not look at them.
  // Lanes at another instruction with this opcode count as being here.
  bool meets_elsewhere = false;
  // It names .shared::cta alone, and so cannot reach another block of the cluster.
  bool stays_in_block = false;
  // Where a warp's lanes are at different instructions, those of the lowest rank go first.
  uint32_t rank = 0;
  int raised_registers = 0;  // Of a setmaxnreg.inc: the count that it asks for.
  Action action;
  std::optional<Operand> guard;
  std::optional<Operand> members;  // The mask of the lanes that must all be here first.
  Operand selector;                // Chooses among a branch's targets.
  std::vector<uint32_t> targets;
  std::vector<uint32_t> reads;
  std::vector<uint32_t> writes;
  std::string opcode;
  Location location;
  const SharedBuffer* buffer = nullptr;      // The one that it means to access, if known.
  std::optional<uint64_t> parameter_offset;  // Of the kernel's parameter that it loads.
  uint32_t global_base = kZeroRegister;      // The register in its .global address.
  // The parameter that this address is an offset from, if that is certain.
  std::optional<uint32_t> pointer_parameter;
};

// An instruction, and a register of its that some path reaches it without writing.
struct UnwrittenRead {
  uint32_t position = 0;
  uint32_t index = 0;
};

// A read-only register such as %tid.x, which is filled when a warp starts.
struct SpecialRegister {
  uint32_t index = 0;
  int axis = 0;
  uint64_t (*value)(const Warp& warp, int lane, int axis) = nullptr;
};

// Named bytes within a larger piece of memory.
struct Segment {
  std::string name;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

// Zeroed host memory that is aligned for any variable.
class AlignedBytes {
 public:
  explicit AlignedBytes(size_t bytes = 0) : pages_(bytes / sizeof(Page) + 1), bytes_(bytes) {}
  uint8_t* data() { return pages_[0].bytes; }
  uint64_t address() const { return reinterpret_cast<uint64_t>(pages_.data()); }
  size_t size() const { return bytes_; }

 private:
  struct alignas(256) Page {
    uint8_t bytes[256];
  };
  std::vector<Page> pages_;
  size_t bytes_;
};

// PTX with memory for its .global and .const variables.
struct Module {
  explicit Module(std::string_view ptx);

  ModuleSyntax syntax;
  AlignedBytes memory;  // A .const address is an offset in here.
  std::map<std::string, Segment> variables;
};

// The GPU keeps the first kilobyte of shared memory for itself.
inline constexpr uint64_t kSharedBase = 1024;

struct Kernel {
  std::string name;
  const Module* module = nullptr;
  const Function* syntax = nullptr;
  std::vector<Instruction> instructions;
  std::vector<SpecialRegister> special_registers;
  std::vector<Segment> parameters;
  std::vector<Segment> static_shared;
  uint64_t dynamic_shared_base = kSharedBase;
  uint64_t parameter_bytes = 0;
  uint64_t local_bytes = 0;
  uint32_t register_count = kFixedRegisters;
  std::vector<std::string> register_names{kFixedRegisters};
  std::optional<UnwrittenRead> unwritten_read;
  // What each thread has on a GPU before any setmaxnreg; 0 where ptxas would ignore that.
  int starting_registers = 0;
};

// Throws PtxError. An instruction that the simulator lacks faults only when a warp reaches it.
Kernel build_kernel(const Module& module, const std::string& name);

// Ranks instructions so that a join comes after its branches, and a loop's exits after its body.
void rank_for_reconvergence(std::vector<Instruction>& instructions);

// Fills in each instruction's `pointer_parameter`.
void trace_pointers(Kernel& kernel);

std::optional<SpecialRegister> find_special_register(std::string_view name);

// The bits of a number that is written where a value of `type` is wanted.
uint64_t literal_bits(const Term& term, const Type& type);

}  // namespace tirc::simulator
