// Python's statement grammar.
#include "frontend/syntax/parser.h"

#include "frontend/syntax/pattern_parser.h"

namespace tirc::syntax {
namespace {

using namespace ast;

class StatementParser : public PatternParser {
 public:
  using PatternParser::PatternParser;

  // Up to and including `last`.
  Body statements(TokenKind last) {
    Body body;
    while (!accept(last)) {
      const Level level(*this);
      if (at(TokenKind::Indent)) fail(peek(), "unexpected indentation");
      if (StmtPtr compound = compound_statement())
        body.push_back(std::move(compound));
      else
        simple_statements(body);
    }
    return body;
  }

 private:
  template <typename Kind>
  StmtPtr make_stmt(const Token& start, Kind kind) const {
    return make_node<Stmt>(start, std::move(kind));
  }

  ExprPtr optional_after(Symbol symbol) { return accept(symbol) ? expression() : nullptr; }
  std::string optional_alias() { return accept("as") ? expect_name() : ""; }

  // Simple statements.

  void simple_statements(Body& body) {
    do body.push_back(simple_statement());
    while (accept(";") && !at(TokenKind::Newline));
    if (!accept(TokenKind::Newline)) fail_expecting("the end of the statement");
  }

  StmtPtr simple_statement() {
    const Token& start = peek();
    if (accept("pass")) return make_stmt(start, Pass{});
    if (accept("break") || accept("continue")) {
      if (!context.in_loop) fail(start, fmt::format("'{}' outside a loop", start.text));
      return start.is("break") ? make_stmt(start, Break{}) : make_stmt(start, Continue{});
    }
    if (accept("return")) {
      if (!context.in_function) fail(start, "'return' outside a function");
      return make_stmt(start, Return{at_expression() ? star_expressions() : nullptr});
    }
    if (accept("raise"))
      return make_stmt(start,
                       at_expression() ? Raise{expression(), optional_after("from")} : Raise{});
    if (accept("assert")) return make_stmt(start, Assert{expression(), optional_after(",")});
    if (accept("global")) return make_stmt(start, Global{names()});
    if (accept("nonlocal")) return make_stmt(start, Nonlocal{names()});
    if (accept("del")) return make_stmt(start, deletion());
    if (accept("import")) return make_stmt(start, import_modules());
    if (accept("from")) return make_stmt(start, import_from());
    if (peek(1).kind == TokenKind::Name && accept("type")) return make_stmt(start, type_alias());
    return assignment_or_expression();
  }

  std::vector<std::string> names() {
    std::vector<std::string> all;
    do all.push_back(expect_name());
    while (accept(","));
    return all;
  }

  Delete deletion() {
    Delete result;
    do {
      result.targets.push_back(star_target());
      check_target(*result.targets.back(), "delete");
    } while (accept(",") && at_expression());
    return result;
  }

  std::string dotted_name() {
    std::string name = expect_name();
    while (accept(".")) name += "." + expect_name();
    return name;
  }

  Import import_modules() {
    Import result;
    do result.names.push_back({location_of(peek()), dotted_name(), optional_alias()});
    while (accept(","));
    return result;
  }

  ImportFrom import_from() {
    ImportFrom result;
    while (at(".") || at("...")) result.level += next().text.size();
    if (result.level == 0 || !at("import")) result.module = dotted_name();
    expect("import");
    if (at("*")) {
      result.names.push_back({location_of(next()), "*"});
      return result;
    }
    const bool is_bracketed = accept("(");
    do result.names.push_back({location_of(peek()), expect_name(), optional_alias()});
    while (is_bracketed ? more_items(")") : accept(","));
    if (is_bracketed) next();
    return result;
  }

  TypeAlias type_alias() {
    TypeAlias alias{expect_name(), type_parameters()};
    expect("=");
    alias.value = expression();
    return alias;
  }

