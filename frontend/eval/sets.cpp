#include "frontend/eval/sets.h"

#include <algorithm>

#include "frontend/eval/frame.h"
#include "frontend/eval/hashes.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/listing.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/runtime_text.h"
#include "frontend/eval/unordered.h"

namespace tirc::eval {

using ast::BinaryOp;
using ast::CompareOp;

namespace {

// CPython's short cuts are for a dict, and not for an instance of its subclass.
Dict* exact_dict(const Value& value) { return dynamic_cast<Dict*>(value.object()); }

bool is_set_operator(BinaryOp op) {
  return op == BinaryOp::BitAnd || op == BinaryOp::BitOr || op == BinaryOp::BitXor ||
         op == BinaryOp::Sub;
}

// Whether CPython's compiler folds `expr` to numbers.
bool is_constant(const ast::Expr& expr) {
  if (const auto* unary = expr.as<ast::Unary>()) return is_constant(*unary->operand);
  if (const auto* binary = expr.as<ast::Binary>())
    return is_constant(*binary->left) && is_constant(*binary->right);
  if (const auto* tuple = expr.as<ast::Tuple>())
    return std::ranges::all_of(tuple->items, [](const auto& item) { return is_constant(*item); });
  return expr.as<ast::IntLiteral>() || expr.as<ast::FloatLiteral>() || expr.as<ast::BoolLiteral>();
}

// A constant is built from the items as written, and once more from that set.
Value constant_set(Frame& frame, const ast::Set& node) {
  Interpreter& in = frame.interpreter();
  if (!std::ranges::all_of(node.items, [](const auto& item) { return is_constant(*item); }))
    return {};
  Values items;
  for (const ast::ExprPtr& item : node.items) items.push_back(frame.evaluate(*item));
  const Value first = make_set(in, Value::tuple(std::move(items)), true);
  return make_set(in, Value::tuple(first.as<Set>()->items()), true);
}

// The equal constants of a module become one, whichever its compiler meets first.
bool has_twin_in_other_order(Frame& frame, const ast::Body& body, const Value& constant) {
  Interpreter& in = frame.interpreter();
  const NameUses& uses = in.name_uses(body);
  const auto order = [](const Value& set) { return Value::tuple(set.as<Set>()->items()); };
  for (const ast::Set* display : uses.set_displays) {
    if (display->items.size() < constant.as<Set>()->size()) continue;
    const Value other = constant_set(frame, *display);
    if (in.equals(other, constant) && !in.equals(order(other), order(constant))) return true;
  }
  return std::ranges::any_of(uses.definitions, [&](const auto& definition) {
    return has_twin_in_other_order(frame, definition.second->body, constant);
  });
}

}  // namespace

void Set::add(Interpreter& in, const Value& item) {
  const size_t before = size();
  set(in, item);
  is_observed_ &= size() == before;
  if (size() == before || has_unknown_order) return;
  has_unknown_order = !has_fixed_hash(in, item);
  if (!has_unknown_order) order_.add(item, in.hash(item));
}

bool Set::discard(Interpreter& in, const Value& item) {
  if (!erase(in, item)) return false;
  if (!has_unknown_order) order_.remove(in, item, in.hash(item));
  return true;
}

Value Set::pop(Interpreter& in) {
  if (size() == 0) in.raise("KeyError", "pop from an empty set");
  if (has_unknown_order && size() > 1) refuse_unknown_order(in);
  Value item = has_unknown_order ? items()[0] : order_.next_to_pop();
  discard(in, item);
  return item;
}

void Set::clear(Interpreter& in) {
  in.journal().will_change(*this);
  assign(in, {});
}

void Set::assign(Interpreter& in, const std::vector<std::pair<Value, Value>>& entries) {
  Table::assign(in, entries);
  order_.clear();
  is_observed_ = false;
  has_unknown_order = !entries.empty();
}

Values Set::items() const {
  if (!has_unknown_order) return order_.items();
  Values keys;
  for (const auto& entry : entries()) keys.push_back(entry.first);
  return keys;
}

Values Set::take(Interpreter& in, const Value& iterable) {
  Items taken = items_in_any_order(in, iterable.as<Set>() ? iterable.plain() : iterable);
  has_unknown_order |=
      taken.is_unordered || (iterable.as<Set>() && iterable.as<Set>()->is_observed_);
  return std::move(taken.values);
}

void Set::update(Interpreter& in, const Value& other) {
  const Set* source = other.as<Set>();
  if (source == this) return;
  const Values added = take(in, other);
  if (added.empty()) return;
  if (source || exact_dict(other)) order_.reserve(added.size());
  const bool is_copied = source && !source->has_unknown_order && !has_unknown_order &&
                         order_.start_from(source->order_);
  for (const Value& item : added) is_copied ? set(in, item) : add(in, item);
}

void Set::remove_all(Interpreter& in, const Value& other) {
  if (other.as<Set>() == this) return clear(in);
  for (const Value& item : items_in_any_order(in, other).values) discard(in, item);
  order_.tidy();
}

void Set::toggle_all(Interpreter& in, const Value& other) {
  if (other.as<Set>() == this) return clear(in);
  for (const Value& item :
       take(in, other.as<Set>() || exact_dict(other) ? other : Value(made_of(in, other))))
    if (!discard(in, item)) add(in, item);
}

void Set::keep_common(Interpreter& in, const Value& other) {
  const std::shared_ptr<Set> common = intersection(in, other);
  in.journal().will_change(*this);
  Table::assign(in, common->entries());
  has_unknown_order = common->has_unknown_order;
  is_observed_ = false;
  order_ = common->order_;
}

std::shared_ptr<Set> Set::made_of(Interpreter& in, const Value& iterable) const {
  auto result = make<Set>(frozen_);
  result->update(in, iterable);
  return result;
}

std::shared_ptr<Set> Set::intersection(Interpreter& in, const Value& other) {
  Set* other_set = other.as<Set>();
  if (other_set == this) return made_of(in, other);
  const bool is_smaller = other_set && other_set->size() > size();
  auto result = make<Set>(frozen_);
  for (const Value& item : result->take(in, is_smaller ? self() : other))
    if ((is_smaller ? other_set : this)->find(in, item)) result->add(in, item);
  return result;
}

std::shared_ptr<Set> Set::difference(Interpreter& in, const Value& other) {
  const Table* table = other.as<Set>();
  if (!table) table = exact_dict(other);
  if (!table || size() / 4 > table->size()) {
    auto result = made_of(in, self());
    result->remove_all(in, other);
    return result;
  }
  auto result = make<Set>(frozen_);
  for (const Value& item : result->take(in, self()))
    if (!table->find(in, item)) result->add(in, item);
  return result;
}

Value Set::combined(Interpreter& in, BinaryOp op, const Value& other) {
  if (op == BinaryOp::BitAnd) return intersection(in, other);
  if (op == BinaryOp::Sub) return difference(in, other);
  const auto result = made_of(in, op == BinaryOp::BitOr ? self() : other);
  if (op == BinaryOp::BitXor)
    result->toggle_all(in, self());
  else if (other.as<Set>() != this)
    result->update(in, other);
  return result;
}

MaybeValue Set::binary(Interpreter& in, BinaryOp op, const Value& other, bool reflected) {
  if (!other.as<Set>() || !is_set_operator(op)) return {};
  return reflected ? other.as<Set>()->combined(in, op, self()) : combined(in, op, other);
}

MaybeValue Set::in_place(Interpreter& in, BinaryOp op, const Value& other) {
  if (frozen_ || !other.as<Set>() || !is_set_operator(op)) return {};
  if (op == BinaryOp::BitAnd) keep_common(in, other);
  if (op == BinaryOp::BitOr) update(in, other);
  if (op == BinaryOp::BitXor) toggle_all(in, other);
  if (op == BinaryOp::Sub) remove_all(in, other);
  return self();
}

bool Set::is_within(Interpreter& in, const Set& other) const {
  for (const auto& entry : entries())
    if (!other.find(in, entry.first)) return false;
  return true;
}

MaybeValue Set::compare(Interpreter& in, CompareOp op, const Value& other) {
  const Set* set = other.as<Set>();
  if (!set || op == CompareOp::Eq || op == CompareOp::Ne) return {};
  if ((op == CompareOp::Lt || op == CompareOp::Gt) && set->size() == size()) return false;
  const bool is_less = op == CompareOp::Lt || op == CompareOp::Le;
  return is_less ? is_within(in, *set) : set->is_within(in, *this);
}

bool Set::equals(Interpreter& in, const Value& other) {
  const Set* set = other.as<Set>();
  return set && set->size() == size() && is_within(in, *set);
}

size_t Set::hash(Interpreter& in) {
  return frozen_ ? frozenset_hash(in, items()) : Table::hash(in);
}

MaybeValue Set::iterate(Interpreter& in) {
  in.spend(size());
  const bool is_known = !has_unknown_order || is_observed_ || size() < 2;
  return is_known ? iterator_over(items()) : unordered_iterator(items());
}

std::string Set::repr(Interpreter& in) {
  if (size() == 0) return type_name() + "()";
  if (has_unknown_order && size() > 1) note_unknown_shown();
  const auto describe = [&](const Value& key) { return in.repr(key); };
  const std::string text = "{" + listing(in, *this, items(), describe) + "}";
  return frozen_ ? "frozenset(" + text + ")" : text;
}

void Set::drop_references() {
  Table::drop_references();
  order_.clear();
}

Value evaluate_set_display(Frame& frame, const ast::Set& node, bool is_iterated) {
  Interpreter& in = frame.interpreter();
  Value constant = is_iterated || node.items.size() > 2 ? constant_set(frame, node) : Value();
  if (auto* set = constant.as<Set>()) {
    const ast::Module* tree = frame.module().tree();
    if (tree && has_twin_in_other_order(frame, tree->body, constant)) set->has_unknown_order = true;
    return is_iterated ? constant : make_set(in, constant, false);
  }
  auto set = make<Set>();
  for (const ast::ExprPtr& item : node.items) {
    if (const auto* starred = item->as<ast::Starred>())
      set->update(in, frame.evaluate(*starred->value));
    else
      set->add(in, frame.evaluate(*item));
  }
  return set;
}

Value evaluate_iterable(Frame& frame, const ast::Expr& expr) {
  const auto* display = expr.as<ast::Set>();
  return display ? evaluate_set_display(frame, *display, true) : frame.evaluate(expr);
}

Value make_set(Interpreter& in, const Value& items, bool frozen) {
  if (frozen && items.as<Set>() && items.type_name() == "frozenset") return items;
  auto set = make<Set>(frozen);
  set->update(in, items);
  return set;
}

void add_set_support(Module& module) {
  const auto receiver = [](Interpreter& in, const Bound& args) {
    if (!args[0].as<Set>()) in.wrong_type(args[0], "the method's object", "a set");
    return args[0].as<Set>();
  };
  const auto add_change = [&](const std::string& name, auto change) {
    module.def(name + "(set, other, /)", [=](Interpreter& in, const Bound& args) {
      (receiver(in, args)->*change)(in, args[1]);
      return Value();
    });
  };
  add_change("_set_update", &Set::update);
  add_change("_set_remove_all", &Set::remove_all);
  add_change("_set_toggle_all", &Set::toggle_all);
  add_change("_set_keep_common", &Set::keep_common);
  module.def("_observed_set(kind, items, /)", [](Interpreter& in, const Bound& args) {
    Value set = in.call(args[0], {{args[1]}});
    if (!set.as<Set>()) in.wrong_type(set, "what is made", "a set");
    set.as<Set>()->keep_observed_order();
    return set;
  });
  const auto add_operation = [&](const std::string& name, BinaryOp op) {
    module.def(name + "(set, other, /)", [=](Interpreter& in, const Bound& args) {
      return receiver(in, args)->combined(in, op, args[1]);
    });
  };
  add_operation("_set_intersection", BinaryOp::BitAnd);
  add_operation("_set_difference", BinaryOp::Sub);
  add_operation("_set_symmetric_difference", BinaryOp::BitXor);
}

}  // namespace tirc::eval
