#include "frontend/eval/format.h"

#include <algorithm>
#include <cmath>

#include "frontend/eval/class.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

// [[fill]align][sign][#][0][width][grouping][.precision][type]; 0 stands for a part left out.
struct Spec {
  std::string fill = " ";
  char align = 0;
  char sign = 0;
  bool alternate = false;
  bool zero = false;
  int64_t width = 0;
  char grouping = 0;
  int precision = -1;
  char type = 0;
};

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

Spec parse_spec(Interpreter& in, const std::string& text) {
  std::string_view rest = text;
  const auto take = [&](std::string_view letters) -> char {
    if (rest.empty() || !is_one_of(rest[0], letters)) return 0;
    return std::exchange(rest, rest.substr(1))[0];
  };
  const auto take_number = [&] {
    int64_t number = 0;
    while (const char digit = take("0123456789")) in.check_size(number = number * 10 + digit - '0');
    return number;
  };
  Spec spec;
  const size_t first = Str(text).offset_of(1);
  const bool has_fill = first < rest.size() && is_one_of(rest[first], "<>=^");
  if (has_fill) spec.fill = std::exchange(rest, rest.substr(first)).substr(0, first);
  spec.align = take("<>=^");
  spec.sign = take("+- ");
  spec.alternate = take("#");
  spec.zero = take("0");
  if (spec.zero && !has_fill) spec.fill = "0";
  spec.width = take_number();
  spec.grouping = take(",_");
  if (take(".")) spec.precision = take_number();
  spec.type = take("bcdeEfFgGnosxX%");
  if (!rest.empty()) in.raise("ValueError", fmt::format("invalid format specifier '{}'", text));
  in.spend(spec.width + std::max(spec.precision, 0));
  return spec;
}

std::string pad(const Spec& spec, char default_align, const std::string& prefix,
                const std::string& body) {
  const int64_t missing = spec.width - prefix.size() - Str(body).characters();
  const auto filling = [&](int64_t count) {
    std::string text;
    while (count-- > 0) text += spec.fill;
    return text;
  };
  switch (spec.align ? spec.align : default_align) {
    case '<':
      return prefix + body + filling(missing);
    case '=':
      return prefix + filling(missing) + body;
    case '^':
      return filling(missing / 2) + prefix + body + filling(missing - missing / 2);
    default:
      return filling(missing) + prefix + body;
  }
}

// Separates the first `digits` characters into groups, with zeros in front up to `width`.
std::string grouped(const std::string& body, int64_t digits, int size, char separator,
                    int64_t width) {
  std::string text(body.rbegin(), body.rend() - digits);
  for (int64_t i = 0; i < digits || std::ssize(text) < width; ++i) {
    if (i > 0 && i % size == 0) text += separator;
    text += i < digits ? body[digits - 1 - i] : '0';
  }
  return {text.rbegin(), text.rend()};
}

std::string finish_number(const Spec& spec, bool negative, int base, std::string body) {
  std::string prefix = negative ? "-" : spec.sign == '+' ? "+" : spec.sign == ' ' ? " " : "";
  if (spec.alternate && base != 10) prefix += {'0', spec.type};
  if (spec.grouping) {
    const size_t end = base == 10 ? body.find_first_not_of("0123456789") : body.size();
    body = grouped(body, std::min(end, body.size()), base == 10 ? 3 : 4, spec.grouping,
                   spec.zero && !spec.align ? spec.width - prefix.size() : 0);
  }
  if (is_one_of(spec.type, "EFGX"))
    for (char& letter : body) letter = std::toupper(letter);
  return pad(spec, spec.zero ? '=' : '>', prefix, body);
}

std::string format_int(const Value& number, const Spec& spec) {
  const int base = spec.type == 'b'             ? 2
                   : spec.type == 'o'           ? 8
                   : is_one_of(spec.type, "xX") ? 16
                                                : 10;
  const std::string text = int_text(number, base);
  const bool negative = text[0] == '-';
  return finish_number(spec, negative, base, text.substr(negative));
}

// A precision with no type is 'g', except that a whole number keeps its ".0".
std::string general_with_point(double size, int precision) {
  std::string text = fmt::format("{:.{}g}", size, std::max(precision, 1));
  if (text.find_first_of(".en") != std::string::npos) return text;
  if (std::ssize(text) < precision) return text + ".0";
  std::string digits = text.substr(1, text.find_last_not_of('0'));
  if (size == 0) digits.clear();
  return fmt::format("{}{}{}e+{:02}", text[0], digits.empty() ? "" : ".", digits, text.size() - 1);
}

std::string float_body(double size, const Spec& spec) {
  const int precision = spec.precision < 0 ? 6 : spec.precision;
  if (spec.type == '%') return fmt::format("{:.{}f}%", size * 100, precision);
  if (!spec.type)
    return spec.precision < 0 ? float_text(size) : general_with_point(size, precision);
  const char type = spec.type == 'n' ? 'g' : std::tolower(spec.type);
  const std::string pattern = fmt::format("{{:{}.{}{}}}", spec.alternate ? "#" : "",
                                          std::max<int>(precision, type == 'g'), type);
  return fmt::format(fmt::runtime(pattern), size);
}

}  // namespace

std::string format_value(Interpreter& in, const Value& value, const std::string& text) {
  if (auto* instance = value.as<Instance>())
    if (const MaybeValue result = instance->call_special(in, "__format__", {text}))
      return in.to_str(*result, "the result of __format__");
  if (text.empty()) return in.str(value);
  const Spec spec = parse_spec(in, text);
  if (is_big_int(value)) in.spend(bit_length(value) * (1 + bit_length(value) / 4096));
  if (value.is_int() && spec.precision < 0 && (!spec.type || is_one_of(spec.type, "bdnoxX")))
    return format_int(value, spec);
  if (value.is_int() && spec.type == 'c')
    return pad(spec, '>', "", in.str(in.call(in.builtin("chr"), {{value}})));
  if (is_number(value) && (is_one_of(spec.type, "eEfFgGn%") || (!spec.type && !value.is_int()))) {
    const double number = in.to_float(value);
    return finish_number(spec, std::signbit(number) && !std::isnan(number), 10,
                         float_body(std::abs(number), spec));
  }
  if (is_number(value) || (spec.type && spec.type != 's'))
    in.raise("ValueError", fmt::format("invalid format specifier '{}' for object of type '{}'",
                                       text, value.type_name()));
  const Str whole(in.str(value));
  const size_t end = spec.precision < 0 ? whole.text().size() : whole.offset_of(spec.precision);
  return pad(spec, '<', "", whole.text().substr(0, end));
}

}  // namespace tirc::eval
