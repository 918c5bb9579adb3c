#include "frontend/syntax/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace tirc::syntax {

CodePoint decode_utf8(std::string_view text) {
  utf8proc_int32_t value = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &value);
  return bytes > 0 ? CodePoint{static_cast<char32_t>(value), static_cast<int>(bytes)} : CodePoint();
}

void append_utf8(std::string& text, char32_t value) {
  std::array<utf8proc_uint8_t, 4> bytes = {};
  text.append(
      bytes.begin(),
      bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(value), bytes.data()));
}

std::string normalized_name(std::string_view name) {
  if (std::ranges::none_of(name, [](char byte) { return (byte & 0x80) != 0; }))
    return std::string(name);
  const std::string text(name);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> result(
      utf8proc_NFKC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), &std::free);
  return result ? reinterpret_cast<const char*>(result.get()) : text;
}

bool may_be_in_name(char32_t value, bool is_first) {
  switch (utf8proc_category(static_cast<utf8proc_int32_t>(value))) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL:
      return true;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_PC:
      return !is_first;
    default:
      return value == U'\u00B7' && !is_first;  // The middle dot, which Python allows too.
  }
}

}  // namespace tirc::syntax
