#include "runner/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "ir/diagnostic.h"

namespace tirc::runner {
namespace {

static_assert(std::endian::native == std::endian::little);

using ir::Scalar;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

struct TypeCode {
  std::string_view code;
  Scalar scalar;
};

constexpr TypeCode kTypeCodes[] = {
    {"b1", Scalar::Bool},    {"i1", Scalar::Int8},    {"i2", Scalar::Int16},
    {"i4", Scalar::Int32},   {"i8", Scalar::Int64},   {"u1", Scalar::UInt8},
    {"u2", Scalar::UInt16},  {"u4", Scalar::UInt32},  {"u8", Scalar::UInt64},
    {"f2", Scalar::Float16}, {"f4", Scalar::Float32}, {"f8", Scalar::Float64},
};

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<Extents> shape;
};

class Reader {
 public:
  Reader(std::string_view file, std::string_view subject) : rest_(file), subject_(subject) {}

  Array read() {
    const size_t header_bytes = read_preamble();
    const std::string_view data = rest_.substr(header_bytes);
    rest_ = rest_.substr(0, header_bytes);
    const Header header = read_header();

    Array array = {type_of(header.descr.value()), header.shape.value()};
    const int width = array.type.bytes();
    const std::optional<int64_t> size = byte_count(array.shape, width);
    if (!size || *size > data.size())
      fail(fmt::format("is cut short: {} bytes are too few for the shape {}", data.size(),
                       shape_text(array.shape)));
    array.bytes = data.substr(0, *size);
    if (header.fortran_order.value()) {
      Extents strides = row_major_strides({array.shape.rbegin(), array.shape.rend()});
      std::reverse(strides.begin(), strides.end());
      copy_elements(array.shape, width, array.bytes.data(), row_major_strides(array.shape),
                    data.begin(), strides);
    }
    if (header.descr.value().starts_with('>'))
      for (auto at = array.bytes.begin(); at != array.bytes.end(); at += width)
        std::reverse(at, at + width);
    return array;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw CompileError({}, fmt::format("{} {}", subject_, problem));
  }
  [[noreturn]] void fail_damaged() const { fail("has a damaged .npy header"); }

  uint64_t read_little_endian(size_t bytes) {
    if (rest_.size() < bytes) fail_damaged();
    uint64_t value = 0;
    for (size_t at = bytes; at-- > 0;) value = value << 8 | static_cast<uint8_t>(rest_[at]);
    rest_.remove_prefix(bytes);
    return value;
  }

  // Returns the length of the header that follows.
  size_t read_preamble() {
    if (rest_.starts_with("PK")) fail("is an .npz archive; save one array with numpy.save");
    if (!rest_.starts_with(kMagic)) fail("is not a .npy file");
    rest_.remove_prefix(kMagic.size());
    const uint64_t major = read_little_endian(1);
    const uint64_t minor = read_little_endian(1);
    if (major < 1 || major > 3)
      fail(fmt::format("has the unknown .npy version {}.{}", major, minor));
    const size_t length = read_little_endian(major == 1 ? 2 : 4);
    if (length > rest_.size()) fail_damaged();
    return length;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\n")));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_damaged();
  }

  std::string_view read_string() {
    const std::string_view quote = accept("\"") ? "\"" : (expect("'"), "'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  Extents read_shape() {
    Extents shape;
    expect("(");
    while (!accept(")")) {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), extent);
      if (error != std::errc() || extent < 0) fail_damaged();
      rest_.remove_prefix(end - rest_.begin());
      shape.push_back(extent);
      accept("L");  // Python 2's long integers.
      accept(",");
    }
    return shape;
  }

  Header read_header() {
    Header header;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = read_string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) fail("holds records, not numbers");
        header.descr = read_string();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!*header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = read_shape();
      } else {
        fail_damaged();
      }
      accept(",");
    }
    if (!header.descr || !header.fortran_order || !header.shape) fail_damaged();
    return header;
  }

  ir::Type type_of(std::string_view descr) const {
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const TypeCode& each : kTypeCodes)
      if (each.code == code) return {each.scalar};
    fail(
        fmt::format("has the element type '{}', which is not a boolean, an integer, float16, "
                    "float32 or float64",
                    descr));
  }

  std::string_view rest_;
  std::string_view subject_;
};

}  // namespace

Array parse_npy(std::string_view file, std::string_view subject) {
  return Reader(file, subject).read();
}

std::string format_npy(const Array& array) {
  const TypeCode* type = std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                                      [&](auto each) { return each.scalar == array.type.scalar; });
  TIRC_CHECK(type != std::end(kTypeCodes), "NumPy has no {}", array.type.name());
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                  array.type.bytes() == 1 ? '|' : '<', type->code, shape_text(array.shape));
  const size_t preamble_bytes = kMagic.size() + 4;
  header.append(kHeaderAlignment - 1 - (preamble_bytes + header.size()) % kHeaderAlignment, ' ');
  header += '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return file.append(header).append(array.bytes);
}

}  // namespace tirc::runner
