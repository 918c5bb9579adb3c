// The layer on the CPU, in float32, to check the kernels against.
#pragma once

#include <vector>

using Floats = std::vector<float>;

// As DecoderWeights.
struct Model {
  Floats attention_gain, qkv, output, mlp_gain, gate, up, down, cos, sin;
};

Floats reference_forward(const Model& model, const Floats& x);
