// Splits Python source into tokens.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "ir/diagnostic.h"

namespace tirc::syntax {

// A word or operator of up to eight bytes as one integer, to compare quickly; 0 if it is longer.
constexpr uint64_t pack_symbol(const char* text, size_t size) {
  uint64_t code = 0;
  for (size_t i = 0; i < size && size <= sizeof(code); ++i)
    code = (code << 8) | static_cast<unsigned char>(text[i]);
  return code;
}

// A keyword, soft keyword or operator, written in the parser as a string literal.
struct Symbol {
  template <size_t Size>
  consteval Symbol(const char (&text)[Size]) : text(text), code(pack_symbol(text, Size - 1)) {}

  const char* text;
  uint64_t code;
};

enum class TokenKind {
  Name,
  Keyword,
  Operator,
  Number,
  String,        // With its prefix and quotes.
  FStringStart,  // The prefix and quotes. Text and the tokens of fields follow (PEP 701).
  FStringText,   // Escapes are not decoded; a doubled brace appears once.
  FStringEnd,
  Newline,
  Indent,
  Dedent,
  End
};

struct Token {
  TokenKind kind = TokenKind::End;
  int line = 1;
  int column = 1;
  std::string_view text;  // Points into the file.
  uint64_t code = 0;      // Of names, keywords and operators.

  bool is(Symbol symbol) const { return code == symbol.code; }
};

// The last token is End. `file` comes from make_source().
std::vector<Token> tokenize(const std::shared_ptr<const SourceFile>& file);

}  // namespace tirc::syntax
