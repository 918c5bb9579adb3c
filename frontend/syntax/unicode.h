// The little Unicode that reading Python needs.
#pragma once

#include <string>
#include <string_view>

namespace tirc::syntax {

struct CodePoint {
  char32_t value = 0;
  int bytes = 0;  // 0 where the text is not UTF-8.
};

// The first character of `text`, which is not empty.
CodePoint decode_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t value);

// For characters beyond ASCII, by their general category.
bool may_be_in_name(char32_t value, bool is_first);

// In NFKC, by which Python compares names.
std::string normalized_name(std::string_view name);

}  // namespace tirc::syntax
