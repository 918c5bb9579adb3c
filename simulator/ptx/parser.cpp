#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "simulator/ptx/lexer.h"
#include "simulator/ptx/syntax.h"

namespace tirc::simulator {
namespace {

constexpr int kMaxNesting = 64;
constexpr uint64_t kMaxVariableBytes = 1ULL << 30;

std::optional<Space> find_space(std::string_view directive) {
  if (directive == ".reg") return Space::Register;
  if (directive == ".global") return Space::Global;
  if (directive == ".shared") return Space::Shared;
  if (directive == ".local") return Space::Local;
  if (directive == ".const") return Space::Constant;
  if (directive == ".param") return Space::Parameter;
  return std::nullopt;
}

Term parse_number(const std::string& text) {
  const auto is_prefixed = [&](char letter) {
    return text.size() > 2 && text[0] == '0' && (text[1] | ' ') == letter;
  };
  const auto digits = [&](int base) { return std::strtoull(text.c_str() + 2, nullptr, base); };
  if (is_prefixed('f')) return {.kind = Term::Kind::Float32, .value = digits(16)};
  if (is_prefixed('d')) return {.kind = Term::Kind::Float64, .value = digits(16)};
  if (is_prefixed('b')) return {.value = digits(2)};
  if (text.find('.') == std::string::npos)
    return {.value = std::strtoull(text.c_str(), nullptr, 0)};
  const double value = std::strtod(text.c_str(), nullptr);
  return {.kind = Term::Kind::Float64, .value = std::bit_cast<uint64_t>(value)};
}

std::string unquote(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    const bool is_escaped = quoted[i] == '\\';
    if (is_escaped) ++i;
    if (is_escaped && quoted[i] >= '0' && quoted[i] <= '3') {
      text += static_cast<char>(std::strtol(std::string(quoted.substr(i, 3)).c_str(), nullptr, 8));
      i += 2;
    } else {
      text += quoted[i];
    }
  }
  return text;
}

void flatten(Term term, std::vector<Term>& values) {
  for (Term& item : term.items) flatten(std::move(item), values);
  if (term.kind != Term::Kind::List) values.push_back(std::move(term));
}

// Reads "tirc.shared KERNEL ID OFFSET BYTES NAME" and "tirc.param KERNEL INDEX NAME".
void read_comment(std::string_view comment, ModuleSyntax& module) {
  const auto skip_spaces = [&] {
    comment.remove_prefix(std::min(comment.find_first_not_of(" \t"), comment.size()));
  };
  const auto word = [&] {
    skip_spaces();
    std::string text(comment.substr(0, comment.find(' ')));
    comment.remove_prefix(text.size());
    skip_spaces();
    return text;
  };
  const auto number = [&] { return std::strtoull(word().c_str(), nullptr, 10); };
  const std::string tag = word();
  if (tag != "tirc.shared" && tag != "tirc.param") return;
  Function& kernel = module.functions[word()];
  const uint32_t id = number();
  if (tag == "tirc.param") {
    kernel.parameter_names[id] = comment;
  } else {
    kernel.shared_buffers[id] = {number(), number(), std::string(comment)};
  }
}

class Parser {
 public:
  explicit Parser(std::string_view text) : input_(tokenize(text)) {}

  ModuleSyntax parse_module() {
    while (peek().kind != Token::Kind::End) parse_top_level();
    for (const std::string_view comment : input_.comments) read_comment(comment, module_);
    return std::move(module_);
  }

 private:
  const Token& peek() const { return input_.tokens[position_]; }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw PtxError(fmt::format("line {} of the PTX: expected {}, found '{}'", peek().line, wanted,
                               peek().text));
  }

  const Token& next() {
    if (peek().kind == Token::Kind::End) fail("more text");
    return input_.tokens[position_++];
  }

  bool accept(std::string_view text) {
    if (peek().text != text) return false;
    ++position_;
    return true;
  }

  void expect(std::string_view text) {
    if (!accept(text)) fail(fmt::format("'{}'", text));
  }

  std::string word() {
    if (peek().kind != Token::Kind::Word) fail("a name");
    return std::string(next().text);
  }

