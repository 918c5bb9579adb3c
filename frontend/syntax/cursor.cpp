#include "frontend/syntax/cursor.h"

#include <algorithm>
#include <cstring>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/unicode.h"

namespace tirc::syntax {
namespace {

std::string describe(const Token& token) {
  switch (token.kind) {
    case TokenKind::String:
    case TokenKind::FStringStart:
      return "a string";
    case TokenKind::Newline:
      return "the end of the line";
    case TokenKind::Indent:
      return "an indented line";
    case TokenKind::Dedent:
      return "the end of the block";
    case TokenKind::End:
      return "the end of the file";
    default:
      return fmt::format("'{}'", token.text);
  }
}

}  // namespace

Cursor::Cursor(const std::shared_ptr<const SourceFile>& file)
    : file_(file), tokens_(tokenize(file)), at_(tokens_.data()), end_(&tokens_.back()) {}

bool Cursor::accept(Symbol symbol) {
  if (!at(symbol)) return false;
  next();
  return true;
}

bool Cursor::accept(TokenKind kind) {
  if (!at(kind)) return false;
  next();
  return true;
}

void Cursor::expect(Symbol symbol) {
  if (!accept(symbol)) fail_expecting(fmt::format("'{}'", symbol.text));
}

std::string Cursor::expect_name() {
  if (!at(TokenKind::Name)) fail_expecting("a name");
  return normalized_name(next().text);
}

bool Cursor::more_items(Symbol closing) {
  if (!accept(",") && !at(closing)) fail_expecting(fmt::format("',' or '{}'", closing.text));
  return !at(closing);
}

Location Cursor::span(const Token& first, const Token& last) const {
  const char* begin = first.text.data();
  const size_t bytes = std::max(last.text.data() + last.text.size(), begin + 1) - begin;
  const auto* line_end = static_cast<const char*>(std::memchr(begin, '\n', bytes));
  const auto length = static_cast<int>(line_end ? line_end - begin : bytes);
  return {file_, first.line, first.column, std::max(length, 1)};
}

Location Cursor::location_of(const Token& token) const { return span(token, token); }

Location Cursor::since(const Token& start) const { return span(start, at_[-1]); }

void Cursor::fail(const Token& token, std::string message) const {
  throw CompileError(location_of(token), std::move(message));
}

void Cursor::fail_expecting(std::string_view what) const {
  fail(peek(), fmt::format("expected {}, found {}", what, describe(peek())));
}

Cursor::Level::Level(Cursor& cursor)
    : cursor_(cursor), outer_height_(std::exchange(cursor.height_, 0)) {
  if (++cursor.nesting_ > kMaxNesting)
    cursor.fail(cursor.peek(), fmt::format("nesting is over the limit of {} levels", kMaxNesting));
}

Cursor::Level::~Level() {
  --cursor_.nesting_;
  cursor_.height_ = std::max(outer_height_, cursor_.height_ + 1);
}

void Cursor::deepen() {
  if (++height_ + nesting_ > kMaxTreeDepth)
    fail(peek(), fmt::format("this chain is over the limit of {} links; split it", kMaxTreeDepth));
}

}  // namespace tirc::syntax
