// A transformer decoder layer, made only of tirc kernels. Tensors are row-major bfloat16 on the
// device, unless a comment says otherwise.
#pragma once

#include <cstddef>
#include <cstdint>

inline constexpr int64_t kHeads = MODEL_HEADS, kKvHeads = MODEL_KV_HEADS, kDim = MODEL_DIM;
inline constexpr int64_t kHidden = kHeads * kDim, kMlp = MODEL_MLP;
inline constexpr int64_t kQkvWidth = (kHeads + 2 * kKvHeads) * kDim;

struct DecoderWeights {
  const void* attention_gain;  // [hidden]
  const void* qkv;             // [qkv width, hidden]: the queries, the keys, then the values.
  const void* output;          // [hidden, hidden]
  const void* mlp_gain;        // [hidden]
  const void* gate;            // [mlp, hidden]
  const void* up;              // [mlp, hidden]
  const void* down;            // [hidden, mlp]
  const void* cos;             // float32 [tokens, dim / 2], of each position's rotary angles.
  const void* sin;
};

extern "C" {

size_t decoder_scratch_bytes(int64_t tokens);

// Queues y = layer(x), both [tokens, hidden]. Allocates nothing, so a CUDA graph can capture it.
// Returns null, or why it failed.
const char* decoder_forward(const DecoderWeights* weights, const void* x, void* y, int64_t tokens,
                            void* scratch, void* stream);
}
