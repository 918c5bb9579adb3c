// The float types that are narrower than float32, by way of LLVM's APFloat.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/type.h"

namespace tirc::runner {

bool is_small_float(ir::Type type);
// The value of each code.
const std::vector<float>& decode_all(ir::Type type);

// Rounds to nearest, ties to even. It remembers its results, since a tensor has millions of
// elements and APFloat is slow.
class SmallFloatEncoder {
 public:
  explicit SmallFloatEncoder(ir::Type type);
  uint16_t encode(float value);

 private:
  ir::Type type_;
  int sticky_bits_;              // Of these low bits of a float32, only whether any is set matters.
  std::vector<int32_t>& codes_;  // By the other bits and that one; negative until it is known.
};

}  // namespace tirc::runner
