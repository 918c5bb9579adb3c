// What atom, red and the reducing bulk copies compute.
#pragma once

#include <cstdint>

#include "simulator/instructions/decoder.h"
#include "simulator/machine/memory.h"

namespace tirc::simulator {

enum class Reduction : uint8_t { Add, Min, Max, And, Or, Xor, Inc, Dec, Exchange, CompareAndSwap };

Reduction take_reduction(Decoder& decoder);

// What memory holds afterwards. `swap` is for CompareAndSwap alone.
uint64_t reduce(Reduction reduction, const Type& type, uint64_t old, uint64_t operand,
                uint64_t swap = 0);

// Reduces each element of `operands` into memory, atomically. Returns what was there.
Packet update(const Accessor& accessor, const Span& span, Reduction reduction, const Type& type,
              const Packet& operands, uint64_t swap = 0);

}  // namespace tirc::simulator
