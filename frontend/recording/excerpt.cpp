#include "frontend/recording/excerpt.h"

#include <algorithm>
#include <map>

#include "frontend/syntax/lexer.h"
#include "frontend/syntax/parser.h"

namespace tirc::recording {
namespace {

using syntax::Token;
using syntax::TokenKind;

int change_of_depth(const Token& token) {
  return (token.kind == TokenKind::Indent) - (token.kind == TokenKind::Dedent);
}

// The last line of the statement that starts at `token`, with its block if it has one.
int last_line(const Token* token) {
  int line = token->line;
  for (int depth = 0; token->kind != TokenKind::End; ++token) {
    depth += change_of_depth(*token);
    if (token->kind == TokenKind::Newline) line = token->line;
    const bool ends_line = token->kind == TokenKind::Newline || token->kind == TokenKind::Dedent;
    if (depth == 0 && ends_line && token[1].kind != TokenKind::Indent) break;
  }
  return line;
}

std::string lines_of(std::string_view text, int first, int last) {
  std::string kept;
  for (int line = 1; line <= last && !text.empty(); ++line) {
    const std::string_view one = text.substr(0, text.find('\n'));
    if (line >= first) kept.append(one) += '\n';
    text.remove_prefix(std::min(one.size() + 1, text.size()));
  }
  return kept;
}

}  // namespace

std::optional<Excerpt> find_function(const std::shared_ptr<const SourceFile>& file,
                                     const std::string& name) {
  struct Open {
    std::string prefix;
    int last_line;
  };
  std::vector<Open> enclosing;
  std::map<std::string, int> counts;
  int first_line = 0;  // Of the decorators so far.
  bool starts_line = true;
  for (const Token& token : syntax::tokenize(file)) {
    if (starts_line && token.is("@") && first_line == 0) first_line = token.line;
    starts_line = token.kind == TokenKind::Newline || change_of_depth(token) != 0;
    if (!token.is("def") && !token.is("class")) continue;
    while (!enclosing.empty() && enclosing.back().last_line < token.line) enclosing.pop_back();
    const std::string dotted =
        (enclosing.empty() ? "" : enclosing.back().prefix) + std::string((&token)[1].text);
    enclosing.push_back({dotted + ".", last_line(&token)});
    const int first = first_line != 0 ? first_line : token.line;
    first_line = 0;
    if (token.is("class")) continue;
    const int count = ++counts[dotted];
    if (name == (count == 1 ? dotted : fmt::format("{}#{}", dotted, count)))
      return Excerpt{lines_of(file->text, first, enclosing.back().last_line), first};
  }
  return std::nullopt;
}

ParsedExcerpt parse_excerpt(const Excerpt& excerpt, const std::string& path) {
  // The line above opens a block for an indented function, or a bracket for a lambda.
  const bool is_lambda = excerpt.column > 0;
  const bool is_indented = !is_lambda && excerpt.text.find_first_of(" \t") == 0;
  std::string text(std::max(excerpt.line, 1) - 1, '\n');
  if (is_lambda || is_indented) {
    if (text.empty()) text = "\n";
    text.insert(text.size() - 1, is_lambda ? "(" : "if True:");
  }
  if (is_lambda) text.append(excerpt.column - 1, ' ');
  text += excerpt.text + (is_lambda ? ")" : "");

  ast::Module tree = syntax::parse_module(syntax::make_source(path, text));
  const ast::Stmt* function = tree.body.empty() ? nullptr : tree.body[0].get();
  if (const auto* block = function ? function->as<ast::If>() : nullptr)
    function = block->body[0].get();
  const auto* value = function ? function->as<ast::ExprStmt>() : nullptr;
  if (value ? !value->value->as<ast::Lambda>() : !function || !function->as<ast::FunctionDef>())
    throw CompileError({}, fmt::format("the recorded text of {} is not a function", path));
  return {std::move(tree), function};
}

}  // namespace tirc::recording
