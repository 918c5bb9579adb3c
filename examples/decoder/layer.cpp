#include "layer.h"

#include <algorithm>
#include <initializer_list>

#include "attention.h"
#include "gated_linear.h"
#include "linear_add.h"
#include "qkv_rotary.h"
#include "rms_norm.h"
#include "tirc/runtime.h"

namespace {

constexpr int64_t kWide = std::max(kQkvWidth, kMlp);

// Wide tiles load less for each product, and narrow ones leave fewer multiprocessors idle.
int64_t best_block_n(int64_t tokens, int64_t outputs, std::initializer_list<int64_t> built) {
  constexpr int64_t kBlockM = 128, kMultiprocessors = 132, kOverheadInColumns = 40;
  const auto count = [](int64_t total, int64_t each) { return (total + each - 1) / each; };
  const auto cost = [&](int64_t block_n) {
    const int64_t waves = count(count(tokens, kBlockM) * count(outputs, block_n), kMultiprocessors);
    return waves * (block_n + kOverheadInColumns);
  };
  return std::min(built, [&](int64_t a, int64_t b) { return cost(a) < cost(b); });
}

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
  const int64_t qkv_block = best_block_n(tokens, kQkvWidth, {128, 256});
  const int64_t block = best_block_n(tokens, kHidden, {64, 128, 256});

  const bool failed =
      rms_norm(x, w.attention_gain, narrow, tokens, stream) ||
      qkv_rotary(narrow, w.qkv, w.cos, w.sin, wide, tokens, qkv_block, stream) ||
      attention(wide, narrow, tokens, stream) ||
      linear_add(narrow, w.output, x, residual, tokens, kHidden, block, stream) ||
      rms_norm(residual, w.mlp_gain, narrow, tokens, stream) ||
      gated_linear(narrow, w.gate, w.up, wide, tokens, stream) ||
      linear_add(wide, w.down, residual, y, tokens, kMlp, block, stream);
  return failed ? tirc_last_error() : nullptr;
}
