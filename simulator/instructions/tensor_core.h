// What mma and wgmma share: how a warp's registers hold matrices, and their product.
#pragma once

#include <cstdint>
#include <vector>

#include "simulator/instructions/decoder.h"
#include "simulator/machine/registers.h"

namespace tirc::simulator {

struct Shape {
  int m = 0;
  int n = 0;
  int k = 0;
};

// For instructions that are .sync.aligned and need all 32 lanes.
void take_whole_warp(Decoder& decoder);
void require_whole_warp(const Warp& warp, Lanes lanes);

// From a modifier such as m16n8k16.
Shape take_shape(Decoder& decoder);

// A or B of an MMA. A "line" is a row of A or a column of B. Doubles hold every type exactly.
struct Factor {
  Factor(int lines, int depth)
      : lines(lines), depth(depth), values(lines * depth), undefined(lines) {}

  // Stores the low element of `value`.
  void put(int line, int k, Value value, const Type& type);

  int lines;
  int depth;
  std::vector<double> values;      // By k, then by line.
  std::vector<uint8_t> undefined;  // By line.
};

// By row of `a`, then by column of `b`.
std::vector<double> product_of(const Factor& a, const Factor& b);
double number_of(uint64_t bits, const Type& type);
uint64_t bits_of(double value, const Type& type, bool saturate);

// A factor of 8 or 16 lines from the registers of all lanes.
Factor read_factor(Warp& warp, const std::vector<Operand>& registers, const Type& type, int lines,
                   int depth);

// The C or D of an MMA.
struct Accumulator {
  std::vector<Operand> registers;  // None for zero.
  Type type;
};

// d = scale * a * b + c, summed exactly enough to be rounded only once.
void multiply_add(Warp& warp, const Factor& a, const Factor& b, const Accumulator& c,
                  const Accumulator& d, int scale, bool saturate);

// Whether `registers` hold exactly a warp's share of `elements`.
bool holds(const std::vector<Operand>& registers, const Type& type, int elements);

}  // namespace tirc::simulator
