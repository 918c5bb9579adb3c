#include "frontend/syntax/lexer.h"

#include <array>
#include <cstring>
#include <string>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/unicode.h"
#include "ir/text/keywords.h"

namespace tirc::syntax {
namespace {

constexpr auto kKeywordCodes = [] {
  std::array<uint64_t, std::size(ir::text::kPythonKeywords)> codes{};
  auto code = codes.begin();
  for (std::string_view word : ir::text::kPythonKeywords)
    *code++ = pack_symbol(word.data(), word.size());
  return codes;
}();

// Longest first.
constexpr Symbol kLongOperators[] = {"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>",
                                     "<<",  "<=",  ">=",  "==",  "!=",  "->", ":=", "+=",
                                     "-=",  "*=",  "/=",  "%=",  "@=",  "&=", "|=", "^="};

bool is_one_of(char c, const char* set) { return c != 0 && std::strchr(set, c) != nullptr; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 'a' - 'A') : c; }
bool is_name_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c) ||
         (c & 0x80) != 0;
}

bool is_keyword(std::string_view word) {
  const uint64_t code = pack_symbol(word.data(), word.size());
  for (const uint64_t keyword : kKeywordCodes)
    if (keyword == code) return true;
  return false;
}

// A tab must order lines the same way whether it is eight columns wide or one.
struct Indentation {
  int wide = 0;
  int narrow = 0;
};

struct Quoting {
  Token opening;
  std::string_view quotes;
  bool is_raw = false;
};

// Relies on the text ending in "\n" and a null byte, and holding no other null byte.
class Lexer {
 public:
  explicit Lexer(const std::shared_ptr<const SourceFile>& file)
      : file_(file), at_(file->text.c_str()), line_start_(at_) {}

  std::vector<Token> run() && {
    while (*at_ != 0) logical_line();
    Token end = tokens_.empty() ? mark() : tokens_.back();
    end.text = end.text.substr(0, 0);
    end.kind = TokenKind::Dedent;
    tokens_.insert(tokens_.end(), indents_.size() - 1, end);
    end.kind = TokenKind::End;
    tokens_.push_back(end);
    return std::move(tokens_);
  }

 private:
  Token mark() const {
    return {TokenKind::End, line_, static_cast<int>(at_ - line_start_) + 1, {at_, at_}};
  }

  std::string_view text_since(const Token& start) const {
    const char* begin = start.text.data();
    return {begin, at_};
  }

  // Adds the token that runs from `start` to here.
  void emit(TokenKind kind, Token start) {
    start.kind = kind;
    start.text = text_since(start);
    if (kind == TokenKind::Name || kind == TokenKind::Keyword || kind == TokenKind::Operator)
      start.code = pack_symbol(start.text.data(), start.text.size());
    tokens_.push_back(start);
  }

  void take(TokenKind kind, size_t bytes) {
    const Token start = mark();
    at_ += bytes;
    emit(kind, start);
  }

  [[noreturn]] void fail(const Token& at, std::string message) const {
    throw CompileError({file_, at.line, at.column}, std::move(message));
  }

  void step() {
    if (*at_++ != '\n') return;
    ++line_;
    line_start_ = at_;
  }

  bool looking_at(std::string_view text) const {
    return *at_ == text[0] && std::strncmp(at_, text.data(), text.size()) == 0;
  }

  void logical_line() {
    const Indentation indentation = measure_indentation();
    skip_blanks();
    if (*at_ != '\n') {
      indent_to(indentation);
      for (; *at_ != '\n'; skip_blanks()) token();
      emit(TokenKind::Newline, mark());
    }
    step();
  }

  Indentation measure_indentation() {
    Indentation width;
    for (; *at_ == ' ' || *at_ == '\t' || *at_ == '\f'; ++at_) {
      width.wide += *at_ == '\t' ? 8 - width.wide % 8 : 1;
      ++width.narrow;
      if (*at_ == '\f') width = {};
    }
    return width;
  }

  void indent_to(Indentation width) {
    const bool is_deeper = width.wide > indents_.back().wide;
    for (; width.wide < indents_.back().wide; indents_.pop_back()) emit(TokenKind::Dedent, mark());
    const Indentation outer = indents_.back();
    if (!is_deeper && width.wide != outer.wide)
      fail(mark(), "this indentation matches no enclosing block");
    if (is_deeper ? width.narrow <= outer.narrow : width.narrow != outer.narrow)
      fail(mark(), "inconsistent use of tabs and spaces in indentation");
    if (!is_deeper) return;
    indents_.push_back(width);
    emit(TokenKind::Indent, mark());
  }

