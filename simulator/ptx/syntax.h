// PTX as it is written: names are not resolved and opcodes have no meaning yet.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/ptx/numbers.h"

namespace tirc::simulator {

// Text that is not PTX, or PTX that the simulator lacks.
struct PtxError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Space : uint8_t { Generic, Global, Shared, Local, Constant, Parameter, Register };

struct Location {
  uint32_t ptx_line = 0;
  uint32_t file = 0;
  uint32_t line = 0;    // 0 where the PTX gives none.
  uint32_t buffer = 0;  // The id of the shared buffer that is meant, from .loc's column.
};

// An operand or an initial value.
struct Term {
  enum class Kind : uint8_t {
    Name,     // `name`, plus the offset `value`.
    Integer,  // `value`.
    Float32,  // `value` holds the bits.
    Float64,
    List,     // {a, b}, (a, b) or a|b.
    Address,  // [a] or [a, {b, c}].
  };
  Kind kind = Kind::Integer;
  bool negated = false;  // !p
  uint64_t value = 0;
  std::string name;
  std::vector<Term> items;
};

struct Variable {
  std::string name;
  Space space = Space::Register;
  Type type;
  uint64_t alignment = 1;
  uint64_t bytes = 0;      // 0 for an array without a size.
  bool is_family = false;  // %r<8> declares %r0 to %r7.
  std::vector<Term> initial_values;
};

struct Statement {
  enum class Kind : uint8_t { Instruction, Label, BranchTargets, Declaration, Scope };
  Kind kind = Kind::Instruction;
  Location location;
  std::string name;  // The whole opcode, or the label.
  Term guard;        // A name, if there is one.
  std::vector<Term> operands;
  std::vector<Variable> variables;
  std::vector<Statement> body;
};

// What a `// tirc.shared` comment says.
struct SharedBuffer {
  uint64_t offset = 0;  // In dynamic shared memory.
  uint64_t bytes = 0;
  std::string name;
};

struct Function {
  bool is_kernel = false;
  bool is_defined = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::vector<Statement> body;
  uint64_t max_threads = 1024;
  uint32_t min_blocks = 0;     // On one multiprocessor. 0 if it does not say.
  uint32_t max_registers = 0;  // Of a thread. Likewise.
  std::vector<uint32_t> required_cluster;
  std::map<uint32_t, SharedBuffer> shared_buffers;
  std::map<uint32_t, std::string> parameter_names;
};

struct ModuleSyntax {
  std::map<uint32_t, std::string> files;
  std::vector<Variable> variables;
  std::map<std::string, Function> functions;
};

// Throws PtxError.
ModuleSyntax parse_ptx(std::string_view text);

}  // namespace tirc::simulator
