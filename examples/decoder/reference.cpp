#include "reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "layer.h"

namespace {

float dot(const float* a, const float* b, int64_t count) {
  return std::inner_product(a, a + count, b, 0.0F);
}

Floats normalize(Floats x, const Floats& gain) {
  for (size_t row = 0; row < x.size(); row += kHidden) {
    const float scale = 1 / std::sqrt(dot(&x[row], &x[row], kHidden) / kHidden + 1e-5F);
    for (int64_t j = 0; j < kHidden; ++j) x[row + j] *= scale * gain[j];
  }
  return x;
}

Floats linear(const Floats& x, const Floats& w, int64_t inputs) {
  Floats y;
  for (size_t row = 0; row < x.size(); row += inputs)
    for (size_t output = 0; output < w.size(); output += inputs)
      y.push_back(dot(&x[row], &w[output], inputs));
  return y;
}

Floats add(Floats a, const Floats& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

void rotate(float* head, const float* cos, const float* sin) {
  for (int64_t j = 0; j < kDim / 2; ++j) {
    const float low = head[j], high = head[j + kDim / 2];
    head[j] = low * cos[j] - high * sin[j];
    head[j + kDim / 2] = high * cos[j] + low * sin[j];
  }
}

Floats attend(const Model& model, Floats qkv) {
  const int64_t tokens = qkv.size() / kQkvWidth;
  const auto at = [&](int64_t token, int64_t head) {
    return &qkv[token * kQkvWidth + head * kDim];
  };
  Floats out(tokens * kHidden);
  for (int64_t token = 0; token < tokens; ++token) {
    for (int64_t head = 0; head < kHeads + kKvHeads; ++head)
      rotate(at(token, head), &model.cos[token * kDim / 2], &model.sin[token * kDim / 2]);
    for (int64_t head = 0; head < kHeads; ++head) {
      const int64_t key = kHeads + head / (kHeads / kKvHeads);
      Floats odds;
      for (int64_t seen = 0; seen <= token; ++seen)
        odds.push_back(dot(at(token, head), at(seen, key), kDim) / std::sqrt(float{kDim}));
      const float peak = *std::max_element(odds.begin(), odds.end());
      float mass = 0;
      for (float& each : odds) mass += each = std::exp(each - peak);
      for (int64_t seen = 0; seen <= token; ++seen)
        for (int64_t j = 0; j < kDim; ++j)
          out[token * kHidden + head * kDim + j] += odds[seen] / mass * at(seen, key + kKvHeads)[j];
    }
  }
  return out;
}

}  // namespace

Floats reference_forward(const Model& model, const Floats& x) {
  const Floats qkv = linear(normalize(x, model.attention_gain), model.qkv, kHidden);
  const Floats residual = add(x, linear(attend(model, qkv), model.output, kHidden));
  const Floats normal = normalize(residual, model.mlp_gain);
  const Floats gate = linear(normal, model.gate, kHidden);
  Floats up = linear(normal, model.up, kHidden);
  for (size_t i = 0; i < up.size(); ++i) up[i] *= gate[i] / (1 + std::exp(-gate[i]));
  return add(residual, linear(up, model.down, kMlp));
}