  // Stops at a token, or at the end of the logical line.
  void skip_blanks() {
    while (true) {
      if (*at_ == ' ' || *at_ == '\t' || *at_ == '\f' || (*at_ == '\n' && !brackets_.empty())) {
        step();
      } else if (*at_ == '#') {
        at_ = std::strchr(at_, '\n');
      } else if (*at_ == '\\') {
        if (at_[1] != '\n') fail(mark(), "a line continuation must be the last thing on its line");
        if (at_[2] == 0) fail(mark(), "the file ends after a line continuation");
        ++at_;
        step();
      } else if (*at_ == 0) {
        fail(brackets_.back(), fmt::format("'{}' was never closed", *brackets_.back().text.data()));
      } else {
        return;
      }
    }
  }

  void token() {
    if (is_digit(*at_) || (*at_ == '.' && is_digit(at_[1]))) return number();
    if (is_name_byte(*at_)) return word();
    if (*at_ == '"' || *at_ == '\'') return string(mark(), "");
    if (is_one_of(*at_, "([{")) return open_bracket();
    if (is_one_of(*at_, ")]}")) return close_bracket();
    if (is_one_of(at_[1], "*/<>=."))
      for (const Symbol& each : kLongOperators)
        if (looking_at(each.text)) return take(TokenKind::Operator, std::strlen(each.text));
    if (!is_one_of(*at_, "+-*/%@&|^~<>=.,:;!")) refuse_character();
    take(TokenKind::Operator, 1);
  }

  [[noreturn]] void refuse_character() const {
    const CodePoint character = character_here();
    const auto value = static_cast<uint32_t>(character.value);
    if (value < ' ' || (value >= 0x7F && value <= 0xA0))
      fail(mark(), fmt::format("invalid non-printable character U+{:04X}", value));
    fail(mark(), fmt::format("invalid character '{}' (U+{:04X})",
                             std::string_view(at_, character.bytes), value));
  }

  void open_bracket() {
    if (brackets_.size() >= kMaxNesting)
      fail(mark(), fmt::format("nesting is over the limit of {} levels", kMaxNesting));
    brackets_.push_back(mark());
    take(TokenKind::Operator, 1);
  }

  void close_bracket() {
    if (brackets_.empty()) fail(mark(), fmt::format("unmatched '{}'", *at_));
    const char opening = *brackets_.back().text.data();
    if (*at_ != (opening == '(' ? ')' : opening == '[' ? ']' : '}'))
      fail(mark(), fmt::format("'{}' does not match the '{}' on line {}", *at_, opening,
                               brackets_.back().line));
    brackets_.pop_back();
    take(TokenKind::Operator, 1);
  }

  void word() {
    const Token start = mark();
    while (is_name_byte(*at_)) {
      const CodePoint character = (*at_ & 0x80) == 0 ? CodePoint{0, 1} : character_here();
      if (character.bytes > 1 && !may_be_in_name(character.value, text_since(start).empty()))
        refuse_character();
      at_ += character.bytes;
    }
    const std::string_view text = text_since(start);
    if ((*at_ == '"' || *at_ == '\'') && text.size() <= 2) {
      std::string prefix;
      for (char c : text) prefix += to_lower(c);
      for (const char* known : {"r", "u", "b", "f", "br", "rb", "fr", "rf"})
        if (prefix == known) return string(start, prefix);
    }
    emit(is_keyword(text) ? TokenKind::Keyword : TokenKind::Name, start);
  }

  CodePoint character_here() const { return decode_utf8({at_, strnlen(at_, 4)}); }

  // Single underscores may separate digits.
  void digits(const char* set) {
    while (is_one_of(*at_, set) || (*at_ == '_' && is_one_of(at_[1], set))) ++at_;
  }

  void number() {
    const Token start = mark();
    const char base = *at_ == '0' ? to_lower(at_[1]) : '\0';
    if (is_one_of(base, "xob")) {
      at_ += 2;
      digits(base == 'x' ? "0123456789abcdefABCDEF" : base == 'o' ? "01234567" : "01");
      if (at_ == start.text.data() + 2) fail(start, "this number has no digits");
    } else {
      decimal_number(start);
    }
    // `1if x else 2` is still Python.
    bool ends_well = !is_name_byte(*at_);
    for (const char* keyword : {"and", "else", "for", "if", "in", "is", "not", "or"})
      ends_well = ends_well || looking_at(keyword);
    if (!ends_well) fail(mark(), "invalid character in a number");
    emit(TokenKind::Number, start);
  }

