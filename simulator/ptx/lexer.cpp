#include "simulator/ptx/lexer.h"

#include <algorithm>
#include <cctype>

namespace tirc::simulator {
namespace {

bool is_word_character(unsigned char c) {
  return std::isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

size_t word_length(std::string_view rest) {
  size_t length = 1;
  while (length < rest.size()) {
    if (rest.substr(length).starts_with("::")) {
      length += 2;
    } else if (is_word_character(rest[length]) && !(rest[0] == '.' && rest[length] == '.')) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

size_t number_length(std::string_view rest) {
  size_t length = word_length(rest);
  const bool signed_exponent = rest.substr(0, length).find('.') != std::string_view::npos &&
                               std::tolower(rest[length - 1]) == 'e' && length < rest.size();
  return signed_exponent ? length + word_length(rest.substr(length)) : length;
}

size_t string_length(std::string_view rest) {
  size_t length = 1;
  while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
  return length + 1;
}

}  // namespace

Tokens tokenize(std::string_view text) {
  Tokens result;
  uint32_t line = 1;
  const auto consume = [&](size_t length) {
    const std::string_view taken = text.substr(0, length);
    text.remove_prefix(taken.size());
    line += std::count(taken.begin(), taken.end(), '\n');
    return taken;
  };
  const auto emit = [&](Token::Kind kind, size_t length) {
    result.tokens.push_back({kind, line, consume(length)});
  };
  while (!text.empty()) {
    const unsigned char first = text[0];
    if (std::isspace(first)) {
      consume(1);
    } else if (text.starts_with("//")) {
      result.comments.push_back(consume(text.find('\n')).substr(2));
    } else if (text.starts_with("/*")) {
      consume(std::min(text.find("*/", 2), text.size()) + 2);
    } else if (first == '"') {
      emit(Token::Kind::String, string_length(text));
    } else if (std::isdigit(first)) {
      emit(Token::Kind::Number, number_length(text));
    } else if (is_word_character(first)) {
      emit(Token::Kind::Word, word_length(text));
    } else {
      emit(Token::Kind::Punctuation, 1);
    }
  }
  emit(Token::Kind::End, 0);
  return result;
}

}  // namespace tirc::simulator