  uint64_t integer() {
    if (peek().kind != Token::Kind::Number) fail("a number");
    return parse_number(std::string(next().text)).value;
  }

  void skip_past(std::string_view text) {
    while (!accept(text)) next();
  }

  // Some directives end with their line.
  void skip_rest_of_line() {
    const uint32_t line = input_.tokens[position_ - 1].line;
    while (peek().line == line && peek().kind != Token::Kind::End) next();
  }

  void parse_top_level() {
    if (accept(".visible") || accept(".extern") || accept(".weak") || accept(".common")) return;
    if (accept(".version") || accept(".target") || accept(".address_size")) {
      skip_rest_of_line();
    } else if (accept(".file")) {
      const uint32_t index = integer();
      std::string path = unquote(next().text);
      if (peek().kind == Token::Kind::String) path += "/" + unquote(next().text);
      module_.files[index] = path;
      skip_rest_of_line();
    } else if (accept(".section")) {
      skip_past("}");
    } else if (accept(".pragma")) {
      skip_past(";");
    } else if (accept(".entry")) {
      parse_function(true);
    } else if (accept(".func")) {
      parse_function(false);
    } else {
      parse_declaration(module_.variables);
    }
  }

  // Everything before a variable's name.
  Variable parse_variable_kind() {
    const std::optional<Space> space = find_space(peek().text);
    if (!space) fail("a declaration");
    next();
    Variable variable{.space = *space};
    bool describes_pointee = false;
    while (peek().text.starts_with('.')) {
      if (accept(".align")) {
        const uint64_t alignment = std::clamp<uint64_t>(integer(), 1, 4096);
        if (!describes_pointee) variable.alignment = alignment;
      } else if (accept(".ptr")) {
        describes_pointee = true;
      } else if (variable.space == Space::Register && accept(".b128")) {
        // Only launch control uses one, and keeps its reply in the low half.
        variable.type = type_named("b64");
      } else if (const std::optional<Type> type = find_type(peek().text.substr(1))) {
        variable.type = *type;
        next();
      } else if (describes_pointee) {
        next();
      } else {
        fail("a type that the simulator has");
      }
    }
    if (variable.type.bits == 0) fail("a type");
    variable.bytes = variable.type.bytes();
    variable.alignment = std::max(variable.alignment, variable.bytes);
    return variable;
  }

  Variable parse_declarator(Variable variable) {
    variable.name = word();
    if (accept("<")) {
      variable.is_family = true;
      skip_past(">");
    }
    while (accept("[")) {
      variable.bytes *= peek().text == "]" ? 0 : std::min(integer(), 2 * kMaxVariableBytes);
      if (variable.bytes > kMaxVariableBytes) fail("an array of at most 1 GiB");
      expect("]");
    }
    if (accept("=")) flatten(parse_term(0), variable.initial_values);
    variable.bytes =
        std::max<uint64_t>(variable.bytes, variable.initial_values.size() * variable.type.bytes());
    return variable;
  }

  void parse_declaration(std::vector<Variable>& variables) {
    const Variable kind = parse_variable_kind();
    do {
      variables.push_back(parse_declarator(kind));
    } while (accept(","));
    expect(";");
  }

  std::vector<Variable> parse_parameters() {
    std::vector<Variable> parameters;
    if (!accept("(")) return parameters;
    while (!accept(")")) {
      parameters.push_back(parse_declarator(parse_variable_kind()));
      accept(",");
    }
    return parameters;
  }

  void parse_function(bool is_kernel) {
    Function function{.is_kernel = is_kernel, .results = parse_parameters()};
    const std::string name = word();
    function.parameters = parse_parameters();
    while (peek().text.starts_with('.')) parse_function_directive(function);
    if (!accept(";")) {
      expect("{");
      location_ = {};
      function.body = parse_body(0);
      function.is_defined = true;
    }
    if (!module_.functions[name].is_defined) module_.functions[name] = std::move(function);
  }

