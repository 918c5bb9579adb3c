// The grammar of the patterns in a `match` statement.
#pragma once

#include "frontend/syntax/expression_parser.h"

namespace tirc::syntax {

class PatternParser : public ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  // What follows `case`: one pattern, or a sequence without brackets.
  ast::PatternPtr patterns();

 private:
  template <typename Kind>
  ast::PatternPtr make_pattern(const Token& start, Kind kind) const {
    return make_node<ast::Pattern>(start, std::move(kind));
  }

  ast::PatternPtr pattern();
  ast::PatternPtr maybe_star_pattern();
  ast::PatternPtr or_pattern();
  ast::PatternPtr closed_pattern();
  ast::PatternPtr sequence_pattern(Symbol closing);
  ast::PatternPtr mapping_pattern();
  ast::PatternPtr class_pattern(const Token& start, ast::ExprPtr type);
  ast::ExprPtr pattern_value();
  std::string capture_name();
};

}  // namespace tirc::syntax
