#include "runner/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <random>
#include <vector>

#include "runner/small_floats.h"

namespace tirc::runner {
namespace {

using ir::Scalar;

// `count` elements, each the low `width` bytes of what `make` gives for its index.
template <class Make>
std::string generate(size_t count, size_t width, Make make) {
  std::string bytes(count * width, 0);
  for (size_t index = 0; index < count; ++index) {
    const auto value = make(index);
    std::memcpy(&bytes[index * width], &value, std::min(width, sizeof value));
  }
  return bytes;
}

template <class T>
T element_at(const std::string& bytes, size_t index, size_t width) {
  T value = 0;
  std::memcpy(&value, &bytes[index * width], width);
  return value;
}

// Reads the elements of one type as numbers.
class Reader {
 public:
  explicit Reader(ir::Type type) : type_(type.element()), width_(type_.bytes()) {
    if (is_small_float(type)) decoded_ = decode_all(type);
  }

  size_t width() const { return width_; }

  double at(const std::string& bytes, size_t index) const {
    if (!decoded_.empty()) return decoded_[element_at<uint16_t>(bytes, index, width_)];
    if (type_.scalar == Scalar::Float32) return element_at<float>(bytes, index, width_);
    if (type_.scalar == Scalar::Float64) return element_at<double>(bytes, index, width_);
    return static_cast<double>(ir::wrap_to(type_, element_at<int64_t>(bytes, index, width_)));
  }

 private:
  ir::Type type_;
  size_t width_;
  std::vector<float> decoded_;
};

}  // namespace

ir::Type file_type(ir::Type type) {
  return is_small_float(type) && type.scalar != Scalar::Float16 ? ir::kFloat32 : type.element();
}

std::string from_file_elements(ir::Type type, std::string bytes) {
  if (file_type(type) == type.element()) return bytes;
  SmallFloatEncoder encoder(type);
  return generate(bytes.size() / sizeof(float), type.element().bytes(), [&](size_t index) {
    return encoder.encode(element_at<float>(bytes, index, sizeof(float)));
  });
}

std::string to_file_elements(ir::Type type, std::string bytes) {
  if (file_type(type) == type.element()) return bytes;
  const std::vector<float>& decoded = decode_all(type);
  const size_t width = type.element().bytes();
  return generate(bytes.size() / width, sizeof(float),
                  [&](size_t index) { return decoded[element_at<uint16_t>(bytes, index, width)]; });
}

std::string random_elements(ir::Type type, int64_t count, uint64_t seed) {
  // The engine's sequence is standard; the library's distributions are not.
  std::mt19937_64 engine(seed);
  const auto real = [&] { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; };
  const auto fill = [&](auto make) {
    constexpr int64_t kPeriod = 1'048'573;  // A prime, so that no two rows are alike.
    const size_t size = count * type.bytes();
    std::string bytes = generate(std::min(count * type.lanes, kPeriod), type.element().bytes(),
                                 [&](size_t) { return make(); });
    bytes.reserve(size);
    while (bytes.size() < size) bytes.append(bytes, 0, size - bytes.size());
    return bytes;
  };
  if (is_small_float(type)) {
    SmallFloatEncoder encoder(type);
    return fill([&] { return encoder.encode(static_cast<float>(real())); });
  }
  if (type.scalar == Scalar::Float32) return fill([&] { return static_cast<float>(real()); });
  if (type.scalar == Scalar::Float64) return fill(real);
  return fill([&] { return engine() >> (type.is_bool() ? 63 : 62); });
}

char poison_byte(ir::Type type) {
  if (type.is_bool()) return 1;
  return type.is_float() ? '\xff' : '\xcd';
}

double largest_magnitude(ir::Type type, const std::string& bytes) {
  const Reader reader(type);
  double largest = 0;
  for (size_t index = 0, count = bytes.size() / reader.width(); index < count; ++index)
    if (const double size = std::fabs(reader.at(bytes, index)); size > largest && !std::isinf(size))
      largest = size;
  return largest;
}

std::optional<Difference> first_difference(ir::Type type, const std::string& got,
                                           const std::string& want, double allowed) {
  constexpr size_t kRun = 64;  // Bytes. Most runs are the same bit for bit.
  const Reader reader(type);
  for (size_t start = 0; start < want.size(); start += kRun) {
    const size_t end = std::min(start + kRun, want.size());
    if (std::memcmp(&got[start], &want[start], end - start) == 0) continue;
    for (size_t index = start / reader.width(); index < end / reader.width(); ++index) {
      const double a = reader.at(got, index), b = reader.at(want, index);
      const size_t at = index * reader.width();
      // A double cannot tell all 64-bit integers apart.
      const bool exact = !type.is_float() && allowed == 0;
      const bool same =
          exact ? std::memcmp(&got[at], &want[at], reader.width()) == 0
                : a == b || std::fabs(a - b) <= allowed || (std::isnan(a) && std::isnan(b));
      if (!same) return Difference{static_cast<int64_t>(index), a, b};
    }
  }
  return std::nullopt;
}

}  // namespace tirc::runner
