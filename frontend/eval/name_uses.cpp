#include "frontend/eval/name_uses.h"

#include <algorithm>
#include <utility>

namespace tirc::eval {
namespace {

constexpr std::string_view kChangingMethods[] = {"add",
                                                 "append",
                                                 "clear",
                                                 "difference_update",
                                                 "discard",
                                                 "extend",
                                                 "insert",
                                                 "pop",
                                                 "remove",
                                                 "popitem",
                                                 "setdefault",
                                                 "reverse",
                                                 "sort",
                                                 "update",
                                                 "intersection_update",
                                                 "symmetric_difference_update",
                                                 "move_to_end",
                                                 "subtract",
                                                 "__setitem__",
                                                 "__delitem__"};
constexpr std::string_view kChangingFunctions[] = {
    "setattr", "delattr", "next",        "shuffle",      "heapify", "heappush",
    "heappop", "insort",  "insort_left", "insort_right", "setitem", "delitem"};

bool is_dotted_name(const ast::Expr& expr) {
  const auto* attribute = expr.as<ast::Attribute>();
  return attribute ? is_dotted_name(*attribute->value) : expr.as<ast::Name>() != nullptr;
}

class Collector {
 public:
  NameUses uses;

  template <typename... Kinds>
  void visit(const ast::Node<Kinds...>& node) {
    std::visit([this](const auto& kind) { this->on(kind); }, node.node);
  }
  template <typename Node>
  void visit(const std::unique_ptr<Node>& node) {
    if (node) visit(*node);
  }
  template <typename Node>
  void visit(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) visit(node);
  }

 private:
  void visit(const ast::Keyword& node) { visit(node.value); }
  void visit(const ast::Parameter& node) { visit(node.default_value); }
  void visit(const ast::DictItem& node) { all(node.key, node.value); }
  void visit(const ast::ForClause& node) { all(node.iterable, node.conditions); }
  void visit(const ast::Case& node) { all(node.pattern, node.guard, node.body); }
  void visit(const ast::WithItem& node) {
    visit(node.context);
    if (node.target) store(*node.target);
  }
  void visit(const ast::Handler& node) {
    bind(node.name);
    all(node.type, node.body);
  }
  template <typename... Parts>
  void all(const Parts&... parts) {
    (visit(parts), ...);
  }

  void bind(const std::string& name) {
    if (!name.empty() && !class_name_) uses.bound.insert(name);
  }

  void store(const ast::Expr& target) {
    const auto* tuple = target.as<ast::Tuple>();
    const auto* list = target.as<ast::List>();
    const std::string* root = root_name(target);
    if (target.as<ast::Name>()) {
      bind(*root);
    } else if (tuple || list) {
      for (const auto& item : tuple ? tuple->items : list->items) store(*item);
    } else if (const auto* starred = target.as<ast::Starred>()) {
      store(*starred->value);
    } else {
      if (root) uses.changes.push_back({*root, nullptr, &target, true});
      visit(target);
    }
  }

  void note_call(const ast::Expr& callee, const ast::Call* call, bool is_for_effect) {
    const auto* method = callee.as<ast::Attribute>();
    const std::string* root = root_name(callee);
    if (!root) return;
    if (method &&
        std::count(std::begin(kChangingMethods), std::end(kChangingMethods), method->name)) {
      uses.changes.push_back({*root, nullptr, method->value.get()});
      return;
    }
    if (!is_dotted_name(callee)) return;
    uses.calls.push_back({&callee, call, is_for_effect});
    if (method) uses.changes.push_back({*root, &callee, method->value.get()});
    if (!call) return;
    const bool is_known = changes_first_argument(method ? method->name : *root);
    const auto pass = [&](const ast::Expr& argument, bool is_certain) {
      if (const std::string* name = root_name(argument))
        uses.changes.push_back({*name, is_certain ? nullptr : &callee, &argument});
    };
    for (const auto& argument : call->args) pass(*argument, is_known && argument == call->args[0]);
    for (const auto& keyword : call->keywords) pass(*keyword.value, false);
  }

  void visit_for_effect(const ast::Expr& expr) {
    const auto* call = expr.as<ast::Call>();
    if (!call) return visit(expr);
    note_call(*call->callee, call, true);
    all(call->callee, call->args, call->keywords);
  }

  void decorate(const ast::Exprs& decorators) {
    for (const auto& decorator : decorators) {
      if (!decorator->as<ast::Call>()) note_call(*decorator, nullptr, true);
      visit_for_effect(*decorator);
    }
  }

  void bind_import(const std::string& name) {
    bind(name);
    uses.imported.insert(name);
  }

  // Literals, `pass`, `break` and `continue`.
  template <typename Leaf>
  void on(const Leaf&) {}

  void on(const ast::Name& node) { uses.read.insert(node.id); }
  void on(const ast::FString& node) { visit(node.parts); }
  void on(const ast::FormattedValue& node) { all(node.value, node.format_spec); }
  void on(const ast::Attribute& node) { visit(node.value); }
  void on(const ast::Subscript& node) { all(node.value, node.index); }
  void on(const ast::Slice& node) { all(node.lower, node.upper, node.step); }
  void on(const ast::Starred& node) { visit(node.value); }
  void on(const ast::Unary& node) { visit(node.operand); }
  void on(const ast::Binary& node) { all(node.left, node.right); }
  void on(const ast::Logical& node) { visit(node.operands); }
  void on(const ast::Compare& node) { visit(node.operands); }
  void on(const ast::Conditional& node) { all(node.condition, node.if_true, node.if_false); }
  void on(const ast::Lambda& node) { all(node.parameters, node.body); }
  void on(const ast::Tuple& node) { visit(node.items); }
  void on(const ast::List& node) { visit(node.items); }
  void on(const ast::Set& node) {
    uses.set_displays.push_back(&node);
    visit(node.items);
  }
  void on(const ast::Dict& node) { visit(node.items); }
  void on(const ast::Comprehension& node) { all(node.element, node.value, node.clauses); }
  void on(const ast::Await& node) { visit(node.value); }
  void on(const ast::Yield& node) { visit(node.value); }
  void on(const ast::Call& node) {
    note_call(*node.callee, &node, false);
    all(node.callee, node.args, node.keywords);
  }
  void on(const ast::NamedExpr& node) {
    bind(node.name);
    visit(node.value);
  }