  std::vector<TypeParameter> type_parameters() {
    std::vector<TypeParameter> all;
    if (!accept("[")) return all;
    do {
      const int stars = accept("*") ? 1 : accept("**") ? 2 : 0;
      all.push_back(
          {location_of(peek()), expect_name(), stars, stars == 0 ? optional_after(":") : nullptr});
    } while (more_items("]"));
    next();
    return all;
  }

  static void check_single_target(const Expr& target) {
    if (target.as<Tuple>() || target.as<List>())
      throw CompileError(target.location, "this kind of assignment takes only one target");
    check_target(target, "assign to");
  }

  StmtPtr assignment_or_expression() {
    const Token& start = peek();
    ExprPtr value = yield_or_star_expressions();
    if (accept(":")) {
      check_single_target(*value);
      return make_stmt(start, AnnAssign{std::move(value), expression(),
                                        accept("=") ? yield_or_star_expressions() : nullptr});
    }
    if (const std::optional<BinaryOp> op = accept_augmented_assignment()) {
      check_single_target(*value);
      return make_stmt(start, AugAssign{std::move(value), *op, yield_or_star_expressions()});
    }
    Exprs targets;
    while (accept("=")) {
      check_target(*value, "assign to");
      targets.push_back(std::exchange(value, yield_or_star_expressions()));
    }
    if (targets.empty()) return make_stmt(start, ExprStmt{std::move(value)});
    return make_stmt(start, Assign{std::move(targets), std::move(value)});
  }

  // Compound statements.

  // Null where a simple statement comes next.
  StmtPtr compound_statement() {
    if (at("if")) return if_statement();
    Exprs decorators = accept_decorators();
    const Token& start = peek();
    if (accept("class")) return make_stmt(start, class_definition(std::move(decorators)));
    const bool is_async = accept("async");
    if (accept("def"))
      return make_stmt(start, function_definition(std::move(decorators), is_async));
    if (!decorators.empty()) fail_expecting("'def' or 'class' after a decorator");
    if (accept("for")) return make_stmt(start, for_statement(is_async));
    if (accept("with")) return make_stmt(start, with_statement(is_async));
    if (is_async) fail_expecting("'def', 'for' or 'with'");
    if (accept("while")) return make_stmt(start, While{condition(), loop_block(), else_block()});
    if (accept("try")) return make_stmt(start, try_statement());
    if (at("match") && line_ends_in_colon()) return make_stmt(start, match_statement());
    return nullptr;
  }

  Body block() {
    expect(":");
    if (accept(TokenKind::Newline)) {
      if (!accept(TokenKind::Indent)) fail_expecting("an indented block");
      return statements(TokenKind::Dedent);
    }
    Body body;
    simple_statements(body);
    return body;
  }

  Body loop_block() {
    const bool was_in_loop = std::exchange(context.in_loop, true);
    Body body = block();
    context.in_loop = was_in_loop;
    return body;
  }

  Body else_block() { return accept("else") ? block() : Body(); }

  ExprPtr condition() {
    ExprPtr value = named_expression();
    if (at("=")) fail(peek(), "cannot assign in a condition; did you mean '=='?");
    return value;
  }

  // A loop, so that a long run of `elif` does not count as nesting.
  StmtPtr if_statement() {
    std::vector<std::pair<const Token*, If>> branches;
    do {
      const Token& start = next();
      branches.emplace_back(&start, If{condition(), block()});
      deepen();
    } while (at("elif"));
    Body rest = else_block();
    for (; !branches.empty(); branches.pop_back()) {
      auto& [start, branch] = branches.back();
      branch.else_body = std::exchange(rest, {});
      rest.push_back(make_stmt(*start, std::move(branch)));
    }
    return std::move(rest[0]);
  }

  For for_statement(bool is_async) {
    ExprPtr target = star_targets();
    expect("in");
    return {std::move(target), star_expressions(), loop_block(), else_block(), is_async};
  }

