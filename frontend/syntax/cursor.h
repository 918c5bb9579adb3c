// A position in a file's tokens: what every part of the parser stands on.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frontend/syntax/lexer.h"

namespace tirc::syntax {

class Cursor {
 public:
  explicit Cursor(const std::shared_ptr<const SourceFile>& file);

  const Token& peek(size_t ahead = 0) const { return at_ + ahead < end_ ? at_[ahead] : *end_; }
  const Token& next() { return at_ < end_ ? *at_++ : *end_; }
  bool at(Symbol symbol) const { return at_->code == symbol.code; }
  bool at(TokenKind kind) const { return at_->kind == kind; }

  bool accept(Symbol symbol);
  bool accept(TokenKind kind);
  void expect(Symbol symbol);
  std::string expect_name();
  // Steps over the comma after an item, and says whether another item comes before `closing`.
  bool more_items(Symbol closing);

  Location location_of(const Token& token) const;
  // From `start` through the last token consumed.
  Location since(const Token& start) const;

  [[noreturn]] void fail(const Token& token, std::string message) const;
  // "expected <what>, found <the next token>"
  [[noreturn]] void fail_expecting(std::string_view what) const;

  // One level of the parser's own recursion, which kMaxNesting limits.
  class Level {
   public:
    explicit Level(Cursor& cursor);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level();

   private:
    Cursor& cursor_;
    int outer_height_;
  };

  // Counts, against kMaxTreeDepth, a node that a loop puts on top of what this level has built.
  void deepen();

 protected:
  // A node of type `Tree` that spans from `start` to here.
  template <typename Tree, typename Kind>
  std::unique_ptr<const Tree> make_node(const Token& start, Kind kind) const {
    return std::unique_ptr<const Tree>(new Tree{{since(start), std::move(kind)}});
  }

 private:
  Location span(const Token& first, const Token& last) const;

  std::shared_ptr<const SourceFile> file_;
  std::vector<Token> tokens_;
  const Token* at_;
  const Token* end_;
  int nesting_ = 0;
  int height_ = 0;
};

}  // namespace tirc::syntax
