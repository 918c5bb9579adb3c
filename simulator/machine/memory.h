// Checked access to every memory space.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

#include "simulator/checks/races.h"
#include "simulator/machine/kernel.h"

namespace tirc::simulator {

struct Block;

// A generic address is a host address, except in these windows, which no host uses.
inline constexpr uint64_t kSharedWindow = 0x7100'0000'0000'0000;
inline constexpr uint64_t kLocalWindow = 0x7200'0000'0000'0000;
// Above these bits, a shared address holds 0 for this block or 1 + the rank of another.
inline constexpr int kSharedOffsetBits = 24;

// The same shared address, generic or not, in the block of another rank.
constexpr uint64_t in_block(uint64_t address, uint64_t rank) {
  constexpr uint64_t kSelector = low_mask(32) & ~low_mask(kSharedOffsetBits);
  return (address & ~kSelector) | ((rank + 1) << kSharedOffsetBits & kSelector);
}

// What memory holds before it is written: a NaN in every floating-point type.
inline constexpr uint8_t kPoison = 0xff;

// What a launch has done with a tensor.
enum class Use : uint8_t { Untouched, Read, Written, Unknown };

// A range of host memory that kernels may use as global memory.
struct Allocation {
  std::string name;
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint8_t* undefined = nullptr;     // Null if all of it is initialized.
  bool written = true;              // Whether this launch may write it.
  bool is_callers = false;          // Unlike a parameter, or a variable of the module.
  Use previous_use = Use::Unknown;  // By the launch before this one, if that was of the same call.
  Use use = Use::Untouched;

  bool holds(uint64_t start, uint64_t count) const {
    return start - address < bytes && count <= bytes - (start - address);
  }
};

// Bytes that have passed the checks of bounds and alignment.
struct Span {
  Space space = Space::Global;  // Or Shared, or Local.
  bool may_race = false;
  uint16_t buffer = 0;  // The id of the shared buffer that they are meant to be in, or 0.
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint8_t* data = nullptr;
  uint8_t* undefined = nullptr;      // Beside the data, a mask of its bits that nothing wrote.
  Block* block = nullptr;            // Whose shared memory it is.
  Allocation* allocation = nullptr;  // The global memory that they are meant to be in, if known.
};

// How a report names an address.
struct Place {
  std::string name;  // Quoted, if it is a buffer's.
  int64_t offset = 0;
};

// The data of one access, which a vector of eight words fills.
struct Packet {
  static constexpr uint64_t kCapacity = 32;
  // With room to read a whole word at any offset.
  uint8_t data[kCapacity + sizeof(uint64_t)] = {};
  uint8_t undefined[kCapacity + sizeof(uint64_t)] = {};

  uint64_t bits_at(uint64_t offset, int bytes) const { return word(data + offset, bytes); }
  uint64_t undefined_at(uint64_t offset, int bytes) const {
    return word(undefined + offset, bytes);
  }
  void put(uint64_t offset, uint64_t bytes, uint64_t bits, uint64_t undefined_bits);

 private:
  static uint64_t word(const uint8_t* source, int bytes) {
    uint64_t value = 0;
    std::memcpy(&value, source, sizeof value);
    return value & low_mask(8 * bytes);
  }
};

// What a lane asks of memory.
struct Request {
  Space space = Space::Generic;
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t alignment = 1;  // A power of two.
  // Whether shared bytes must lie in the buffer that the instruction means to access.
  bool is_data = true;
};

uint64_t address_of(Warp& warp, const Address& address, int lane);
Space space_of_generic(uint64_t address);
// What to add to an address in `space` to make it generic.
uint64_t window_of(const Warp& warp, Space space);

Span resolve(Warp& warp, int lane, Request request);
// For a naturally aligned access.
Span resolve(Warp& warp, int lane, const Address& address, uint64_t bytes);

// `other` is a second instruction that touches the address, and may know the buffer.
Place locate(const Warp& warp, const Span& span, uint64_t address, const Instruction* other);

// Both check for races. `span` is at most a packet long.
Packet load(const Accessor& accessor, const Span& span, Mode mode = Mode::Read);
void store(const Accessor& accessor, const Span& span, const Packet& packet,
           Mode mode = Mode::Write);

}  // namespace tirc::simulator
