#include "simulator/instructions/tensor_core.h"

#include <algorithm>
#include <cstdlib>

#include "simulator/checks/reports.h"
#include "simulator/machine/warp.h"

namespace tirc::simulator {
namespace {

int per_register(const Type& type) { return std::max(1, 32 / type.bits); }

}  // namespace

double number_of(uint64_t bits, const Type& type) {
  return type.is_float() ? decode_float(bits, type) : static_cast<int64_t>(extend(bits, type));
}

uint64_t bits_of(double value, const Type& type, bool saturate) {
  if (type.is_float()) return encode_float(value, type);
  const auto whole = static_cast<int64_t>(value);
  return saturate ? std::clamp<int64_t>(whole, INT32_MIN, INT32_MAX) : whole;
}

std::vector<double> product_of(const Factor& a, const Factor& b) {
  std::vector<double> product(a.lines * b.lines);
  for (int row = 0; row < a.lines; ++row) {
    for (int column = 0; column < b.lines; column += 8) {
      double sums[8] = {};
      for (int k = 0; k < a.depth; ++k) {
        const double left = a.values[k * a.lines + row];
        const double* right = &b.values[k * b.lines + column];
        for (int i = 0; i < 8; ++i) sums[i] += left * right[i];
      }
      std::copy_n(sums, 8, &product[row * b.lines + column]);
    }
  }
  return product;
}

void take_whole_warp(Decoder& decoder) {
  decoder.take("sync");
  decoder.take("aligned");
  decoder.converge();
}

void require_whole_warp(const Warp& warp, Lanes lanes) {
  if (lanes != kAllLanes) fail_invalid(warp, first_of(lanes), "is not in a whole warp");
}

Shape take_shape(Decoder& decoder) {
  const std::string text(decoder.take_prefixed("m").value_or(""));
  const auto after = [&](char letter) -> int {
    const size_t at = text.find(letter);
    return at == std::string::npos ? 0 : std::strtol(text.c_str() + at + 1, nullptr, 10);
  };
  const Shape shape{static_cast<int>(std::strtol(text.c_str(), nullptr, 10)), after('n'),
                    after('k')};
  decoder.require(shape.m > 0 && shape.n > 0 && shape.n <= 256 && shape.n % 8 == 0 && shape.k > 0 &&
                      shape.k <= 64,
                  "it does not know the shape");
  return shape;
}

bool holds(const std::vector<Operand>& registers, const Type& type, int elements) {
  return registers.size() * per_register(type) * kWarpSize == elements;
}

void Factor::put(int line, int k, Value value, const Type& type) {
  values[k * lines + line] = number_of(value.bits, type);
  undefined[line] |= (value.undefined & low_mask(type.bits)) != 0;
}

// Four lanes share a line. Successive registers go down by 8 lines, then along k.
Factor read_factor(Warp& warp, const std::vector<Operand>& registers, const Type& type, int lines,
                   int depth) {
  Factor factor(lines, depth);
  const int count = per_register(type);
  const int halves = lines / 8;
  for (size_t r = 0; r < registers.size(); ++r) {
    const int first_line = r % halves * 8;
    const int first_k = r / halves * 4 * count;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const Value value = warp.get(registers[r], lane);
      for (int i = 0; i < count; ++i) {
        factor.put(first_line + lane / 4, first_k + lane % 4 * count + i,
                   {value.bits >> i * type.bits, value.undefined >> i * type.bits}, type);
      }
    }
  }
  return factor;
}

// A lane holds pairs of adjacent columns. Successive pairs go down by 8 rows, then along by 8.
void multiply_add(Warp& warp, const Factor& a, const Factor& b, const Accumulator& c,
                  const Accumulator& d, int scale, bool saturate) {
  const std::vector<double> product = product_of(a, b);
  const int c_shift = per_register(c.type) - 1;
  const int d_shift = per_register(d.type) - 1;
  const int half_shift = a.lines / 8 - 1;
  std::vector<Value> results(d.registers.size() * kWarpSize);
  for (size_t element = 0; element < product.size() / kWarpSize; ++element) {
    const int c_at = (element & c_shift) * c.type.bits;
    const int d_at = (element & d_shift) * d.type.bits;
    const int first_row = (element / 2 & half_shift) * 8;
    const int first_column = (element / 2 >> half_shift) * 8 + element % 2;
    const Operand addend = c.registers.empty() ? constant(0) : c.registers[element >> c_shift];
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const int row = first_row + lane / 4;
      const int column = first_column + lane % 4 * 2;
      const Value old = warp.get(addend, lane);
      const double sum =
          scale * product[row * b.lines + column] + number_of(old.bits >> c_at, c.type);
      Value& result = results[(element >> d_shift) * kWarpSize + lane];
      result.bits |= bits_of(sum, d.type, saturate) << d_at;
      if (a.undefined[row] || b.undefined[column] ||
          (old.undefined >> c_at & low_mask(c.type.bits))) {
        result.undefined |= low_mask(d.type.bits) << d_at;
      }
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    warp.set(d.registers[i / kWarpSize], i % kWarpSize, results[i]);
  }
}

}  // namespace tirc::simulator
