// The simulator's own encoding of a tensor map.
#pragma once

#include <cstdint>

#include "tirc/abi.h"

namespace tirc::simulator {

struct TensorMap {
  static constexpr uint32_t kMagic = 0x70616d74;
  static constexpr int kMaxRank = TIRC_MAX_TENSOR_MAP_RANK;

  uint32_t magic = kMagic;
  uint8_t data_type = 0;  // CUtensorMapDataType.
  uint8_t rank = 0;
  uint8_t swizzle_bytes = 0;  // 16 for none.
  bool fills_with_nan = false;
  uint64_t address = 0;
  int64_t extents[kMaxRank] = {};
  int64_t strides[kMaxRank] = {};  // In bytes; the first is the size of an element.
  uint16_t box[kMaxRank] = {};
  uint8_t element_strides[kMaxRank] = {};
  uint16_t pixels = 0;  // Not 0 in an im2col map.
  int8_t lower_corner = 0;
  int8_t upper_corner = 0;
};

static_assert(sizeof(TensorMap) <= TIRC_TENSOR_MAP_BYTES);

// The 16-byte pieces of each 128-byte line of shared memory trade places by the line's number.
constexpr uint64_t swizzle(uint64_t address, uint64_t swizzle_bytes) {
  return address ^ (address >> 3 & (swizzle_bytes - 16));
}

}  // namespace tirc::simulator
