// The values of number and string tokens.
#pragma once

#include <string>
#include <string_view>

#include "frontend/syntax/ast.h"

namespace tirc::syntax {

// `text` is a Number token.
bool is_integer(std::string_view text);
ast::IntLiteral decode_integer(std::string_view text);
ast::FloatLiteral decode_float(std::string_view text);

struct StringPrefix {
  bool is_raw = false;
  bool is_bytes = false;
};

// `text` is a String or FStringStart token.
StringPrefix string_prefix(std::string_view text);
// What lies between the quotes of a String token.
std::string_view string_contents(std::string_view text);
// Decodes escapes. `\N{NAME}` stays as it is written: tirc carries no table of character names.
std::string decode_string(std::string_view contents, StringPrefix prefix, const Location& location);

}  // namespace tirc::syntax
