#include "runner/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <random>
#include <vector>

namespace tirc::runner {
namespace {

using ir::Scalar;

// A float type narrower than float32.
struct SmallFloat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  // Otherwise only all ones is NaN, and the rest are numbers.

  uint32_t sign() const { return 1U << (exponent_bits + fraction_bits); }
  uint32_t nan() const { return sign() - 1; }
  // The first code past the finite ones.
  uint32_t overflow() const { return has_infinity ? sign() - (1U << fraction_bits) : nan(); }
  int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }

  uint32_t encode(float value) const {
    const uint32_t sign_bit = std::signbit(value) ? sign() : 0;
    if (std::isnan(value)) return sign_bit | nan();
    if (std::isinf(value)) return sign_bit | overflow();
    if (value == 0) return sign_bit;
    const int exponent = std::max(std::ilogb(value), least_exponent());
    // The significand's leading one, and any carry out of it, add to the exponent field.
    const auto significand = static_cast<uint32_t>(
        std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
    const uint32_t code = ((exponent - least_exponent()) << fraction_bits) + significand;
    return sign_bit | std::min(code, overflow());
  }

  float decode(uint32_t bits) const {
    const uint32_t code = bits & (sign() - 1);
    const int steps = std::max<int>(code >> fraction_bits, 1) - 1;
    float value = std::ldexp(static_cast<float>(code - (steps << fraction_bits)),
                             least_exponent() + steps - fraction_bits);
    if (code >= overflow()) value = std::numeric_limits<float>::quiet_NaN();
    if (code == overflow() && has_infinity) value = std::numeric_limits<float>::infinity();
    return bits & sign() ? -value : value;
  }
};

std::optional<SmallFloat> small_float(ir::Type type) {
  switch (type.scalar) {
    case Scalar::Float8E4M3:
      return SmallFloat{4, 3, false};
    case Scalar::Float8E5M2:
      return SmallFloat{5, 2};
    case Scalar::Float16:
      return SmallFloat{5, 10};
    case Scalar::BFloat16:
      return SmallFloat{8, 7};
    default:
      return std::nullopt;
  }
}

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
    if (const std::optional<SmallFloat> format = small_float(type))
      for (uint32_t code = 0; code < 2 * format->sign(); ++code)
        decoded_.push_back(format->decode(code));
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
  return small_float(type) && type.scalar != Scalar::Float16 ? ir::kFloat32 : type.element();
}

std::string from_file_elements(ir::Type type, std::string bytes) {
  if (file_type(type) == type.element()) return bytes;
  const SmallFloat format = *small_float(type);
  return generate(bytes.size() / sizeof(float), type.element().bytes(), [&](size_t index) {
    return format.encode(element_at<float>(bytes, index, sizeof(float)));
  });
}

std::string to_file_elements(ir::Type type, std::string bytes) {
  if (file_type(type) == type.element()) return bytes;
  const SmallFloat format = *small_float(type);
  const size_t width = type.element().bytes();
  return generate(bytes.size() / width, sizeof(float), [&](size_t index) {
    return format.decode(element_at<uint32_t>(bytes, index, width));
  });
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
  if (const std::optional<SmallFloat> format = small_float(type))
    return fill([&] { return format->encode(static_cast<float>(real())); });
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
