// The syntax tree of a Python file: plain data, shaped like CPython's `ast` module.
//
// A node's location starts at its first token and underlines it to its end, or to the end of that
// line. A pointer is never null unless its comment says so.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/diagnostic.h"

namespace tirc::ast {

struct Expr;
struct Pattern;
struct Stmt;
using ExprPtr = std::unique_ptr<const Expr>;
using PatternPtr = std::unique_ptr<const Pattern>;
using StmtPtr = std::unique_ptr<const Stmt>;
using Exprs = std::vector<ExprPtr>;
using Patterns = std::vector<PatternPtr>;
using Body = std::vector<StmtPtr>;

// What expressions, patterns and statements share. Use `as<T>()`, or std::visit on `node`.
template <typename... Kinds>
struct Node {
  Location location;
  std::variant<Kinds...> node;

  // Null when the node is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
};

// Operators.

enum class UnaryOp { Plus, Minus, Invert, Not };
enum class BinaryOp {
  Add,
  Sub,
  Mul,
  MatMul,
  Div,
  FloorDiv,
  Mod,
  Pow,
  LeftShift,
  RightShift,
  BitAnd,
  BitOr,
  BitXor
};
enum class LogicalOp { And, Or };
enum class CompareOp { Eq, Ne, Lt, Le, Gt, Ge, Is, IsNot, In, NotIn };

// As in source: "-", "//", "not in".
const char* spelling(UnaryOp op);
const char* spelling(BinaryOp op);
const char* spelling(CompareOp op);

// Parts of expressions and statements.

enum class ParameterKind { PositionalOnly, Ordinary, VarPositional, KeywordOnly, VarKeyword };

struct Parameter {
  Location location;
  ParameterKind kind = ParameterKind::Ordinary;
  std::string name;
  ExprPtr annotation;     // May be null.
  ExprPtr default_value;  // May be null.

