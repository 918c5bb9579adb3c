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

// For characters beyond ASCII. More lenient than Python: it turns away only the spaces,
// punctuation and symbols that arrive by pasting from a document.
bool may_be_in_name(char32_t value);

}  // namespace tirc::syntax