  void on(const ast::ValuePattern& node) { visit(node.value); }
  void on(const ast::StarPattern& node) { bind(node.name); }
  void on(const ast::SequencePattern& node) { visit(node.items); }
  void on(const ast::ClassPattern& node) { all(node.type, node.positional, node.keyword_patterns); }
  void on(const ast::OrPattern& node) { visit(node.alternatives); }
  void on(const ast::CapturePattern& node) {
    bind(node.name);
    visit(node.pattern);
  }
  void on(const ast::MappingPattern& node) {
    bind(node.rest);
    all(node.keys, node.values);
  }

  void on(const ast::ExprStmt& node) { visit_for_effect(*node.value); }
  void on(const ast::TypeAlias& node) { bind(node.name); }
  void on(const ast::Return& node) { visit(node.value); }
  void on(const ast::Raise& node) { all(node.exception, node.cause); }
  void on(const ast::Assert& node) { all(node.condition, node.message); }
  void on(const ast::If& node) { all(node.condition, node.body, node.else_body); }
  void on(const ast::While& node) { all(node.condition, node.body, node.else_body); }
  void on(const ast::With& node) { all(node.items, node.body); }
  void on(const ast::Try& node) {
    all(node.body, node.handlers, node.else_body, node.finally_body);
  }
  void on(const ast::Match& node) { all(node.subject, node.cases); }
  void on(const ast::Global& node) { uses.globals.insert(node.names.begin(), node.names.end()); }
  void on(const ast::Nonlocal& node) {
    uses.nonlocals.insert(node.names.begin(), node.names.end());
  }
  void on(const ast::Assign& node) {
    for (const auto& target : node.targets) store(*target);
    visit(node.value);
  }
  void on(const ast::AugAssign& node) {
    store(*node.target);
    if (const auto* name = node.target->as<ast::Name>()) {
      uses.changes.push_back({name->id, nullptr, node.target.get()});
      on(*name);
    }
    visit(node.value);
  }
  void on(const ast::AnnAssign& node) {
    if (node.value) store(*node.target);
    all(node.annotation, node.value);
  }
  void on(const ast::Delete& node) {
    for (const auto& target : node.targets) store(*target);
  }
  void on(const ast::For& node) {
    store(*node.target);
    all(node.iterable, node.body, node.else_body);
  }
  void on(const ast::Import& node) {
    for (const auto& each : node.names)
      bind_import(each.alias.empty() ? each.name.substr(0, each.name.find('.')) : each.alias);
  }
  void on(const ast::ImportFrom& node) {
    for (const auto& each : node.names) {
      if (each.name == "*")
        uses.has_star_import = true;
      else
        bind_import(each.alias.empty() ? each.name : each.alias);
    }
  }
  void on(const ast::FunctionDef& node) {
    bind(node.name);
    uses.definitions.emplace_back(class_name_ ? *class_name_ : node.name, &node);
    decorate(node.decorators);
    visit(node.parameters);
    // A decorator may trace the function on the spot.
    if (node.decorators.empty()) return;
    for (const auto& parameter : node.parameters) visit(parameter.annotation);
  }
  void on(const ast::ClassDef& node) {
    bind(node.name);
    decorate(node.decorators);
    all(node.bases, node.keywords);
    const std::string* outer = std::exchange(class_name_, class_name_ ? class_name_ : &node.name);
    visit(node.body);
    class_name_ = outer;
  }

  const std::string* class_name_ = nullptr;  // Of the outermost class body that is being read.
};

template <class Node>
NameUses collect(const Node& node) {
  Collector collector;
  collector.visit(node);
  return std::move(collector.uses);
}

}  // namespace

NameUses find_name_uses(const ast::Body& body) { return collect(body); }

NameUses find_name_uses(const ast::Stmt& statement) { return collect(statement); }

NameUses find_name_uses(const ast::Expr& expr) { return collect(expr); }

NameUses find_name_uses(const ast::Pattern& pattern) { return collect(pattern); }

const ast::Expr* owner_of(const ast::Expr& expr) {
  if (const auto* attribute = expr.as<ast::Attribute>()) return attribute->value.get();
  if (const auto* subscript = expr.as<ast::Subscript>()) return subscript->value.get();
  // `table.setdefault(key, [])` and `table.get(key)` give a part of the table.
  const auto* call = expr.as<ast::Call>();
  const auto* method = call ? call->callee->as<ast::Attribute>() : nullptr;
  const bool gives_part = method && (method->name == "setdefault" || method->name == "get");
  return gives_part ? method->value.get() : nullptr;
}

const std::string* root_name(const ast::Expr& expr) {
  if (const auto* name = expr.as<ast::Name>()) return &name->id;
  return owner_of(expr) ? root_name(*owner_of(expr)) : nullptr;
}

std::span<const std::string_view> changing_methods() { return kChangingMethods; }

bool changes_first_argument(std::string_view function) {
  return std::count(std::begin(kChangingFunctions), std::end(kChangingFunctions), function) > 0;
}

}  // namespace tirc::eval