  void parse_function_directive(Function& function) {
    const std::string directive = word();
    if (directive == ".pragma") skip_past(";");
    std::vector<uint32_t> values;
    while (peek().kind == Token::Kind::Number || accept(",")) values.push_back(integer());
    values.resize(3, 1);
    if (directive == ".maxntid" || directive == ".reqntid") {
      function.max_threads = values[0] * values[1] * values[2];
    }
    if (directive == ".minnctapersm") function.min_blocks = values[0];
    if (directive == ".maxnreg") function.max_registers = values[0];
    if (directive == ".reqnctapercluster") function.required_cluster = values;
  }

  void parse_location() {
    const uint32_t file = integer();
    const uint32_t line = integer();
    const uint32_t column = integer();
    // Line 0 marks code that LLVM merged or moved; the line before it is still the best guess.
    location_ =
        line ? Location{0, file, line, column} : Location{0, location_.file, location_.line};
    skip_rest_of_line();
  }

  std::vector<Statement> parse_body(int depth) {
    if (depth > kMaxNesting) fail("less nesting");
    std::vector<Statement> body;
    while (!accept("}")) {
      if (accept(".loc")) {
        parse_location();
      } else if (accept(".pragma")) {
        skip_past(";");
      } else if (!accept(";")) {
        body.push_back(parse_statement(depth));
      }
    }
    return body;
  }

  Statement parse_statement(int depth) {
    Statement statement{.location = location_};
    statement.location.ptx_line = peek().line;
    if (accept("{")) {
      statement.kind = Statement::Kind::Scope;
      statement.body = parse_body(depth + 1);
      return statement;
    }
    if (peek().text.starts_with('.')) {
      statement.kind = Statement::Kind::Declaration;
      parse_declaration(statement.variables);
      return statement;
    }
    if (accept("@")) statement.guard = parse_term(0);
    statement.name = word();
    if (accept(":")) {
      if (accept(".callprototype")) skip_past(";");
      const bool has_targets = accept(".branchtargets");
      statement.kind = has_targets ? Statement::Kind::BranchTargets : Statement::Kind::Label;
      if (!has_targets) return statement;
    }
    statement.operands = parse_terms(";", 0);
    return statement;
  }

  std::vector<Term> parse_terms(std::string_view closer, int depth) {
    std::vector<Term> terms;
    if (accept(closer)) return terms;
    do {
      terms.push_back(parse_term(depth));
      if (accept("|")) {
        terms.back() = {.kind = Term::Kind::List, .items = {terms.back(), parse_term(depth)}};
      }
    } while (accept(","));
    expect(closer);
    return terms;
  }

  Term parse_term(int depth) {
    if (++depth > kMaxNesting) fail("less nesting");
    if (accept("{")) return {.kind = Term::Kind::List, .items = parse_terms("}", depth)};
    if (accept("(")) return {.kind = Term::Kind::List, .items = parse_terms(")", depth)};
    if (accept("[")) return {.kind = Term::Kind::Address, .items = parse_terms("]", depth)};
    Term term;
    if (peek().text == "generic" && input_.tokens[position_ + 1].text == "(") {
      position_ += 2;
      term = parse_term(depth);
      expect(")");
    } else if (peek().kind == Token::Kind::Word || peek().text == "!") {
      term = {.kind = Term::Kind::Name, .negated = accept("!"), .name = word()};
    } else {
      term = parse_signed_number();
    }
    while (accept("+") || peek().text == "-") term.value += parse_signed_number().value;
    return term;
  }

  Term parse_signed_number() {
    const bool negative = accept("-");
    if (peek().kind != Token::Kind::Number) fail("an operand");
    Term term = parse_number(std::string(next().text));
    if (!negative) return term;
    const uint64_t sign = term.kind == Term::Kind::Float32 ? 1ULL << 31 : 1ULL << 63;
    term.value = term.kind == Term::Kind::Integer ? -term.value : term.value ^ sign;
    return term;
  }

  Tokens input_;
  size_t position_ = 0;
  Location location_;
  ModuleSyntax module_;
};

}  // namespace

ModuleSyntax parse_ptx(std::string_view text) { return Parser(text).parse_module(); }

}  // namespace tirc::simulator
