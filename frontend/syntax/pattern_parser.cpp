#include "frontend/syntax/pattern_parser.h"

namespace tirc::syntax {

using namespace ast;

namespace {

bool is_signed_number(const Expr& expr) {
  const auto* unary = expr.as<Unary>();
  const Expr& number = unary && unary->op == UnaryOp::Minus ? *unary->operand : expr;
  return number.as<IntLiteral>() || number.as<FloatLiteral>();
}

bool is_literal(const Expr& expr) {
  if (const auto* complex = expr.as<Binary>()) {
    const auto* imaginary = complex->right->as<FloatLiteral>();
    return (complex->op == BinaryOp::Add || complex->op == BinaryOp::Sub) &&
           is_signed_number(*complex->left) && imaginary && imaginary->is_imaginary;
  }
  return is_signed_number(expr) || expr.as<StringLiteral>() || expr.as<BoolLiteral>() ||
         expr.as<NoneLiteral>();
}

SequencePattern checked_sequence(Patterns items) {
  int stars = 0;
  for (const PatternPtr& item : items)
    if (item->as<StarPattern>() && ++stars > 1)
      throw CompileError(item->location, "only one pattern in a sequence can have '*'");
  return {std::move(items)};
}

}  // namespace

PatternPtr PatternParser::patterns() {
  const Token& start = peek();
  Patterns items;
  items.push_back(maybe_star_pattern());
  if (!at(",") && !start.is("*")) return std::move(items[0]);
  expect(",");
  while (!at(":") && !at("if")) {
    items.push_back(maybe_star_pattern());
    if (!accept(",")) break;
  }
  return make_pattern(start, checked_sequence(std::move(items)));
}

std::string PatternParser::capture_name() { return accept("_") ? "" : expect_name(); }

PatternPtr PatternParser::maybe_star_pattern() {
  const Token& start = peek();
  return accept("*") ? make_pattern(start, StarPattern{capture_name()}) : pattern();
}

PatternPtr PatternParser::pattern() {
  const Token& start = peek();
  PatternPtr inner = or_pattern();
  if (!accept("as")) return inner;
  if (at("_")) fail(peek(), "cannot capture into '_'");
  return make_pattern(start, CapturePattern{std::move(inner), expect_name()});
}

PatternPtr PatternParser::or_pattern() {
  const Token& start = peek();
  Patterns alternatives;
  do alternatives.push_back(closed_pattern());
  while (accept("|"));
  if (alternatives.size() == 1) return std::move(alternatives[0]);
  return make_pattern(start, OrPattern{std::move(alternatives)});
}

PatternPtr PatternParser::closed_pattern() {
  const Level level(*this);
  const Token& start = peek();
  if (at("(")) return sequence_pattern(")");
  if (at("[")) return sequence_pattern("]");
  if (at("{")) return mapping_pattern();
  if (at("_") || (at(TokenKind::Name) && !peek(1).is(".") && !peek(1).is("(")))
    return make_pattern(start, CapturePattern{nullptr, capture_name()});
  ExprPtr value = pattern_value();
  if (accept("(")) return class_pattern(start, std::move(value));
  return make_pattern(start, ValuePattern{std::move(value)});
}

// A literal or a dotted name.
ExprPtr PatternParser::pattern_value() {
  const Level level(*this);
  const Token& start = peek();
  if (!at(TokenKind::Name)) {
    if (!at_expression()) fail_expecting("a pattern");
    ExprPtr value = sum();
    if (!is_literal(*value)) throw CompileError(value->location, "this is not a pattern");
    return value;
  }
  ExprPtr value = atom();
  for (; accept("."); deepen()) value = attribute(start, std::move(value));
  return value;
}

PatternPtr PatternParser::sequence_pattern(Symbol closing) {
  const Token& start = next();
  Patterns items;
  for (bool more = !at(closing); more; more = more_items(closing)) {
    items.push_back(maybe_star_pattern());
    const bool is_group = start.is("(") && items.size() == 1 && !items[0]->as<StarPattern>();
    if (is_group && accept(")")) return std::move(items[0]);
  }
  next();
  return make_pattern(start, checked_sequence(std::move(items)));
}

PatternPtr PatternParser::mapping_pattern() {
  const Token& start = next();
  MappingPattern mapping;
  for (bool more = !at("}"); more; more = more_items("}")) {
    if (!mapping.rest.empty()) fail(peek(), "no key can follow the one with '**'");
    if (accept("**")) {
      mapping.rest = expect_name();
      continue;
    }
    if (at(TokenKind::Name) && !peek(1).is(".")) fail_expecting("a literal or a dotted name");
    mapping.keys.push_back(pattern_value());
    expect(":");
    mapping.values.push_back(pattern());
  }
  next();
  return make_pattern(start, std::move(mapping));
}

PatternPtr PatternParser::class_pattern(const Token& start, ExprPtr type) {
  ClassPattern result{std::move(type)};
  for (bool more = !at(")"); more; more = more_items(")")) {
    if (peek(1).is("=")) {
      result.keyword_names.push_back(expect_name());
      next();
      result.keyword_patterns.push_back(pattern());
    } else {
      if (!result.keyword_names.empty()) fail(peek(), "a positional pattern follows a keyword");
      result.positional.push_back(pattern());
    }
  }
  next();
  return make_pattern(start, std::move(result));
}

}  // namespace tirc::syntax
