// docs/ir.md describes the text. Broken IR prints too, with None for whatever is missing.
#include "ir/printer.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <unordered_map>

#include "ir/signature.h"
#include "ir/text/fields.h"
#include "ir/text/keywords.h"
#include "ir/text/operators.h"

namespace tirc::ir {
namespace {

using text::kCallee;
using text::Precedence;
using Strings = std::vector<std::string>;

std::string join(const Strings& items) {
  std::string joined;
  for (const std::string& item : items) joined += joined.empty() ? item : ", " + item;
  return joined;
}

std::string call_text(std::string_view callee, const Strings& args) {
  return fmt::format("{}({})", callee, join(args));
}

std::string quoted(std::string_view value) {
  std::string literal = "\"";
  for (const char c : value) {
    if (c == '"' || c == '\\') literal += '\\';
    if (c == '\n')
      literal += "\\n";
    else if (static_cast<unsigned char>(c) < ' ')
      literal += fmt::format("\\x{:02x}", static_cast<int>(c));
    else
      literal += c;
  }
  return literal + '"';
}

// The nearest thing to `name` that reads back as a name.
std::string identifier(std::string name) {
  for (char& c : name)
    if ((c & 0x80) == 0 && !std::isalnum(c)) c = '_';
  if (name.empty() || (name[0] >= '0' && name[0] <= '9')) name.insert(0, "_");
  const auto& keywords = text::kPythonKeywords;
  const bool is_keyword = std::find(keywords, std::end(keywords), name) != std::end(keywords);
  return is_keyword || parse_type(name) ? name + "_" : name;
}

std::string integer_text(Type type, int64_t value) {
  if (type == kBool && (value == 0 || value == 1)) return value ? "True" : "False";
  const std::string digits =
      type == kUInt64 ? std::to_string(static_cast<uint64_t>(value)) : std::to_string(value);
  return type == kInt32 ? digits : call_text(type.name(), {digits});
}

std::string float_text(Type type, double value) {
  std::string digits = fmt::format("{}", value);
  if (!std::isfinite(value)) return call_text(type.name(), {quoted(digits)});
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return type == kFloat32 ? digits : call_text(type.name(), {digits});
}

// Null where the expression is not written with an operator.
const text::Operator* operator_of(const Expr& expr) {
  const auto* call = expr.as<Call>();
  if (!call || implied_type(call->op, call->args) != expr.type()) return nullptr;
  for (const text::Operator& each : text::kOperators) {
    if (each.op != call->op || each.operands() != call->args.size()) continue;
    // `-1` is a constant.
    const bool negates_number = each.op == Op::Neg && call->args[0].kind() <= ExprKind::FloatImm;
    return negates_number ? nullptr : &each;
  }
  return nullptr;
}

Precedence tighter(Precedence precedence) {
  return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

// Writes the values within one function, giving each variable and storage its own name.
class ValuePrinter {
 public:
  std::string show(bool value) { return value ? "True" : "False"; }
  std::string show(int value) { return std::to_string(value); }
  std::string show(int64_t value) { return std::to_string(value); }
  std::string show(const std::string& value) { return quoted(value); }
  std::string show(Type type) { return type.name(); }
  std::string show(Op op) { return quoted(info(op).name); }

  template <class Enum>
    requires std::is_enum_v<Enum>
  std::string show(Enum value) {
    return quoted(text::names_of(value).at(static_cast<size_t>(value)));
  }

  template <class Item>
  std::string show(const std::vector<Item>& items) {
    return "[" + join(show_each(items)) + "]";
  }

  template <class Item>
  std::string show(const std::optional<Item>& item) {
    return item ? show(*item) : "None";
  }

  std::string show(const Digit& digit) {
    if (digit == Digit{digit.extent}) return show(digit.extent);
    return fmt::format("({}, {}, {})", digit.extent, digit.dim, digit.stride);
  }

  std::string show(const Swizzle& swizzle) {
    return fmt::format("({}, {}, {})", swizzle.bits, swizzle.base, swizzle.shift);
  }

  std::string show(const Layout& layout) { return call_of(layout); }

  std::string show(const Storage& storage) {
    return storage ? unique_name(storage->id, storage->name) : "None";
  }

  std::string show(const View& view) {
    std::string name = show(view.storage);
    if (!view.storage || equal(view, whole(view.storage))) return name;
    return call_text(kCallee<View>, arguments(view, {name}, whole(view.storage)));
  }

  std::string show(const Region& region) {
    const Region all = whole_region(region.view);
    std::string view = show(region.view);
    if (equal(region.origin, all.origin) && equal(region.extents, all.extents)) return view;
    Strings slices;
    for (size_t dim = 0; dim < std::max(region.origin.size(), region.extents.size()); ++dim) {
      const auto item = [&](const Exprs& list) { return dim < list.size() ? list[dim] : Expr(); };
      slices.push_back(show(item(region.origin)));
      slices.back() += ":+" + operand(item(region.extents), Precedence::Prefix);
    }
    return subscript(view, slices);
  }

  std::string show(const Expr& expr) {
    if (!expr) return "None";
    switch (expr.kind()) {
      case ExprKind::IntImm:
        return integer_text(expr.type(), expr.as<IntImm>()->value);
      case ExprKind::FloatImm:
        return float_text(expr.type(), expr.as<FloatImm>()->value);
      case ExprKind::StringImm: {
        const std::string literal = quoted(expr.as<StringImm>()->value);
        return expr.type() == kVoid ? literal : call_text(show(expr.type()), {literal});
      }
      case ExprKind::TypeLiteral:
        return show(expr.type());
      case ExprKind::Variable:
        return unique_name(Var(expr).id(), Var(expr).name());
      case ExprKind::Load: {
        const Load& load = *expr.as<Load>();
        if (expr.type() == load.view.type) return element(load);
        return call_text(kCallee<Load>, {show(expr.type()), element(load)});
      }
      case ExprKind::Address:
        return call_text(kCallee<Address>, {element(*expr.as<Address>())});
      case ExprKind::Call:
        break;
    }
    const text::Operator* infix = operator_of(expr);
    return infix ? operation(*infix, expr.as<Call>()->args) : plain_call(expr);
  }

  template <class Item>
  Strings show_each(const std::vector<Item>& items) {
    Strings shown;
    for (const Item& item : items) shown.push_back(show(item));
    return shown;
  }

  template <class Access>
  std::string element(const Access& access) {
    const std::string view = show(access.view);
    return subscript(view, show_each(access.indices));
  }

  // `leading`, then the fields of `node` but for the keywords that are as in `defaults`.
  template <class Node>
  Strings arguments(Node node, Strings leading = {}, Node defaults = {}) {
    Fields given{*this}, usual{*this};
    text::describe(node, given);
    text::describe(defaults, usual);
    leading.insert(leading.end(), given.positional.begin(), given.positional.end());
    for (size_t index = 0; index < given.keywords.size(); ++index)
      if (given.keywords[index] != usual.keywords[index]) leading.push_back(given.keywords[index]);
    return leading;
  }

  template <class Node>
  std::string call_of(const Node& node) {
    return call_text(kCallee<Node>, arguments(node));
  }

 private:
  struct Fields {
    ValuePrinter& printer;
    Strings positional;
    Strings keywords;

    void operator()(const auto& value) { positional.push_back(printer.show(value)); }
    void operator()(const char* name, const auto& value) {
      keywords.push_back(name + ("=" + printer.show(value)));
    }
  };

  static std::string subscript(const std::string& view, const Strings& indices) {
    return fmt::format("{}[{}]", view, indices.empty() ? "()" : join(indices));
  }

  std::string operand(const Expr& expr, Precedence loosest) {
    const text::Operator* infix = operator_of(expr);
    return infix && infix->precedence < loosest ? "(" + show(expr) + ")" : show(expr);
  }

  std::string operation(const text::Operator& infix, const Exprs& args) {
    const Precedence own = infix.precedence;
    if (args.size() == 1)
      return fmt::format("{}{}{}", infix.spelling, own == Precedence::Not ? " " : "",
                         operand(args[0], own));
    const std::string left = operand(args[0], own == Precedence::Comparison ? tighter(own) : own);
    return fmt::format("{} {} {}", left, infix.spelling, operand(args[1], tighter(own)));
  }

  std::string plain_call(const Expr& expr) {
    const Call& call = *expr.as<Call>();
    Strings args = show_each(call.args);
    if (info(call.op).result() == 'a')
      args.insert(args.begin(), show(expr.type()));
    else if (implied_type(call.op, call.args) != expr.type())
      args.push_back("type=" + show(expr.type()));
    return call_text(info(call.op).name, args);
  }

  const std::string& unique_name(uint64_t id, const std::string& wanted) {
    std::string& name = names_[id];
    if (!name.empty()) return name;
    const std::string base = identifier(wanted);
    for (name = base; !last_suffix_.emplace(name, 0).second;)
      name = fmt::format("{}_{}", base, ++last_suffix_[base]);
    return name;
  }

  std::unordered_map<uint64_t, std::string> names_;
  std::unordered_map<std::string, int> last_suffix_;  // Of every name given out.
};

class StatementPrinter : private ValuePrinter {
 public:
  template <class Node>
  std::string function(const Node& node) && {
    // Parameters get the first pick of names.
    Strings names;
    for (const Parameter& each : node.parameters)
      names.push_back(each.tensor ? show(each.tensor) : show(each.scalar));
    const std::string name = identifier(node.name);
    line("@" + call_text(kCallee<Node>, arguments(node, {}, Node{name})));
    std::string heading = fmt::format("def {}(", name);
    for (size_t index = 0; index < names.size(); ++index)
      heading += fmt::format("\n    {}: {},", names[index],
                             annotation(node.parameters[index], names[index]));
    block(heading + (names.empty() ? ")" : "\n)"), node.body);
    return std::move(text_);
  }

  std::string body(const Stmt& stmt) && {
    print_body(stmt);
    return std::move(text_);
  }

 private:
  Strings storage_arguments(const Storage& storage) {
    return storage ? arguments(*storage, {}, StorageFields{.id = 0}) : Strings{"None"};
  }

  std::string type_of(const Var& var) { return var ? show(var.type()) : "None"; }

  std::string annotation(const Parameter& parameter, const std::string& name) {
    const Strings leading =
        parameter.tensor ? storage_arguments(parameter.tensor) : Strings{type_of(parameter.scalar)};
    return call_text(parameter.tensor ? text::kTensorParameter : text::kScalarParameter,
                     arguments(parameter, leading, Parameter{name}));
  }

  void line(const std::string& content) { text_ += std::string(4 * depth_, ' ') + content + '\n'; }

  void block(const std::string& heading, const Stmt& body) {
    line(heading + ":");
    ++depth_;
    print_body(body);
    --depth_;
  }

  void print_body(const Stmt& body) {
    if (is_empty(body)) return line("pass");
    for (const Stmt& stmt : statements(body)) print(stmt);
  }

  // The parts are listed in braces, which fixes the order in which they claim names.
  static std::string concatenate(std::initializer_list<std::string> parts) {
    std::string whole;
    for (const std::string& part : parts) whole += part;
    return whole;
  }

  void print(const Stmt& stmt) {
    if (!stmt) return line("None");
    visit_fields<Seq, Let, Allocate, Store, Evaluate, Assert, If, For, While, Parallel, Copy, Gemm,
                 Reduce, Scan, ThreadSet, Kernel, MakeTensorMap, Launch, Block, AllReduce>(stmt);
  }

  template <class... Nodes>
  void visit_fields(const Stmt& stmt) {
    const bool printed = ((stmt.as<Nodes>() && (print(*stmt.as<Nodes>()), true)) || ...);
    TIRC_CHECK(printed, "the printer does not know this kind of statement");
  }

  void print(const Seq& node) { print_body(seq(node.stmts)); }

  void print(const Let& node) {
    line(concatenate({show(node.var), ": ", type_of(node.var), " = ", show(node.value)}));
  }

  void print(const Allocate& node) {
    line(concatenate(
        {show(node.storage), " = ",
         call_text(kCallee<Allocate>, arguments(node, storage_arguments(node.storage)))}));
  }

  void print(const MakeTensorMap& node) {
    line(concatenate({show(node.var), " = ", call_of(node)}));
  }

  void print(const Store& node) { line(concatenate({element(node), " = ", show(node.value)})); }
  void print(const Evaluate& node) { line(show(node.value)); }

  void print(const Assert& node) {
    line(fmt::format("assert {}, {}", show(node.condition), show(node.message)));
  }

  void print(const If& node, const std::string& keyword = "if ") {
    block(keyword + show(node.condition), node.then_body);
    if (const auto* chained = node.else_body.as<If>())
      print(*chained, "elif ");
    else if (node.else_body)
      block("else", node.else_body);
  }

  void print(const While& node) { block("while " + show(node.condition), node.body); }

  void print(const For& node) {
    block(concatenate({"for ", show(node.var), " in ", call_of(node)}), node.body);
  }

  void print(const Parallel& node) {
    const std::string vars = node.vars.empty() ? "()" : join(show_each(node.vars));
    block(fmt::format("for {} in {}", vars, call_of(node)), node.body);
  }

  // The statements that are just their fields, as a call or as a `with` block.
  template <class Node>
  void print(const Node& node) {
    if constexpr (requires { node.body; })
      block("with " + call_of(node), node.body);
    else
      line(call_of(node));
  }

  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string to_string(const Module& module) {
  std::string printed = StatementPrinter().function(module.host);
  for (const DeviceFunction& kernel : module.kernels)
    printed += "\n" + StatementPrinter().function(kernel);
  return printed;
}

std::string to_string(const Stmt& stmt) { return StatementPrinter().body(stmt); }
std::string to_string(const Expr& expr) { return ValuePrinter().show(expr); }
std::string to_string(const Layout& layout) { return ValuePrinter().show(layout); }

}  // namespace tirc::ir
