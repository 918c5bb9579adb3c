#include "frontend/syntax/parser.h"

#include <ftw.h>
#include <gtest/gtest.h>

namespace tirc::syntax {
namespace {

using namespace ast;
using namespace std::string_literals;

Module parse(const std::string& text) { return parse_module(make_source("test.py", text)); }
ExprPtr parse_one(const std::string& text) { return parse_expression(make_source("-D", text)); }

// "line:column: message", or nothing.
std::string error_of(const std::string& text) {
  try {
    parse(text);
    return "";
  } catch (const CompileError& error) {
    const Location& at = error.diagnostic.location;
    return fmt::format("{}:{}: {}", at.line, at.column, error.what());
  }
}

std::string repeat(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

// Shows how operators group, and the parts of strings.
std::string shape(const ExprPtr& expr) {
  const auto each = [](const Exprs& items, const char* separator) {
    std::string text;
    for (const ExprPtr& item : items) text += (text.empty() ? "" : separator) + shape(item);
    return "(" + text + ")";
  };
  if (!expr) return "";
  if (const auto* node = expr->as<Name>()) return node->id;
  if (const auto* node = expr->as<StringLiteral>()) return "'" + node->value + "'";
  if (const auto* node = expr->as<FString>()) return each(node->parts, " ");
  if (const auto* node = expr->as<Tuple>()) return each(node->items, ", ");
  if (const auto* node = expr->as<Compare>()) return each(node->operands, " ? ");
  if (const auto* node = expr->as<Logical>())
    return each(node->operands, node->op == LogicalOp::And ? " and " : " or ");
  if (const auto* node = expr->as<Unary>())
    return fmt::format("({} {})", spelling(node->op), shape(node->operand));
  if (const auto* node = expr->as<Binary>())
    return fmt::format("({} {} {})", shape(node->left), spelling(node->op), shape(node->right));
  if (const auto* node = expr->as<Conditional>())
    return fmt::format("({} ? {} : {})", shape(node->condition), shape(node->if_true),
                       shape(node->if_false));
  if (const auto* node = expr->as<FormattedValue>())
    return fmt::format("<{}!{}:{}>", shape(node->value), node->conversion ? node->conversion : '-',
                       shape(node->format_spec));
  return "other";
}

TEST(Parser, GroupsOperatorsAndDecodesStrings) {
  const std::pair<std::string, std::string> cases[] = {
      {"a - b - c * d", "((a - b) - (c * d))"},
      {"-a ** -b ** c", "(- (a ** (- (b ** c))))"},
      {"a | b ^ c & d << e + f @ g", "(a | (b ^ (c & (d << (e + (f @ g))))))"},
      {"not a < b is not c | d and e or f", "(((not (a ? b ? (c | d))) and e) or f)"},
      {"a if b else c if d else e", "(b ? a : (d ? c : e))"},
      {" a, (b), (c,),", "(a, b, (c))"},
      {R"('\x41\101\u00e9\U0001F600\q\t' r'\n\'' """a"b""")", "'AAé😀\\q\t\\n\\'a\"b'"},
      {R"(B'\xff\u1234' Rb'\0')", "'\xff\\u1234\\0'"},
      {"'a\\\nb'", "'ab'"},
      {"f'{'#' = # why\n}'", "(''#' = \n' <'#'!r:>)"},
      {R"('a' f"{{{x!r:>{w}}}}" 'b')", "('a{' <x!r:('>' <w!-:>)> '}b')"},
      {R"(f"{x = }{x=:d}{a != b}")", "('x = ' <x!r:> 'x=' <x!-:('d')> <(a ? b)!-:>)"},
      {"f\"{f\"{\"\\n\" # why\n}\"}\"", "(<(<'\n'!-:>)!-:>)"},
  };
  for (const auto& [source, expected] : cases) EXPECT_EQ(shape(parse_one(source)), expected);
}

TEST(Parser, ReadsNumbersOfAnySize) {
  EXPECT_EQ(parse_one("0b1_01")->as<IntLiteral>()->value, 5);
  EXPECT_EQ(parse_one("0O17")->as<IntLiteral>()->value, 15);
  EXPECT_EQ(parse_one("0xFFFF_ffff_FFFF_fffe")->as<IntLiteral>()->value, UINT64_MAX - 1);
  const ExprPtr big = parse_one("18_446_744_073_709_551_616");
  EXPECT_FALSE(big->as<IntLiteral>()->value);
  EXPECT_EQ(big->as<IntLiteral>()->digits, "18446744073709551616");
  EXPECT_EQ(parse_one("01_0.5e-1")->as<FloatLiteral>()->value, 1.05);
  EXPECT_TRUE(parse_one(".5J")->as<FloatLiteral>()->is_imaginary);
}

TEST(Parser, TellsSoftKeywordsFromNames) {
  const Module module = parse(R"(
match (x):
    case [1, *rest] | {"k": -1 + 2j, **rest} | a.B(_, c=None) as rest if rest: pass
match (x)
type[x] = 1
type X[T: int, *Ts, **P] = T
with (a as b, c,): pass
with (a, b) as c: pass
async def f[T](a, /, b=1, *c: *T, d, **e) -> T:
    try: await g(x async for x in y if (z := x))
    except* E as e: lambda: (yield)
def g(): yield
)");
  const Body& body = module.body;
  ASSERT_EQ(body.size(), 8);
  EXPECT_TRUE(body[0]->as<Match>() && body[1]->as<ExprStmt>() && body[2]->as<Assign>());
  EXPECT_EQ(body[3]->as<TypeAlias>()->type_parameters.size(), 3);
  EXPECT_EQ(body[4]->as<With>()->items.size(), 2);
  EXPECT_EQ(body[5]->as<With>()->items.size(), 1);
  EXPECT_FALSE(body[6]->as<FunctionDef>()->is_generator);
  EXPECT_TRUE(body[7]->as<FunctionDef>()->is_generator);
}

TEST(Parser, ReadsSourceAsPeopleSaveIt) {
  for (const char* source : {
           "#\nif é:\n    x = '''a\nb'''\n",
           "#\r\nif é:\r\n    x = '''a\r\nb'''\r\n",
           "#\rif é:\r    x = '''a\rb'''\r",
           "\xEF\xBB\xBF# größe\nif é:\n\tx = '''a\nb'''",
           "# -*- coding: UTF-8 -*-\n\fif é:\n  x = '''a\nb'''\n\f\n # end",
       }) {
    const Module module = parse(source);
    const If& branch = *module.body.at(0)->as<If>();
    EXPECT_EQ(shape(branch.condition), "é");
    EXPECT_EQ(branch.body.at(0)->location.line, 3);
    EXPECT_EQ(shape(branch.body[0]->as<Assign>()->value), "'a\nb'");
  }
  EXPECT_EQ(error_of("# coding: latin-1\nx = 1\n"), "");
  EXPECT_TRUE(parse("").body.empty());
}

TEST(Parser, LocatesErrors) {
  const std::pair<std::string, std::string> cases[] = {
      {"\xFF\xFEx\0\n\0"s, "1:1: byte 0xFF cannot stand here in a source file; save it as UTF-8"},
      {"# coding: koi8-r\n'\xF0'", "2:2: byte 0xF0 cannot stand here"},
      {"x\n# caf\xE9\n", "2:6: byte 0xE9 cannot stand here"},
      {"x = 1 + \0"s, "1:9: byte 0x00 cannot stand here"},
      {"\u0663x = 1", "1:1: invalid character '\u0663' (U+0663)"},
      {"x = “a”", "1:5: invalid character '“' (U+201C)"},
      {"x = $", "1:5: invalid character '$'"},
      {"x = f(1,\ny = 2", "1:6: '(' was never closed"},
      {"x = (1,\n 2]", "2:3: ']' does not match the '(' on line 1"},
      {"x)", "1:2: unmatched ')'"},
      {"x = 'a\n'", "1:5: this string is never closed"},
      {"x = '''a\\", "1:5: this string is never closed"},
      {"x = '\\x4'", "1:5: the escape '\\x' needs 2 hexadecimal digits"},
      {"b'é'", "1:1: a bytes literal can hold only ASCII"},
      {"b'a' 'b'", "1:6: cannot join bytes and a string"},
      {"f'{x'", "1:5: expected '}'"},
      {"f'x}'", "1:4: a single '}' is not allowed"},
      {"f'{x!z}'", "1:6: expected the conversion"},
      {"f'{}'", "1:4: expected an expression, found '}'"},
      {"x = 1 \\ 2", "1:7: a line continuation must be"},
      {"012", "1:1: a decimal integer cannot start with 0"},
      {"1__0", "1:2: invalid character in a number"},
      {"0x", "1:1: this number has no digits"},
      {"x\n  y", "2:3: unexpected indentation"},
      {"if x:\ny", "2:1: expected an indented block"},
      {"if x:\n    y\n  z", "3:3: this indentation matches no enclosing block"},
      {"if x:\n\ty\n        z", "3:9: inconsistent use of tabs and spaces"},
      {"if x\n  y", "1:5: expected ':', found the end of the line"},
      {"if x = 1: y", "1:6: cannot assign in a condition"},
      {"print x", "1:7: expected the end of the statement, found 'x'"},
      {"a, f() = x", "1:4: cannot assign to a call"},
      {"*a, *b = x", "1:5: only one target can have '*'"},
      {"a, b += x", "1:1: this kind of assignment takes only one target"},
      {"f(a=1, b)", "1:8: a positional argument follows a keyword argument"},
      {"f(a=1, a=2)", "1:8: keyword argument 'a' is repeated"},
      {"f(x for x in y, 1)", "1:3: a generator beside other arguments"},
      {"def f(a, a): pass", "1:10: parameter 'a' is repeated"},
      {"def f(a=1, b): pass", "1:12: a parameter without a default follows"},
      {"while x:\n  def f(): break", "2:12: 'break' outside a loop"},
      {"class C: return", "1:10: 'return' outside a function"},
      {"try: x\ny", "2:1: expected 'except' or 'finally'"},
      {"match x:\n  case 1 + 2: y", "2:8: this is not a pattern"},
  };
  for (const auto& [source, expected] : cases)
    EXPECT_EQ(error_of(source).substr(0, expected.size()), expected) << source;
}

TEST(Parser, StopsAtItsLimits) {
  constexpr int kMany = 5000;
  std::string blocks;
  for (int depth = 0; depth <= kMaxNesting; ++depth) blocks += repeat(" ", depth) + "if x:\n";
  for (const std::string& source :
       {repeat("(", kMany), repeat("f'{", kMany), "f'" + repeat("{x:", kMany),
        repeat("-", kMany) + "x", repeat("not ", kMany) + "x", repeat("x ** ", kMany) + "x",
        repeat("lambda: ", kMany) + "x", repeat("x if x else ", kMany) + "x",
        repeat("x + ", kMany) + "x", "x" + repeat(".y", kMany),
        repeat("(", 50) + "x" + repeat(repeat("+x", 100) + ")", 50),
        "if x: y\n" + repeat("elif x: y\n", kMany), blocks, std::string(kMaxSourceBytes + 1, ' ')})
    EXPECT_NE(error_of(source).find("over the limit"), std::string::npos) << source.substr(0, 40);
  for (const std::string& source :
       {repeat("(", kMaxNesting - 5) + "x" + repeat(")", kMaxNesting - 5),
        repeat("x.y * z + ", kMaxTreeDepth - 10) + "x", "[" + repeat("*x.y, ", kMany) + "]",
        repeat("x.y and ", kMany) + "x", repeat("x.y < ", kMany) + "x",
        repeat("x.y = ", kMany) + "x"})
    EXPECT_EQ(error_of(source), "") << source.substr(0, 40);
}

TEST(Parser, ReadsTheStandardLibrary) {
  static int files = 0;
  const auto parse_file = [](const char* path, const struct stat*, int kind, FTW* place) -> int {
    const std::string_view name = path + place->base;
    // Python's own tests hold deliberate mistakes.
    if (name == "test" || name == "tests" || name.ends_with("-packages")) return FTW_SKIP_SUBTREE;
    if (kind == FTW_F && name.ends_with(".py")) {
      EXPECT_NO_THROW(parse_module(read_source(path))) << path;
      ++files;
    }
    return FTW_CONTINUE;
  };
  ASSERT_EQ(nftw(TIRC_PYTHON_LIBRARY, parse_file, 16, FTW_ACTIONRETVAL), 0);
  EXPECT_GT(files, 300);
}

}  // namespace
}  // namespace tirc::syntax
