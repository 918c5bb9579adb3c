// A warp's own matrix instructions: mma, ldmatrix, stmatrix and movmatrix.
#include <fmt/core.h>

#include "simulator/checks/reports.h"
#include "simulator/instructions/sparsity.h"
#include "simulator/instructions/tensor_core.h"
#include "simulator/machine/warp.h"

namespace tirc::simulator {
namespace {

constexpr int kRows = 8;
constexpr uint64_t kRowBytes = 16;

// An 8x8 matrix of 16-bit elements.
using Tile = std::array<Packet, kRows>;

// A lane holds two adjacent elements of a row or, transposed, of a column.
struct Cell {
  Cell(int lane, int half, bool transposed)
      : row(transposed ? lane % 4 * 2 + half : lane / 4),
        offset(2 * (transposed ? lane / 4 : lane % 4 * 2 + half)) {}
  int row;
  int offset;
};

void spread(Warp& warp, const Tile& tile, const Operand& output, bool transposed) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    Value value;
    for (const int half : {0, 1}) {
      const auto [row, offset] = Cell(lane, half, transposed);
      value.bits |= tile[row].bits_at(offset, 2) << 16 * half;
      value.undefined |= tile[row].undefined_at(offset, 2) << 16 * half;
    }
    warp.set(output, lane, value);
  }
}

Tile collect(Warp& warp, const Operand& input, bool transposed) {
  Tile tile;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const Value value = warp.get(input, lane);
    for (const int half : {0, 1}) {
      const auto [row, offset] = Cell(lane, half, transposed);
      tile[row].put(offset, 2, value.bits >> 16 * half, value.undefined >> 16 * half);
    }
  }
  return tile;
}

// Returns whether it transposes.
bool take_tile_modifiers(Decoder& decoder) {
  take_whole_warp(decoder);
  decoder.take_one({"m8n8"});
  decoder.take_one({"b16"});
  return decoder.take("trans");
}

void take_tile_count(Decoder& decoder, const std::vector<Operand>& registers) {
  decoder.require(registers.size() == 1 << decoder.take_one({"x1", "x2", "x4"}),
                  "the vector has another length");
}

// Each row counts as accessed by the lane that gives its address.
Action decode_ldmatrix(Decoder& decoder) {
  const bool transposed = take_tile_modifiers(decoder);
  const std::vector<Operand> outputs = decoder.destinations(0);
  const Address address = decoder.address(1, decoder.take_space());
  take_tile_count(decoder, outputs);
  return [=](Warp& warp, Lanes lanes) {
    require_whole_warp(warp, lanes);
    std::array<Tile, 4> tiles;
    for (size_t lane = 0; lane < outputs.size() * kRows; ++lane) {
      tiles[lane / kRows][lane % kRows] =
          load(thread_accessor(warp, only(lane)), resolve(warp, lane, address, kRowBytes));
    }
    for (size_t i = 0; i < outputs.size(); ++i) spread(warp, tiles[i], outputs[i], transposed);
  };
}

Action decode_stmatrix(Decoder& decoder) {
  const bool transposed = take_tile_modifiers(decoder);
  const Address address = decoder.address(0, decoder.take_space());
  const std::vector<Operand> inputs = decoder.sources(1);
  take_tile_count(decoder, inputs);
  return [=](Warp& warp, Lanes lanes) {
    require_whole_warp(warp, lanes);
    int lane = 0;
    for (const Operand& input : inputs) {
      for (const Packet& row : collect(warp, input, transposed)) {
        store(thread_accessor(warp, only(lane)), resolve(warp, lane, address, kRowBytes), row);
        ++lane;
      }
    }
  };
}

Action decode_movmatrix(Decoder& decoder) {
  take_tile_modifiers(decoder);
  return [output = decoder.destination(0), input = decoder.source(1)](Warp& warp, Lanes lanes) {
    require_whole_warp(warp, lanes);
    spread(warp, collect(warp, input, false), output, true);
  };
}

Action decode_mma(Decoder& decoder) {
  take_whole_warp(decoder);
  decoder.take_one({"row"});
  decoder.take_one({"col"});
  decoder.take("rn");
  const bool is_sparse = decoder.take_any({"sp", "sp::ordered_metadata"}) >= 0;
  const Shape shape = take_shape(decoder);
  const bool saturate = decoder.take("satfinite");
  const Accumulator d{decoder.destinations(0), decoder.take_type()};
  const Type a_type = decoder.take_type();
  const Type b_type = decoder.take_type();
  const Type c_type = decoder.take_type();
  const std::vector<Operand> a = decoder.sources(1);
  const std::vector<Operand> b = decoder.sources(2);
  const Accumulator c{decoder.sources(3, c_type), c_type};
  const int a_depth = is_sparse ? shape.k / 2 : shape.k;
  const Metadata metadata = is_sparse ? read_metadata(decoder, 4, shape.k, a_type) : Metadata{};
  decoder.require(((shape.m == 8 && !is_sparse) || shape.m == 16) && shape.n == 8 &&
                      holds(a, a_type, shape.m * a_depth) && holds(b, b_type, shape.n * shape.k) &&
                      holds(c.registers, c.type, shape.m * shape.n) &&
                      holds(d.registers, d.type, shape.m * shape.n),
                  "it does not know this shape for these types");
  return [=](Warp& warp, Lanes lanes) {
    require_whole_warp(warp, lanes);
    const Factor left = read_factor(warp, a, a_type, shape.m, a_depth);
    multiply_add(warp, is_sparse ? expand(warp, left, a_type, metadata) : left,
                 read_factor(warp, b, b_type, shape.n, shape.k), c, d, 1, saturate);
  };
}

constexpr Opcode kOpcodes[] = {{"ldmatrix", decode_ldmatrix},   {"stmatrix", decode_stmatrix},
                               {"movmatrix", decode_movmatrix}, {"mma", decode_mma},
                               {"wgmma", decode_wgmma},         {"tcgen05", decode_tcgen05}};

}  // namespace

std::span<const Opcode> matrix_opcodes() { return kOpcodes; }

}  // namespace tirc::simulator
