// The part of ExpressionParser that joins adjacent string literals and reads f-strings.
#include "frontend/syntax/expression_parser.h"

namespace tirc::syntax {

using namespace ast;

namespace {

// Without its comments.
std::string source_between(const Token& first, const Token& last) {
  std::string source;
  for (const Token* token = &first; token != &last; ++token) {
    if (token != &first) source += token->text;
    bool in_comment = false;
    for (const char* gap = token->text.data() + token->text.size(); gap != token[1].text.data();
         ++gap) {
      in_comment = *gap == '#' || (in_comment && *gap != '\n');
      if (!in_comment) source += *gap;
    }
  }
  return source;
}

}  // namespace

// Gathers text and fields, merging neighbouring text.
class ExpressionParser::Pieces {
 public:
  Pieces(const ExpressionParser& parser, const Token& start) : parser_(parser), start_(start) {}

  void add_text(std::string_view text) { text_ += text; }

  void add_field(ExprPtr field) {
    flush();
    parts_.push_back(std::move(field));
  }

  ExprPtr plain_string(bool is_bytes) {
    return parser_.make_expr(start_, StringLiteral{std::exchange(text_, {}), is_bytes});
  }

  ExprPtr fstring() {
    flush();
    return parser_.make_expr(start_, FString{std::move(parts_)});
  }

 private:
  void flush() {
    if (!text_.empty()) parts_.push_back(plain_string(/*is_bytes=*/false));
  }

  const ExpressionParser& parser_;
  const Token& start_;
  std::string text_;
  Exprs parts_;
};

ExprPtr ExpressionParser::strings() {
  Pieces pieces(*this, peek());
  const bool is_bytes = string_prefix(peek().text).is_bytes;
  bool is_formatted = false;
  while (at(TokenKind::String) || at(TokenKind::FStringStart)) {
    const Token& token = next();
    const StringPrefix prefix = string_prefix(token.text);
    if (prefix.is_bytes != is_bytes) fail(token, "cannot join bytes and a string");
    if (token.kind == TokenKind::String) {
      pieces.add_text(decode_string(string_contents(token.text), prefix, location_of(token)));
    } else {
      is_formatted = true;
      fstring_parts(prefix, pieces);
      next();
    }
  }
  return is_formatted ? pieces.fstring() : pieces.plain_string(is_bytes);
}

void ExpressionParser::fstring_parts(StringPrefix prefix, Pieces& pieces) {
  while (at("{") || at(TokenKind::FStringText)) {
    if (at("{")) {
      fstring_field(prefix, pieces);
    } else {
      const Token& text = next();
      pieces.add_text(decode_string(text.text, prefix, location_of(text)));
    }
  }
}

void ExpressionParser::fstring_field(StringPrefix prefix, Pieces& pieces) {
  const Token& start = next();
  FormattedValue field{yield_or_star_expressions()};
  if (accept("=")) {
    pieces.add_text(source_between(start, peek()));
    if (at("}")) field.conversion = 'r';
  }
  if (accept("!")) {
    if (!at("s") && !at("r") && !at("a")) fail_expecting("the conversion 's', 'r' or 'a'");
    field.conversion = next().text[0];
  }
  if (at(":")) {
    Pieces spec(*this, next());
    fstring_parts(prefix, spec);
    field.format_spec = spec.fstring();
  }
  expect("}");
  pieces.add_field(make_expr(start, std::move(field)));
}

}  // namespace tirc::syntax