  bool takes_position() const { return kind <= ParameterKind::Ordinary; }
  bool is_variadic() const {
    return kind == ParameterKind::VarPositional || kind == ParameterKind::VarKeyword;
  }
};

struct Keyword {
  Location location;
  std::string name;  // Empty for `**value`.
  ExprPtr value;
};

struct ForClause {
  ExprPtr target;
  ExprPtr iterable;
  Exprs conditions;
  bool is_async = false;
};

struct DictItem {
  ExprPtr key;  // Null for `**value`.
  ExprPtr value;
};

// Expressions.

struct NoneLiteral {};
struct EllipsisLiteral {};
struct BoolLiteral {
  bool value = false;
};
// Never negative: a sign is a Unary.
struct IntLiteral {
  std::optional<uint64_t> value;  // Absent from 2^64 on.
  std::string digits;             // In lower case, with no prefix or underscores.
  int base = 10;
};
struct FloatLiteral {
  double value = 0;
  bool is_imaginary = false;
};
// Adjacent literals are joined and escapes are decoded.
struct StringLiteral {
  std::string value;  // UTF-8, or raw bytes.
  bool is_bytes = false;
};
// `f"{x=}"` arrives as the text "x=" and a field with the conversion 'r'.
struct FString {
  Exprs parts;  // Each a StringLiteral or a FormattedValue.
};
struct FormattedValue {
  ExprPtr value;
  char conversion = 0;  // 0, 's', 'r' or 'a'.
  ExprPtr format_spec;  // An FString, or null.
};
struct Name {
  std::string id;
};
struct Attribute {
  ExprPtr value;
  std::string name;
  Location name_location;
};
struct Subscript {
  ExprPtr value;
  ExprPtr index;  // A Tuple for `a[i, j]`.
};
struct Slice {
  ExprPtr lower;  // Each may be null.
  ExprPtr upper;
  ExprPtr step;
};
struct Starred {
  ExprPtr value;
};
struct Call {
  ExprPtr callee;
  Exprs args;  // `*value` is a Starred.
  std::vector<Keyword> keywords;
};
struct Unary {
  UnaryOp op;
  ExprPtr operand;
};
struct Binary {
  BinaryOp op;
  ExprPtr left;
  ExprPtr right;
};
struct Logical {
  LogicalOp op;
  Exprs operands;  // Two or more.
};
// operands[0] ops[0] operands[1] ops[1] ...
struct Compare {
  Exprs operands;
  std::vector<CompareOp> ops;
};
struct Conditional {
  ExprPtr condition;
  ExprPtr if_true;
  ExprPtr if_false;
};
// `name := value`
struct NamedExpr {
  std::string name;
  ExprPtr value;
};
struct Lambda {
  std::vector<Parameter> parameters;
  ExprPtr body;
};
struct Tuple {
  Exprs items;
};
struct List {
  Exprs items;
};
struct Set {
  Exprs items;
};
struct Dict {
  std::vector<DictItem> items;
};
enum class ComprehensionKind { List, Set, Dict, Generator };
struct Comprehension {
  ComprehensionKind kind;
  ExprPtr element;  // The key, for a Dict.
  ExprPtr value;    // Null unless a Dict.
  std::vector<ForClause> clauses;
};
struct Await {
  ExprPtr value;
};
struct Yield {
  ExprPtr value;  // May be null.
  bool is_from = false;
};

struct Expr : Node<NoneLiteral, EllipsisLiteral, BoolLiteral, IntLiteral, FloatLiteral,
                   StringLiteral, FString, FormattedValue, Name, Attribute, Subscript, Slice,
                   Starred, Call, Unary, Binary, Logical, Compare, Conditional, NamedExpr, Lambda,
                   Tuple, List, Set, Dict, Comprehension, Await, Yield> {};

// Patterns of `match`.

// Compares with `is` where the value is None, True or False, and otherwise with `==`.
struct ValuePattern {
  ExprPtr value;
};
// `name`, `_` or `pattern as name`.
struct CapturePattern {
  PatternPtr pattern;  // May be null.
  std::string name;    // Empty for `_`.
};
struct StarPattern {
  std::string name;  // Empty for `*_`.
};
struct SequencePattern {
  Patterns items;
};
struct MappingPattern {
  Exprs keys;
  Patterns values;
  std::string rest;  // The name after `**`, or empty.
};
struct ClassPattern {
  ExprPtr type;
  Patterns positional;
  std::vector<std::string> keyword_names;
  Patterns keyword_patterns;
};
struct OrPattern {
  Patterns alternatives;
};

struct Pattern : Node<ValuePattern, CapturePattern, StarPattern, SequencePattern, MappingPattern,
                      ClassPattern, OrPattern> {};

// Statements. A target is a Name, Attribute or Subscript, or a Tuple or List of targets of which
// one may be Starred.

struct TypeParameter {
  Location location;
  std::string name;
  int stars = 0;  // `T`, `*Ts` or `**P`.
  ExprPtr bound;  // May be null.
};

struct ExprStmt {
  ExprPtr value;
};
struct Assign {
  Exprs targets;  // Two for `a = b = value`.
  ExprPtr value;
};
struct AugAssign {
  ExprPtr target;
  BinaryOp op;
  ExprPtr value;
};
struct AnnAssign {
  ExprPtr target;
  ExprPtr annotation;
  ExprPtr value;  // May be null.
};
struct TypeAlias {
  std::string name;
  std::vector<TypeParameter> type_parameters;
  ExprPtr value;
};
struct Delete {
  Exprs targets;
};
struct Pass {};
struct Break {};
struct Continue {};
struct Return {
  ExprPtr value;  // May be null.
};
struct Raise {
  ExprPtr exception;  // Each may be null.
  ExprPtr cause;
};
struct Assert {
  ExprPtr condition;
  ExprPtr message;  // May be null.
};
struct Global {
  std::vector<std::string> names;
};
struct Nonlocal {
  std::vector<std::string> names;
};
struct ImportedName {
  Location location;
  std::string name;   // Dotted in an Import; may be "*" in an ImportFrom.
  std::string alias;  // Empty without `as`.
};
struct Import {
  std::vector<ImportedName> names;
};
struct ImportFrom {
  std::string module;  // Dotted; empty for `from . import x`.
  int level = 0;       // Leading dots.
  std::vector<ImportedName> names;
};
// `elif` is an else_body of one If.
struct If {
  ExprPtr condition;
  Body body;
  Body else_body;
};
struct While {
  ExprPtr condition;
  Body body;
  Body else_body;
};
struct For {
  ExprPtr target;
  ExprPtr iterable;
  Body body;
  Body else_body;
  bool is_async = false;
};
struct WithItem {
  ExprPtr context;
  ExprPtr target;  // May be null.
};
struct With {
  std::vector<WithItem> items;
  Body body;
  bool is_async = false;
};
struct Handler {
  Location location;
  ExprPtr type;      // May be null.
  std::string name;  // Empty without `as`.
  Body body;
};
struct Try {
  Body body;
  std::vector<Handler> handlers;
  Body else_body;
  Body finally_body;
  bool is_star = false;  // `except*`
};
struct Case {
  PatternPtr pattern;
  ExprPtr guard;  // May be null.
  Body body;
};
struct Match {
  ExprPtr subject;
  std::vector<Case> cases;
};
// Located at `def` or `class`, below the decorators.
struct FunctionDef {
  std::string name;
  Exprs decorators;
  std::vector<TypeParameter> type_parameters;
  std::vector<Parameter> parameters;
  ExprPtr returns;  // May be null.
  Body body;
  bool is_async = false;
  bool is_generator = false;  // Its own body holds a Yield.
};
struct ClassDef {
  std::string name;
  Exprs decorators;
  std::vector<TypeParameter> type_parameters;
  Exprs bases;
  std::vector<Keyword> keywords;
  Body body;
};

struct Stmt : Node<ExprStmt, Assign, AugAssign, AnnAssign, TypeAlias, Delete, Pass, Break, Continue,
                   Return, Raise, Assert, Global, Nonlocal, Import, ImportFrom, If, While, For,
                   With, Try, Match, FunctionDef, ClassDef> {};

struct Module {
  std::shared_ptr<const SourceFile> file;
  Body body;
};

}  // namespace tirc::ast
