// Usage: app TOKENS...
// Runs the layer with random weights at each sequence length, and checks it against the CPU.
#include <algorithm>
#include <cmath>
#include <random>

#include "device.h"
#include "layer.h"
#include "reference.h"

namespace {

// Attention is causal, so the first tokens can be checked alone. The CPU needs about a second.
constexpr int64_t kMostChecked = 1'000'000'000 / (kHidden * (kQkvWidth + kHidden + 3 * kMlp));

// Numbers that bfloat16 holds exactly, within `reach` of `centre`.
Floats random_floats(int64_t count, float reach, float centre = 0) {
  static std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  const float step = std::exp2(std::round(std::log2(reach))) / 32;
  Floats values(count);
  for (float& value : values) value = centre + step * (static_cast<int>(generator() % 65) - 32);
  return values;
}

Model random_model(int64_t tokens) {
  const auto matrix = [](int64_t outputs, int64_t inputs) {
    return random_floats(outputs * inputs, 2 / std::sqrt(inputs));
  };
  Model model = {random_floats(kHidden, 0.5, 1), matrix(kQkvWidth, kHidden),
                 matrix(kHidden, kHidden),       random_floats(kHidden, 0.5, 1),
                 matrix(kMlp, kHidden),          matrix(kMlp, kHidden),
                 matrix(kHidden, kMlp)};
  for (int64_t token = 0; token < tokens; ++token) {
    for (int64_t j = 0; j < kDim / 2; ++j) {
      const double angle = token * std::pow(500000, -2.0 * j / kDim);
      model.cos.push_back(std::cos(angle));
      model.sin.push_back(std::sin(angle));
    }
  }
  return model;
}

template <class Element>
void* upload(const std::vector<Element>& values) {
  void* address = device::allocate(values.size() * sizeof(Element));
  device::copy(address, values.data(), values.size() * sizeof(Element));
  return address;
}

// A bfloat16 is the upper half of a float32, which a little-endian host stores second.
void* upload_bfloat16(const Floats& values) {
  std::vector<uint16_t> halves(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    std::memcpy(&halves[i], reinterpret_cast<const char*>(&values[i]) + 2, 2);
  return upload(halves);
}

double relative_error(const void* on_device, const Floats& wanted) {
  std::vector<uint16_t> halves(wanted.size());
  device::copy(halves.data(), on_device, halves.size() * sizeof halves[0]);
  double error = 0, energy = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    float value = 0;
    std::memcpy(reinterpret_cast<char*>(&value) + 2, &halves[i], 2);
    error += std::pow(value - wanted[i], 2);
    energy += std::pow(wanted[i], 2);
  }
  return std::sqrt(error / energy);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<int64_t> lengths;
  for (int i = 1; i < argc; ++i) lengths.push_back(std::strtoll(argv[i], nullptr, 10));
  if (lengths.empty() || *std::min_element(lengths.begin(), lengths.end()) < 1)
    throw std::runtime_error("usage: app TOKENS...");
  const int64_t longest = *std::max_element(lengths.begin(), lengths.end());

  void* scratch = device::allocate(decoder_scratch_bytes(longest));
  void* y = device::allocate(longest * kHidden * sizeof(uint16_t));
  const Model model = random_model(longest);
  const DecoderWeights weights = {upload_bfloat16(model.attention_gain),
                                  upload_bfloat16(model.qkv),
                                  upload_bfloat16(model.output),
                                  upload_bfloat16(model.mlp_gain),
                                  upload_bfloat16(model.gate),
                                  upload_bfloat16(model.up),
                                  upload_bfloat16(model.down),
                                  upload(model.cos),
                                  upload(model.sin)};
  Floats input = random_floats(longest * kHidden, 1);
  const void* x = upload_bfloat16(input);
  input.resize(std::min(longest, kMostChecked) * kHidden);
  const Floats output = reference_forward(model, input);

  for (const int64_t tokens : lengths) {
    device::run([&](void* stream) {
      if (const char* problem = decoder_forward(&weights, x, y, tokens, scratch, stream))
        throw std::runtime_error(problem);
    });
    const int checked = std::min(tokens, kMostChecked);
    const double error = relative_error(y, {output.begin(), output.begin() + checked * kHidden});
    std::printf("%d tokens: relative error %.4f in the first %d\n", int(tokens), error, checked);
    if (!(error < 0.01)) return 1;
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
