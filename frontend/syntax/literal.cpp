#include "frontend/syntax/literal.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "frontend/syntax/unicode.h"

namespace tirc::syntax {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string plain_digits(std::string_view text) {
  std::string digits;
  for (unsigned char c : text)
    if (c != '_') digits += static_cast<char>(std::tolower(c));
  return digits;
}

int base_of(std::string_view text) {
  const int letter = text.size() > 1 ? std::tolower(text[1]) : 0;
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

// Consumes up to `most` digits and says how many there were.
size_t take_digits(std::string_view& rest, size_t most, int base, uint32_t& value) {
  const char* end = rest.data() + std::min(most, rest.size());
  const size_t count = std::from_chars(rest.begin(), end, value, base).ptr - rest.data();
  rest.remove_prefix(count);
  return count;
}

// `rest` follows a backslash. Gives nothing, and consumes nothing, where that starts no escape.
std::optional<char32_t> take_escape(std::string_view& rest, bool is_bytes,
                                    const Location& location) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  if (rest.empty()) return std::nullopt;
  const char letter = rest[0];
  if (const size_t index = kLetters.find(letter); index != kNone) {
    rest.remove_prefix(1);
    return kMeanings[index];
  }
  uint32_t value = 0;
  if (take_digits(rest, 3, 8, value) > 0) return value;
  if (letter == 'N' && !is_bytes && !(rest.starts_with("N{") && rest.find('}') != kNone))
    throw CompileError(location, "the escape '\\N' needs a character's name in braces");
  const size_t wanted = letter == 'x'   ? 2
                        : is_bytes      ? 0
                        : letter == 'u' ? 4
                        : letter == 'U' ? 8
                                        : 0;
  if (wanted == 0) return std::nullopt;
  rest.remove_prefix(1);
  if (take_digits(rest, wanted, 16, value) != wanted)
    throw CompileError(
        location, fmt::format("the escape '\\{}' needs {} hexadecimal digits", letter, wanted));
  if (value > 0x10FFFF)
    throw CompileError(location, fmt::format("there is no character U+{:X}", value));
  return value;
}

}  // namespace

bool is_integer(std::string_view text) {
  return base_of(text) != 10 || text.find_first_of(".eEjJ") == kNone;
}

ast::IntLiteral decode_integer(std::string_view text) {
  const int base = base_of(text);
  ast::IntLiteral literal{std::nullopt, plain_digits(text.substr(base == 10 ? 0 : 2)), base};
  const char* digits = literal.digits.data();
  uint64_t value = 0;
  if (std::from_chars(digits, digits + literal.digits.size(), value, base).ec == std::errc())
    literal.value = value;
  return literal;
}

ast::FloatLiteral decode_float(std::string_view text) {
  const std::string digits = plain_digits(text);
  return {std::strtod(digits.c_str(), nullptr), digits.ends_with('j')};
}

StringPrefix string_prefix(std::string_view text) {
  const std::string_view prefix = text.substr(0, text.find_first_of("'\""));
  return {prefix.find_first_of("rR") != kNone, prefix.find_first_of("bB") != kNone};
}

std::string_view string_contents(std::string_view text) {
  text.remove_prefix(text.find_first_of("'\""));
  const size_t quotes = text.size() >= 6 && text[1] == text[0] ? 3 : 1;
  return text.substr(quotes, text.size() - 2 * quotes);
}

std::string decode_string(std::string_view contents, StringPrefix prefix,
                          const Location& location) {
  const auto is_wide = [](char byte) { return (byte & 0x80) != 0; };
  if (prefix.is_bytes && std::any_of(contents.begin(), contents.end(), is_wide))
    throw CompileError(location, "a bytes literal can hold only ASCII characters");
  std::string value;
  for (size_t at = 0; !prefix.is_raw && (at = contents.find('\\')) != kNone;) {
    value += contents.substr(0, at);
    contents.remove_prefix(at + 1);
    if (contents.starts_with('\n')) {
      contents.remove_prefix(1);
      continue;
    }
    const char32_t character = take_escape(contents, prefix.is_bytes, location).value_or('\\');
    if (prefix.is_bytes)
      value += static_cast<char>(character);
    else
      append_utf8(value, character);
  }
  return value += contents;
}

}  // namespace tirc::syntax
