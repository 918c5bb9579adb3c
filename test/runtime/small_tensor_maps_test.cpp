#include "runtime/small_tensor_maps.h"

#include <gtest/gtest.h>

namespace tirc::runtime {
namespace {

// The second word of a map whose bits were all set, for rows of 64 halves that are 256 bytes apart.
uint64_t mended_word(int64_t rows, int major) {
  const tirc_tensor_map map = {.rank = 2, .extents = {64, rows}, .strides = {2, 256}};
  uint64_t encoded[2] = {UINT64_MAX, UINT64_MAX};
  mend_small_tensor_map(map, encoded, [&] { return major; });
  EXPECT_EQ(encoded[0], UINT64_MAX);
  return encoded[1];
}

TEST(SmallTensorMaps, OneBitIsClearedOnBlackwellBelow128Kilobytes) {
  constexpr uint64_t kCleared = ~(uint64_t{1} << 21);
  EXPECT_EQ(mended_word(512, 10), kCleared);
  EXPECT_EQ(mended_word(1, 12), kCleared);
  EXPECT_EQ(mended_word(513, 10), UINT64_MAX);
  EXPECT_EQ(mended_word(512, 9), UINT64_MAX);
}

}  // namespace
}  // namespace tirc::runtime