  void decimal_number(const Token& start) {
    constexpr const char* kDigits = "0123456789";
    digits(kDigits);
    const std::string_view whole = text_since(start);
    if (*at_ == '.') {
      ++at_;
      if (is_digit(*at_)) digits(kDigits);
    }
    if (to_lower(*at_) == 'e') {
      const char* exponent = at_ + (is_one_of(at_[1], "+-") ? 2 : 1);
      if (is_digit(*exponent)) {
        at_ = exponent;
        digits(kDigits);
      }
    }
    if (to_lower(*at_) == 'j') ++at_;
    const bool is_integer = at_ == whole.data() + whole.size();
    if (is_integer && whole[0] == '0' && whole.find_first_not_of("0_") != std::string_view::npos)
      fail(start, "a decimal integer cannot start with 0; write 0o for octal");
  }

  void string(const Token& start, std::string_view prefix) {
    const size_t count = at_[1] == at_[0] && at_[2] == at_[0] ? 3 : 1;
    const Quoting quoting{start, {at_, count}, prefix.find('r') != std::string_view::npos};
    at_ += count;
    if (prefix.find('f') != std::string_view::npos) {
      emit(TokenKind::FStringStart, start);
      fstring_parts(quoting, /*in_format_spec=*/false);
      return take(TokenKind::FStringEnd, count);
    }
    while (!looking_at(quoting.quotes)) string_character(quoting);
    at_ += count;
    emit(TokenKind::String, start);
  }

  void string_character(const Quoting& quoting) {
    if (*at_ == 0 || (*at_ == '\n' && quoting.quotes.size() == 1))
      fail(quoting.opening, "this string is never closed");
    if (*at_ == '\\') ++at_;
    step();
  }

  // Stops at the closing quotes, or at the brace that ends a format specification.
  void fstring_parts(const Quoting& quoting, bool in_format_spec) {
    while (true) {
      const Token start = mark();
      while (*at_ != '{' && *at_ != '}' && !looking_at(quoting.quotes)) fstring_character(quoting);
      const bool is_doubled = !in_format_spec && (looking_at("{{") || looking_at("}}"));
      if (is_doubled) ++at_;
      if (at_ != start.text.data()) emit(TokenKind::FStringText, start);
      if (is_doubled)
        ++at_;
      else if (*at_ == '{')
        fstring_field(quoting);
      else if ((*at_ == '}') == in_format_spec)
        return;
      else
        fail(mark(), in_format_spec ? "expected '}' to end this field of the f-string"
                                    : "a single '}' is not allowed in an f-string; write '}}'");
    }
  }

  void fstring_character(const Quoting& quoting) {
    if (!quoting.is_raw && looking_at("\\N{")) {
      while (*at_ != '}' && !looking_at(quoting.quotes)) string_character(quoting);
      if (*at_ == '}') ++at_;
    } else if (looking_at("\\{") || looking_at("\\}")) {
      ++at_;
    } else {
      string_character(quoting);
    }
  }

  void fstring_field(const Quoting& quoting) {
    open_bracket();
    const size_t depth = brackets_.size();
    for (skip_blanks(); brackets_.size() > depth || !is_one_of(*at_, ":}"); skip_blanks()) {
      if (brackets_.size() == depth && looking_at(quoting.quotes) && is_last_on_line(quoting))
        fail(mark(), "expected '}' to end this field of the f-string");
      token();
    }
    if (*at_ == ':') {
      take(TokenKind::Operator, 1);
      fstring_parts(quoting, /*in_format_spec=*/true);
    }
    close_bracket();
  }

  // Whether the quote here cannot open a string, and so was meant to close the f-string.
  bool is_last_on_line(const Quoting& quoting) const {
    const char stops[] = {quoting.quotes[0], '\n', '\\', 0};
    return quoting.quotes.size() == 1 && *std::strpbrk(at_ + 1, stops) == '\n';
  }

  std::shared_ptr<const SourceFile> file_;
  const char* at_;
  const char* line_start_;
  int line_ = 1;
  std::vector<Token> tokens_;
  std::vector<Token> brackets_;
  std::vector<Indentation> indents_{1};
};

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const SourceFile>& file) {
  TIRC_CHECK(file->text.ends_with('\n'), "'{}' did not come from make_source()", file->path);
  return Lexer(file).run();
}

}  // namespace tirc::syntax
