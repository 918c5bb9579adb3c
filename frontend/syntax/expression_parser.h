// Python's expression grammar. The rules carry the names that Python's reference gives them.
#pragma once

#include "frontend/syntax/ast.h"
#include "frontend/syntax/cursor.h"
#include "frontend/syntax/literal.h"

namespace tirc::syntax {

class ExpressionParser : public Cursor {
 public:
  using Cursor::Cursor;

  ast::ExprPtr expression();
  ast::ExprPtr named_expression();
  ast::ExprPtr star_expression();
  ast::ExprPtr star_named_expression();
  // One expression, or a tuple without brackets.
  ast::ExprPtr star_expressions();
  ast::ExprPtr star_named_expressions();
  ast::ExprPtr yield_or_star_expressions();
  ast::ExprPtr star_target();
  ast::ExprPtr star_targets();
  ast::ExprPtr sum();
  ast::ExprPtr atom();
  // The name after `value.`, where `value` began at `start`.
  ast::ExprPtr attribute(const Token& start, ast::ExprPtr value);

  // Both consume the closing token; arguments() consumes the opening one too.
  void arguments(ast::Exprs& args, std::vector<ast::Keyword>& keywords);
  std::vector<ast::Parameter> parameters(Symbol closing);

  bool at_expression() const;
  // The operator of `+=` and the like, if that is the next token.
  std::optional<ast::BinaryOp> accept_augmented_assignment();

 protected:
  // What the statement being parsed lies within.
  struct Context {
    bool in_function = false;
    bool in_loop = false;
    bool has_yield = false;
  };
  Context context;

  template <typename Kind>
  ast::ExprPtr make_expr(const Token& start, Kind kind) const {
    return make_node<ast::Expr>(start, std::move(kind));
  }

 private:
  using Rule = ast::ExprPtr (ExpressionParser::*)();

  ast::ExprPtr bare_tuple(Rule item);
  ast::ExprPtr starred(Rule operand);
  ast::ExprPtr yield();
  ast::ExprPtr lambda();
  ast::ExprPtr logical(Symbol word, ast::LogicalOp op, Rule operand);
  ast::ExprPtr disjunction();
  ast::ExprPtr conjunction();
  ast::ExprPtr inversion();
  ast::ExprPtr comparison();
  std::optional<ast::CompareOp> accept_comparison();
  ast::ExprPtr bitwise_or();
  ast::ExprPtr binary(int least_precedence);
  ast::ExprPtr factor();
  ast::ExprPtr power();
  ast::ExprPtr primary();
  ast::ExprPtr slice();
  ast::ExprPtr slices();
  ast::ExprPtr positional_argument(const Token& opening);
  ast::Parameter parameter(ast::ParameterKind kind, bool is_annotated);

  ast::ExprPtr parenthesized();
  ast::ExprPtr list();
  ast::ExprPtr set_or_dict();
  ast::ExprPtr dict(const Token& start, ast::DictItem first);
  ast::DictItem dict_item();
  ast::Exprs remaining_items(ast::ExprPtr first, Symbol closing);
  bool at_comprehension() const { return at("for") || at("async"); }
  ast::Comprehension comprehension(ast::ComprehensionKind kind, ast::ExprPtr element,
                                   ast::ExprPtr value = nullptr);

  ast::ExprPtr closed(const Token& start, ast::Comprehension comprehension, Symbol closing);

  // In string_parser.cpp.
  class Pieces;
  ast::ExprPtr strings();
  void fstring_parts(StringPrefix prefix, Pieces& pieces);
  void fstring_field(StringPrefix prefix, Pieces& pieces);
};

// Refuses what cannot be assigned to or deleted; `action` is "assign to" or "delete".
void check_target(const ast::Expr& target, std::string_view action);

}  // namespace tirc::syntax
