#include "frontend/syntax/expression_parser.h"

#include <set>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/unicode.h"

namespace tirc::syntax {

using namespace ast;

namespace {

struct BinaryRow {
  Symbol symbol;
  Symbol augmented;
  BinaryOp op;
  int precedence;  // 0 for `**`, which has its own rule.
};

constexpr int kSumPrecedence = 5;
constexpr BinaryRow kBinaryRows[] = {{"|", "|=", BinaryOp::BitOr, 1},
                                     {"^", "^=", BinaryOp::BitXor, 2},
                                     {"&", "&=", BinaryOp::BitAnd, 3},
                                     {"<<", "<<=", BinaryOp::LeftShift, 4},
                                     {">>", ">>=", BinaryOp::RightShift, 4},
                                     {"+", "+=", BinaryOp::Add, kSumPrecedence},
                                     {"-", "-=", BinaryOp::Sub, kSumPrecedence},
                                     {"*", "*=", BinaryOp::Mul, 6},
                                     {"@", "@=", BinaryOp::MatMul, 6},
                                     {"/", "/=", BinaryOp::Div, 6},
                                     {"//", "//=", BinaryOp::FloorDiv, 6},
                                     {"%", "%=", BinaryOp::Mod, 6},
                                     {"**", "**=", BinaryOp::Pow, 0}};

struct ComparisonRow {
  Symbol symbol;
  CompareOp op;
};

constexpr ComparisonRow kComparisons[] = {
    {"==", CompareOp::Eq}, {"!=", CompareOp::Ne}, {"<", CompareOp::Lt}, {"<=", CompareOp::Le},
    {">", CompareOp::Gt},  {">=", CompareOp::Ge}, {"in", CompareOp::In}};

const BinaryRow* binary_row(const Token& token) {
  for (const BinaryRow& row : kBinaryRows)
    if (token.code == row.symbol.code) return &row;
  return nullptr;
}

ExprPtr refuse_starred(ExprPtr expr) {
  if (expr->as<Starred>()) throw CompileError(expr->location, "cannot unpack with '*' here");
  return expr;
}

void check_targets(const Exprs& targets, std::string_view action) {
  int stars = 0;
  for (const ExprPtr& each : targets) {
    const auto* starred = action == "delete" ? nullptr : each->as<Starred>();
    if (starred && ++stars > 1) throw CompileError(each->location, "only one target can have '*'");
    check_target(starred ? *starred->value : *each, action);
  }
}

// Refuses a repeated name, and a parameter without a default after one with a default.
void check_parameters(const std::vector<Parameter>& parameters) {
  std::set<std::string_view> names;
  bool seen_default = false;
  for (const Parameter& each : parameters) {
    if (!names.insert(each.name).second)
      throw CompileError(each.location, fmt::format("parameter '{}' is repeated", each.name));
    if (each.kind <= ParameterKind::Ordinary && seen_default && !each.default_value)
      throw CompileError(each.location, "a parameter without a default follows one with a default");
    seen_default = seen_default || each.default_value;
  }
}

}  // namespace

void check_target(const Expr& target, std::string_view action) {
  if (const auto* tuple = target.as<Tuple>()) return check_targets(tuple->items, action);
  if (const auto* list = target.as<List>()) return check_targets(list->items, action);
  if (target.as<Name>() || target.as<Attribute>() || target.as<Subscript>()) return;
  throw CompileError(
      target.location,
      fmt::format("cannot {} {}", action, target.as<Call>() ? "a call" : "this expression"));
}

bool ExpressionParser::at_expression() const {
  if (at(TokenKind::Keyword))
    return at("None") || at("True") || at("False") || at("not") || at("lambda") || at("await");
  if (at(TokenKind::Operator))
    return at("(") || at("[") || at("{") || at("-") || at("+") || at("~") || at("*") || at("...");
  return at(TokenKind::Name) || at(TokenKind::Number) || at(TokenKind::String) ||
         at(TokenKind::FStringStart);
}

std::optional<BinaryOp> ExpressionParser::accept_augmented_assignment() {
  for (const BinaryRow& row : kBinaryRows)
    if (accept(row.augmented)) return row.op;
  return std::nullopt;
}

ExprPtr ExpressionParser::bare_tuple(Rule item) {
  const Token& start = peek();
  ExprPtr first = (this->*item)();
  if (!at(",")) return refuse_starred(std::move(first));
  Tuple tuple;
  tuple.items.push_back(std::move(first));
  while (accept(",") && at_expression()) tuple.items.push_back((this->*item)());
  return make_expr(start, std::move(tuple));
}

ExprPtr ExpressionParser::starred(Rule operand) {
  const Level level(*this);
  const Token& start = next();
  return make_expr(start, Starred{(this->*operand)()});
}

ExprPtr ExpressionParser::star_expression() {
  return at("*") ? starred(&ExpressionParser::bitwise_or) : expression();
}

ExprPtr ExpressionParser::star_named_expression() {
  return at("*") ? starred(&ExpressionParser::bitwise_or) : named_expression();
}

ExprPtr ExpressionParser::star_expressions() {
  return bare_tuple(&ExpressionParser::star_expression);
}

ExprPtr ExpressionParser::star_named_expressions() {
  return bare_tuple(&ExpressionParser::star_named_expression);
}

ExprPtr ExpressionParser::yield_or_star_expressions() {
  return at("yield") ? yield() : star_expressions();
}

ExprPtr ExpressionParser::star_target() {
  const Level level(*this);
  return at("*") ? starred(&ExpressionParser::bitwise_or) : bitwise_or();
}

ExprPtr ExpressionParser::star_targets() {
  ExprPtr target = bare_tuple(&ExpressionParser::star_target);
  check_target(*target, "assign to");
  return target;
}

ExprPtr ExpressionParser::yield() {
  const Token& start = next();
  if (!context.in_function) fail(start, "'yield' outside a function");
  context.has_yield = true;
  if (accept("from")) return make_expr(start, Yield{expression(), true});
  return make_expr(start, Yield{at_expression() ? star_expressions() : nullptr});
}

ExprPtr ExpressionParser::named_expression() {
  if (!at(TokenKind::Name) || !peek(1).is(":=")) return expression();
  const Token& start = next();
  next();
  return make_expr(start, NamedExpr{normalized_name(start.text), expression()});
}

ExprPtr ExpressionParser::expression() {
  const Level level(*this);
  if (at("lambda")) return lambda();
  const Token& start = peek();
  ExprPtr value = disjunction();
  if (!accept("if")) return value;
  ExprPtr condition = disjunction();
  expect("else");
  return make_expr(start, Conditional{std::move(condition), std::move(value), expression()});
}

ExprPtr ExpressionParser::lambda() {
  const Token& start = next();
  Lambda lambda{parameters(":")};
  const Context outer = std::exchange(context, {.in_function = true});
  lambda.body = expression();
  context = outer;
  return make_expr(start, std::move(lambda));
}

ExprPtr ExpressionParser::logical(Symbol word, LogicalOp op, Rule operand) {
  const Token& start = peek();
  ExprPtr first = (this->*operand)();
  if (!at(word)) return first;
  Logical logical{op};
  logical.operands.push_back(std::move(first));
  while (accept(word)) {
    const Level level(*this);
    logical.operands.push_back((this->*operand)());
  }
  return make_expr(start, std::move(logical));
}

ExprPtr ExpressionParser::disjunction() {
  return logical("or", LogicalOp::Or, &ExpressionParser::conjunction);
}

ExprPtr ExpressionParser::conjunction() {
  return logical("and", LogicalOp::And, &ExpressionParser::inversion);
}

ExprPtr ExpressionParser::inversion() {
  if (!at("not")) return comparison();
  const Level level(*this);
  const Token& start = next();
  return make_expr(start, Unary{UnaryOp::Not, inversion()});
}

std::optional<CompareOp> ExpressionParser::accept_comparison() {
  for (const auto& [symbol, op] : kComparisons)
    if (accept(symbol)) return op;
  if (accept("is")) return accept("not") ? CompareOp::IsNot : CompareOp::Is;
  if (!accept("not")) return std::nullopt;
  expect("in");
  return CompareOp::NotIn;
}

ExprPtr ExpressionParser::comparison() {
  const Token& start = peek();
  ExprPtr first = bitwise_or();
  std::optional<CompareOp> op = accept_comparison();
  if (!op) return first;
  Compare compare;
  compare.operands.push_back(std::move(first));
  for (; op; op = accept_comparison()) {
    const Level level(*this);
    compare.ops.push_back(*op);
    compare.operands.push_back(bitwise_or());
  }
  return make_expr(start, std::move(compare));
}

ExprPtr ExpressionParser::bitwise_or() { return binary(1); }

ExprPtr ExpressionParser::sum() { return binary(kSumPrecedence); }

ExprPtr ExpressionParser::binary(int least_precedence) {
  const Token& start = peek();
  ExprPtr left = factor();
  for (const BinaryRow* row = binary_row(peek()); row && row->precedence >= least_precedence;
       row = binary_row(peek())) {
    next();
    const auto right = [&] {
      const Level level(*this);
      return binary(row->precedence + 1);
    };
    left = make_expr(start, Binary{row->op, std::move(left), right()});
    deepen();
  }
  return left;
}

ExprPtr ExpressionParser::factor() {
  if (!at("-") && !at("+") && !at("~")) return power();
  const Level level(*this);
  const UnaryOp op = at("-") ? UnaryOp::Minus : at("+") ? UnaryOp::Plus : UnaryOp::Invert;
  const Token& start = next();
  return make_expr(start, Unary{op, factor()});
}

ExprPtr ExpressionParser::power() {
  const Token& start = peek();
  ExprPtr base = accept("await") ? make_expr(start, Await{primary()}) : primary();
  if (!accept("**")) return base;
  const Level level(*this);
  return make_expr(start, Binary{BinaryOp::Pow, std::move(base), factor()});
}

ExprPtr ExpressionParser::attribute(const Token& start, ExprPtr value) {
  const Token& name = peek();
  return make_expr(start, Attribute{std::move(value), expect_name(), location_of(name)});
}

ExprPtr ExpressionParser::primary() {
  const Token& start = peek();
  for (ExprPtr value = atom();; deepen()) {
    if (accept(".")) {
      value = attribute(start, std::move(value));
    } else if (at("(")) {
      Call call{std::move(value)};
      arguments(call.args, call.keywords);
      value = make_expr(start, std::move(call));
    } else if (accept("[")) {
      Subscript subscript{std::move(value), slices()};
      expect("]");
      value = make_expr(start, std::move(subscript));
    } else {
      return value;
    }
  }
}

ExprPtr ExpressionParser::slice() {
  if (at("*")) return starred(&ExpressionParser::expression);
  const Token& start = peek();
  Slice slice{at(":") ? nullptr : named_expression()};
  if (!accept(":")) return std::move(slice.lower);
  if (at_expression()) slice.upper = expression();
  if (accept(":") && at_expression()) slice.step = expression();
  return make_expr(start, std::move(slice));
}

ExprPtr ExpressionParser::slices() {
  const Token& start = peek();
  ExprPtr first = slice();
  if (at("]") && !first->as<Starred>()) return first;
  Tuple tuple;
  tuple.items.push_back(std::move(first));
  while (more_items("]")) tuple.items.push_back(slice());
  return make_expr(start, std::move(tuple));
}

ExprPtr ExpressionParser::positional_argument(const Token& opening) {
  const Token& start = peek();
  ExprPtr value = at("*") ? starred(&ExpressionParser::expression) : named_expression();
  if (at("=")) fail(peek(), "only a name can come before '=' in a call; did you mean '=='?");
  if (!at_comprehension()) return value;
  value = make_expr(start, comprehension(ComprehensionKind::Generator, std::move(value)));
  if (&start != &opening + 1 || !at(")"))
    throw CompileError(value->location, "a generator beside other arguments needs parentheses");
  return value;
}

void ExpressionParser::arguments(Exprs& args, std::vector<Keyword>& keywords) {
  const Token& opening = next();
  std::set<std::string_view> names;
  bool seen_double_star = false;
  for (bool more = !at(")"); more; more = more_items(")")) {
    const Token& start = peek();
    if (accept("**")) {
      seen_double_star = true;
      keywords.push_back({location_of(start), "", expression()});
    } else if (at(TokenKind::Name) && peek(1).is("=")) {
      if (!names.insert(next().text).second)
        fail(start, fmt::format("keyword argument '{}' is repeated", start.text));
      next();
      keywords.push_back({location_of(start), normalized_name(start.text), expression()});
    } else {
      args.push_back(positional_argument(opening));
      if (seen_double_star || (!keywords.empty() && !start.is("*")))
        throw CompileError(args.back()->location,
                           "a positional argument follows a keyword argument");
    }
  }
  next();
}

Parameter ExpressionParser::parameter(ParameterKind kind, bool is_annotated) {
  Parameter parameter{location_of(peek()), kind, expect_name()};
  if (is_annotated && accept(":"))
    parameter.annotation = kind == ParameterKind::VarPositional ? star_expression() : expression();
  if ((kind == ParameterKind::Ordinary || kind == ParameterKind::KeywordOnly) && accept("="))
    parameter.default_value = expression();
  return parameter;
}

std::vector<Parameter> ExpressionParser::parameters(Symbol closing) {
  const bool is_annotated = closing.code != Symbol(":").code;
  std::vector<Parameter> all;
  ParameterKind kind = ParameterKind::Ordinary;
  for (bool more = !at(closing); more; more = more_items(closing)) {
    const Token& start = peek();
    if (!all.empty() && all.back().kind == ParameterKind::VarKeyword)
      fail(start, "no parameter can follow the one with '**'");
    if (accept("/")) {
      if (all.empty() || kind != ParameterKind::Ordinary || all[0].kind != kind)
        fail(start, "'/' comes once, after a parameter and before '*'");
      for (Parameter& each : all) each.kind = ParameterKind::PositionalOnly;
    } else if (accept("*")) {
      if (kind != ParameterKind::Ordinary) fail(start, "'*' comes only once among parameters");
      kind = ParameterKind::KeywordOnly;
      if (at(TokenKind::Name))
        all.push_back(parameter(ParameterKind::VarPositional, is_annotated));
      else if (!at(",") || peek(1).kind != TokenKind::Name)
        fail(start, "a named parameter must follow a bare '*'");
    } else {
      all.push_back(parameter(accept("**") ? ParameterKind::VarKeyword : kind, is_annotated));
    }
  }
  next();
  check_parameters(all);
  return all;
}

ExprPtr ExpressionParser::atom() {
  const Token& start = peek();
  if (accept(TokenKind::Name)) return make_expr(start, Name{normalized_name(start.text)});
  if (accept(TokenKind::Number))
    return is_integer(start.text) ? make_expr(start, decode_integer(start.text))
                                  : make_expr(start, decode_float(start.text));
  if (at(TokenKind::String) || at(TokenKind::FStringStart)) return strings();
  if (at("(")) return parenthesized();
  if (at("[")) return list();
  if (at("{")) return set_or_dict();
  if (accept("True") || accept("False")) return make_expr(start, BoolLiteral{start.is("True")});
  if (accept("None")) return make_expr(start, NoneLiteral{});
  if (accept("...")) return make_expr(start, EllipsisLiteral{});
  fail_expecting("an expression");
}

Exprs ExpressionParser::remaining_items(ExprPtr first, Symbol closing) {
  Exprs items;
  items.push_back(std::move(first));
  while (more_items(closing)) items.push_back(star_named_expression());
  next();
  return items;
}

Comprehension ExpressionParser::comprehension(ComprehensionKind kind, ExprPtr element,
                                              ExprPtr value) {
  Comprehension result{kind, refuse_starred(std::move(element)), std::move(value)};
  while (at_comprehension()) {
    const Level level(*this);
    ForClause clause{.is_async = accept("async")};
    expect("for");
    clause.target = star_targets();
    expect("in");
    clause.iterable = disjunction();
    while (accept("if")) clause.conditions.push_back(disjunction());
    result.clauses.push_back(std::move(clause));
    if (result.clauses.size() > kMaxNesting) fail(peek(), "this comprehension has too many loops");
  }
  return result;
}

ExprPtr ExpressionParser::closed(const Token& start, Comprehension comprehension, Symbol closing) {
  expect(closing);
  return make_expr(start, std::move(comprehension));
}

ExprPtr ExpressionParser::parenthesized() {
  const Token& start = next();
  if (accept(")")) return make_expr(start, Tuple{});
  if (at("yield")) {
    ExprPtr value = yield();
    expect(")");
    return value;
  }
  ExprPtr first = star_named_expression();
  if (accept(")")) return refuse_starred(std::move(first));
  if (at_comprehension())
    return closed(start, comprehension(ComprehensionKind::Generator, std::move(first)), ")");
  return make_expr(start, Tuple{remaining_items(std::move(first), ")")});
}

ExprPtr ExpressionParser::list() {
  const Token& start = next();
  if (accept("]")) return make_expr(start, List{});
  ExprPtr first = star_named_expression();
  if (at_comprehension())
    return closed(start, comprehension(ComprehensionKind::List, std::move(first)), "]");
  return make_expr(start, List{remaining_items(std::move(first), "]")});
}

ExprPtr ExpressionParser::set_or_dict() {
  const Token& start = next();
  if (accept("}")) return make_expr(start, Dict{});
  if (at("**")) return dict(start, dict_item());
  ExprPtr first = star_named_expression();
  if (accept(":")) return dict(start, {refuse_starred(std::move(first)), expression()});
  if (at_comprehension())
    return closed(start, comprehension(ComprehensionKind::Set, std::move(first)), "}");
  return make_expr(start, Set{remaining_items(std::move(first), "}")});
}

DictItem ExpressionParser::dict_item() {
  if (accept("**")) {
    const Level level(*this);
    return {nullptr, bitwise_or()};
  }
  ExprPtr key = expression();
  expect(":");
  return {std::move(key), expression()};
}

ExprPtr ExpressionParser::dict(const Token& start, DictItem first) {
  if (first.key && at_comprehension())
    return closed(
        start, comprehension(ComprehensionKind::Dict, std::move(first.key), std::move(first.value)),
        "}");
  Dict dict;
  dict.items.push_back(std::move(first));
  while (more_items("}")) dict.items.push_back(dict_item());
  next();
  return make_expr(start, std::move(dict));
}

}  // namespace tirc::syntax
