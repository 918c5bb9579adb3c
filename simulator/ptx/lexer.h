// Splits PTX into tokens.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tirc::simulator {

struct Token {
  // A word is a name, a directive or a whole opcode such as ld.shared::cta.b32.
  enum class Kind : uint8_t { Word, Number, String, Punctuation, End };
  Kind kind = Kind::End;
  uint32_t line = 0;
  std::string_view text;
};

struct Tokens {
  std::vector<Token> tokens;  // The last is End.
  std::vector<std::string_view> comments;
};

Tokens tokenize(std::string_view text);

}  // namespace tirc::simulator