  // Tells `with (a as b, c):` from an item whose expression merely starts with a parenthesis.
  bool at_bracketed_with_items() const {
    if (!at("(") || peek(1).is(")")) return false;
    size_t ahead = 1;
    for (int depth = 1; depth > 0; ++ahead) {
      const Token& token = peek(ahead);
      const bool unpacks = token.is("*") && (ahead == 1 || peek(ahead - 1).is(","));
      if (depth == 1 && (unpacks || token.is("for") || token.is("yield") || token.is(":=")))
        return false;
      if (token.is("(") || token.is("[") || token.is("{")) ++depth;
      if (token.is(")") || token.is("]") || token.is("}")) --depth;
    }
    return peek(ahead).is(":");
  }

  With with_statement(bool is_async) {
    const bool is_bracketed = at_bracketed_with_items() && accept("(");
    std::vector<WithItem> items;
    do {
      items.push_back({expression(), accept("as") ? star_target() : nullptr});
      if (items.back().target) check_target(*items.back().target, "assign to");
      deepen();
    } while (is_bracketed ? more_items(")") : accept(","));
    if (is_bracketed) next();
    return {std::move(items), block(), is_async};
  }

  Try try_statement() {
    Try result{block()};
    result.is_star = at("except") && peek(1).is("*");
    while (at("except")) {
      const Token& start = next();
      if (accept("*") != result.is_star) fail(start, "cannot mix 'except' and 'except*'");
      if (!result.handlers.empty() && !result.handlers.back().type)
        fail(start, "no handler can follow a bare 'except:'");
      result.handlers.push_back({location_of(start),
                                 at(":") && !result.is_star ? nullptr : expression(),
                                 optional_alias(), block()});
    }
    if (!result.handlers.empty())
      result.else_body = else_block();
    else if (!at("finally"))
      fail_expecting("'except' or 'finally'");
    if (accept("finally")) result.finally_body = block();
    return result;
  }

  // No simple statement does, which tells the keyword `match` from a name.
  bool line_ends_in_colon() const {
    size_t ahead = 0;
    while (peek(ahead + 1).kind != TokenKind::Newline) ++ahead;
    return peek(ahead).is(":");
  }

  Match match_statement() {
    next();
    Match match{star_named_expressions()};
    expect(":");
    if (!accept(TokenKind::Newline) || !accept(TokenKind::Indent))
      fail_expecting("an indented block");
    do {
      expect("case");
      match.cases.push_back({patterns(), accept("if") ? condition() : nullptr, block()});
    } while (!accept(TokenKind::Dedent));
    return match;
  }

  Exprs accept_decorators() {
    Exprs decorators;
    while (accept("@")) {
      decorators.push_back(named_expression());
      if (!accept(TokenKind::Newline)) fail_expecting("the end of the line");
    }
    return decorators;
  }

  FunctionDef function_definition(Exprs decorators, bool is_async) {
    FunctionDef function{expect_name(), std::move(decorators), type_parameters()};
    expect("(");
    function.parameters = parameters(")");
    function.returns = optional_after("->");
    function.is_async = is_async;
    const Context outer = std::exchange(context, {.in_function = true});
    function.body = block();
    function.is_generator = std::exchange(context, outer).has_yield;
    return function;
  }

  ClassDef class_definition(Exprs decorators) {
    ClassDef result{expect_name(), std::move(decorators), type_parameters()};
    if (at("(")) arguments(result.bases, result.keywords);
    const Context outer = std::exchange(context, {});
    result.body = block();
    context = outer;
    return result;
  }
};

}  // namespace

ast::Module parse_module(const std::shared_ptr<const SourceFile>& file) {
  return {file, StatementParser(file).statements(TokenKind::End)};
}

ast::ExprPtr parse_expression(const std::shared_ptr<const SourceFile>& file) {
  ExpressionParser parser(file);
  const bool is_indented = parser.accept(TokenKind::Indent);
  ast::ExprPtr expr = parser.star_expressions();
  parser.accept(TokenKind::Newline);
  if (is_indented) parser.accept(TokenKind::Dedent);
  if (!parser.at(TokenKind::End)) parser.fail_expecting("the end of the expression");
  return expr;
}

}  // namespace tirc::syntax
