#include "layer.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "attention.h"
#include "gated_linear.h"
#include "linear_add.h"
#include "qkv_rotary.h"
#include "rms_norm.h"
#include "tirc/runtime.h"

namespace {

constexpr int64_t kWide = std::max(kQkvWidth, kMlp);
constexpr int64_t kMostParts = 4, kMostSplitTokens = 2048;

// What picks a member of a family.
struct Tiling {
  int64_t block_m, block_n, parts = 1;
};

int64_t count(int64_t total, int64_t each) { return (total + each - 1) / each; }

// Wide tiles load less for each product, and narrow or split ones leave fewer multiprocessors idle.
// The costs are microseconds on an H100.
Tiling fastest(int64_t tokens, int64_t inputs, int64_t outputs,
               std::initializer_list<Tiling> built) {
  constexpr int64_t kMultiprocessors = 132, kOverheadInColumns = 80;
  constexpr double kColumnCost = 3.3e-5, kTileCost = 3, kPartialSumCost = 2e-6;
  const auto cost = [&](Tiling tiling) {
    const auto [block_m, block_n, parts] = tiling;
    if (parts > 1 && tokens > kMostSplitTokens) return HUGE_VAL;
    const int64_t tiles = count(tokens, block_m) * count(outputs, block_n) * parts;
    const double tile = kTileCost + kColumnCost * (block_n + kOverheadInColumns) * inputs / parts;
    const double summing = parts == 1 ? 0 : kTileCost + kPartialSumCost * parts * tokens * outputs;
    return count(tiles, kMultiprocessors) * tile + summing;
  };
  return std::min(built, [&](Tiling a, Tiling b) { return cost(a) < cost(b); });
}

size_t workspace_bytes(int64_t tokens) {
  return linear_add_workspace_bytes(std::min(tokens, kMostSplitTokens), kMlp, 128, 256, kMostParts);
}

}  // namespace

size_t decoder_scratch_bytes(int64_t tokens) {
  return tokens * (2 * kHidden + kWide) * sizeof(uint16_t) + workspace_bytes(tokens);
}

const char* decoder_forward(const DecoderWeights* weights, const void* x, void* y, int64_t tokens,
                            void* scratch, void* stream) {
  const DecoderWeights& w = *weights;
  auto* narrow = static_cast<uint16_t*>(scratch);
  uint16_t* residual = narrow + tokens * kHidden;
  uint16_t* wide = residual + tokens * kHidden;
  void* workspace = wide + tokens * kWide;

  const auto project = [&](const void* in, int64_t inputs, const void* matrix, const void* added,
                           void* out) {
    const auto [block_m, block_n, parts] =
        fastest(tokens, inputs, kHidden,
                {{64, 128, 4}, {128, 64}, {128, 128, 4}, {128, 256}, {128, 256, 2}, {128, 256, 4}});
    return linear_add_ws(in, matrix, added, out, tokens, inputs, block_m, block_n, parts, workspace,
                         workspace_bytes(tokens), stream);
  };
  const Tiling qkv = fastest(tokens, kHidden, kQkvWidth, {{64, 128}, {128, 128}, {128, 256}});
  // A tile holds as many columns of the gate as of the other product.
  const Tiling both = fastest(tokens, kHidden, 2 * kMlp, {{128, 2 * 112}, {128, 2 * 128}});

  const bool failed =
      rms_norm(x, w.attention_gain, narrow, tokens, stream) ||
      qkv_rotary(narrow, w.qkv, w.cos, w.sin, wide, tokens, qkv.block_m, qkv.block_n, stream) ||
      attention(wide, narrow, tokens, stream) || project(narrow, kHidden, w.output, x, residual) ||
      rms_norm(residual, w.mlp_gain, narrow, tokens, stream) ||
      gated_linear(narrow, w.gate, w.up, wide, tokens, both.block_n / 2, stream) ||
      project(wide, kMlp, w.down, residual, y);
  return failed ? tirc_last_error() : nullptr;
}
