#include "layer.h"

#include <algorithm>

#include "attention.h"
#include "gated_linear.h"
#include "linear_add.h"
#include "qkv_rotary.h"
#include "rms_norm.h"
#include "tirc/runtime.h"

namespace {

constexpr int64_t kWide = std::max(kQkvWidth, kMlp);

}  // namespace

size_t decoder_scratch_bytes(int64_t tokens) {
  return tokens * (2 * kHidden + kWide) * sizeof(uint16_t);
}

const char* decoder_forward(const DecoderWeights* weights, const void* x, void* y, int64_t tokens,
                            void* scratch, void* stream) {
  const DecoderWeights& w = *weights;
  auto* narrow = static_cast<uint16_t*>(scratch);
  uint16_t* residual = narrow + tokens * kHidden;
  uint16_t* wide = residual + tokens * kHidden;

  const bool failed = rms_norm(x, w.attention_gain, narrow, tokens, stream) ||
                      qkv_rotary(narrow, w.qkv, w.cos, w.sin, wide, tokens, stream) ||
                      attention(wide, narrow, tokens, stream) ||
                      linear_add(narrow, w.output, x, residual, tokens, kHidden, stream) ||
                      rms_norm(residual, w.mlp_gain, narrow, tokens, stream) ||
                      gated_linear(narrow, w.gate, w.up, wide, tokens, stream) ||
                      linear_add(wide, w.down, residual, y, tokens, kMlp, stream);
  return failed ? tirc_last_error() : nullptr;
}
