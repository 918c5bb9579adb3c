// Expressions.
#include <algorithm>
#include <cctype>

#include "frontend/eval/format.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/frame_builtins.h"
#include "frontend/eval/function.h"
#include "frontend/eval/generator.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/runtime_text.h"
#include "frontend/eval/sets.h"
#include "frontend/eval/unknown_effects.h"
#include "frontend/eval/unordered.h"

namespace tirc::eval {
namespace {

template <typename Compute>
class Later final : public Rules::Lazy {
 public:
  explicit Later(Compute compute) : compute_(std::move(compute)) {}
  Value operator()() const override { return compute_(); }

 private:
  Compute compute_;
};

// CPython keeps one copy of each small integer, and of each literal that looks like a name.
bool may_be_copies(const Value& left, const Value& right) {
  if (!left.is(right) || (left.object() && left.object() == right.object())) return false;
  if (const auto number = left.as_int()) return *number < -5 || *number > 256;
  const auto* text = left.as<Str>();
  if (!text) return left.as_float().has_value();
  const auto is_in_name = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '_';
  };
  return !text->is_literal || !right.as<Str>()->is_literal ||
         !std::ranges::all_of(text->text(), is_in_name);
}

// Steps through the `for` and `if` clauses of a comprehension.
class Clauses {
 public:
  Clauses(Frame frame, const ast::Comprehension& node, Value first_iterator)
      : frame_(std::move(frame)), node_(&node), iterators_{std::move(first_iterator)} {}

  Frame& frame() { return frame_; }

  // Calls `action` for each element, and tells whether their order is unknown.
  template <typename Action>
  bool for_each(Action action) {
    Interpreter& in = frame_.interpreter();
    std::optional<Journal::Span> span;
    span_ = &span;
    iterators_[0] = opened(iterators_[0]);
    while (advance()) action();
    span_ = nullptr;
    if (!span) return false;
    for (const Edit& edit : span->edits())
      if (edit.slot.kind != Slot::Kind::Contents || !edit.slot.holder.object()->is_iterator())
        refuse_unknown_order(in);
    return true;
  }

  // Binds the variables for the next element; false at the end.
  bool advance() {
    Interpreter& in = frame_.interpreter();
    while (!iterators_.empty()) {
      const size_t level = iterators_.size() - 1;
      const MaybeValue item = in.next(Value(iterators_.back()));
      iterators_.resize(level + item.has_value());
      if (!item || !accepts(node_->clauses[level], *item)) continue;
      if (level + 1 == node_->clauses.size()) return true;
      iterators_.resize(level + 1);
      iterators_.push_back(
          opened(in.iterate(evaluate_iterable(frame_, *node_->clauses[level + 1].iterable))));
    }
    return false;
  }

 private:
  // From an unordered iterator on, the elements must change nothing.
  Value opened(const Value& iterator) {
    if (!span_ || !is_unordered(iterator)) return iterator;
    Items items = items_in_any_order(frame_.interpreter(), iterator);
    if (items.is_unordered && !*span_) span_->emplace(frame_.interpreter());
    return iterator_over(std::move(items.values));
  }

  bool accepts(const ast::ForClause& clause, const Value& item) {
    frame_.assign(*clause.target, item, true);
    for (const ast::ExprPtr& condition : clause.conditions)
      if (!frame_.interpreter().truth(frame_.evaluate(*condition))) return false;
    return true;
  }

  Frame frame_;
  const ast::Comprehension* node_;
  Values iterators_;
  std::optional<Journal::Span>* span_ = nullptr;  // During for_each().
};

}  // namespace

class Evaluator {
 public:
  Evaluator(Frame& frame, const ast::Expr& expr) : frame_(frame), in_(frame.in_), expr_(expr) {}

  static Values items(Frame& frame, const ast::Exprs& exprs) {
    Values values;
    values.reserve(exprs.size());
    for (const ast::ExprPtr& expr : exprs) {
      const auto* starred = expr->as<ast::Starred>();
      Value value = frame.evaluate(starred ? *starred->value : *expr);
      if (!starred) {
        values.push_back(std::move(value));
        continue;
      }
      const Values more = frame.in_.to_values(value);
      frame.in_.check_size(values.size() + more.size());
      values.insert(values.end(), more.begin(), more.end());
    }
    return values;
  }

  Value operator()(const ast::NoneLiteral&) { return {}; }
  Value operator()(const ast::EllipsisLiteral&) { return in_.ellipsis(); }
  Value operator()(const ast::BoolLiteral& node) { return node.value; }
  Value operator()(const ast::Name& node) { return frame_.read(node.id); }
  Value operator()(const ast::Tuple& node) { return Value::tuple(items(frame_, node.items)); }
  Value operator()(const ast::List& node) { return Value::list(items(frame_, node.items)); }
  Value operator()(const ast::Logical& node) { return logical(node, 0); }
  Value operator()(const ast::Compare& node) { return chain(node, 0, value(node.operands[0])); }
  Value operator()(const ast::Starred&) { in_.fail("a starred expression cannot stand here"); }
  Value operator()(const ast::Await&) { in_.fail("'await' is not supported"); }

  Value operator()(const ast::Yield&) {
    in_.fail("'yield' is supported only as a statement, or as the whole right side of '='");
  }

  Value operator()(const ast::IntLiteral& node) {
    return node.value ? Value::from_unsigned(*node.value)
                      : parse_digits(in_, node.digits, node.base).value();
  }

  Value operator()(const ast::FloatLiteral& node) {
    if (node.is_imaginary) return make<Opaque>("complex", in_.location());
    return node.value;
  }

  Value operator()(const ast::StringLiteral& node) {
    if (node.is_bytes) return make<Opaque>("bytes", in_.location());
    in_.spend(node.value.size() / kBytesPerStep);
    if (node.value.find("\\N{") == std::string::npos) {
      auto text = make<Str>(node.value);
      text->is_literal = true;
      return text;
    }
    // There is no table of the characters' names.
    return make_text([&] {
      note_unknown_shown();
      return node.value;
    });
  }

  Value operator()(const ast::FString& node) {
    Values parts;
    for (const ast::ExprPtr& each : node.parts)
      if (parts.emplace_back(value(each)).as<Opaque>()) return parts.back();
    return make_text([&] {
      std::string text;
      for (const Value& part : parts) {
        text += in_.str(part);
        in_.check_size(text.size());
      }
      return text;
    });
  }

  Value operator()(const ast::FormattedValue& node) {
    Value shown = value(node.value);
    if (shown.as<Opaque>()) return shown;
    return make_text([&] {
      if (node.conversion) shown = node.conversion == 's' ? in_.str(shown) : in_.repr(shown);
      return format_value(in_, shown, node.format_spec ? in_.to_str(value(node.format_spec)) : "");
    });
  }

  Value operator()(const ast::Attribute& node) {
    return in_.attribute(value(node.value), node.name);
  }

  Value operator()(const ast::Subscript& node) {
    const Value object = value(node.value);
    const Value index = value(node.index);
    if (!object.as<Sequence>() && !object.as<Instance>() && !object.as<Dict>())
      return in_.item(object, index);
    return in_.on_each_path([&] { return in_.item(object, index); });
  }

  Value operator()(const ast::Slice& node) {
    const auto part = [&](const ast::ExprPtr& expr) { return expr ? value(expr) : Value(); };
    const Value lower = part(node.lower);
    const Value upper = part(node.upper);
    return make<Slice>(lower, upper, part(node.step));
  }

  Value operator()(const ast::Call& node) {
    const Value callee = value(node.callee);
    const auto* name = node.callee->as<ast::Name>();
    if (name && name->id == "super" && node.args.empty()) return implicit_super();
    if (name && name->id == "vars" && node.args.empty() && callee.is(in_.builtin("vars")))
      return call_with_frame(frame_, *make<Opaque>("locals", in_.location()), {}).value();
    const Arguments arguments = frame_.evaluate_arguments(node.args, node.keywords);
    if (callee.as<Opaque>())
      if (MaybeValue result = call_with_frame(frame_, *callee.as<Opaque>(), arguments))
        return *result;
    // The user may say what a function of theirs gives, if that is unknown here.
    const auto given = [&]() -> MaybeValue {
      if (!name || !callee.as<Function>() || !in_.replace_unknown) return {};
      MaybeValue stated = in_.replace_unknown(name->id);
      const bool is_function = stated && stated->object() && stated->object()->is_callable();
      return is_function ? in_.call(*stated, arguments) : stated;
    };
    const auto call = [&] { return in_.call(callee, arguments); };
    try {
      Value result = frame_.rules_ ? in_.on_each_path(call) : call();
      return result.as<Opaque>() ? given().value_or(result) : result;
    } catch (const UnknownValueError&) {
      if (MaybeValue result = given()) return *result;
      throw;
    }
  }

  Value operator()(const ast::Unary& node) {
    const Value operand = value(node.operand);
    if (node.op == ast::UnaryOp::Not && frame_.rules_)
      if (MaybeValue result = frame_.rules_->logical_not(frame_, operand)) return *result;
    if (node.op == ast::UnaryOp::Not && is_runtime_value(operand))
      return in_.on_each_path([&] { return in_.unary(node.op, operand); });
    return in_.unary(node.op, operand);
  }

  Value operator()(const ast::Binary& node) {
    const Value left = value(node.left);
    return in_.binary(node.op, left, value(node.right));
  }

  Value operator()(const ast::Conditional& node) {
    Value condition = value(node.condition);
    if (frame_.rules_)
      if (MaybeValue result = frame_.rules_->conditional(frame_, node, condition)) return *result;
    if (!frame_.rules_ && condition.as<Opaque>()) {
      for (const ast::ExprPtr* arm : {&node.if_true, &node.if_false})
        doubt_effects_of_skipping(frame_, **arm, condition);
      return condition;
    }
    const auto choose = [&] { return value(in_.truth(condition) ? node.if_true : node.if_false); };
    return is_runtime_value(condition) ? in_.on_each_path(choose) : choose();
  }

  Value operator()(const ast::NamedExpr& node) {
    frame_.bind(node.name, value(node.value));
    return frame_.read(node.name);
  }

  Value operator()(const ast::Lambda&) {
    return frame_.with_defaults(make<Function>(expr_, frame_.module_, frame_.capture()));
  }

  Value operator()(const ast::Set& node) { return evaluate_set_display(frame_, node, false); }

  Value operator()(const ast::Dict& node) {
    auto dict = make<Dict>();
    for (const ast::DictItem& item : node.items) {
      if (item.key) {
        const Value key = value(item.key);
        dict->set(in_, key, value(item.value));
      } else {
        dict->update(in_, value(item.value));
      }
    }
    return dict;
  }

  Value operator()(const ast::Comprehension& node) {
    Value source = evaluate_iterable(frame_, *node.clauses[0].iterable);
    if (source.as<Opaque>()) {
      doubt_effects_of_skipping(frame_, expr_, source);
      return source;
    }
    auto scope = make<Scope>(Scope::Kind::Comprehension, frame_.capture());
    const Value iterator = in_.iterate(source);
    Clauses clauses(Frame(in_, frame_.module_, scope, frame_.rules_), node, iterator);
    if (node.kind == ast::ComprehensionKind::Set) return fill_set(node, clauses);
    if (node.kind == ast::ComprehensionKind::Dict) return fill_dict(node, clauses);
    if (node.kind == ast::ComprehensionKind::List)
      return make_sequence("list", all_elements(node, clauses));
    // A generator that outlives the body which made it goes on as plain Python.
    const auto resumed = [rules =
                              RulesInForce::watch(frame_.rules_)](Clauses& clauses) -> Clauses& {
      if (rules.expired()) clauses.frame().rules_ = nullptr;
      return clauses;
    };
    if (is_unordered(iterator))
      return unordered_iterator(
          [clauses, &node, resumed, &place = expr_.location](Interpreter& in) mutable {
            const Interpreter::Activation activation(in, "<generator>", clauses.frame().module());
            const Interpreter::At at(in, place);
            return all_elements(node, resumed(clauses)).values;
          });
    const Value elements =
        make_iterator([clauses, &node, resumed](Interpreter&) mutable -> MaybeValue {
          if (!resumed(clauses).advance()) return {};
          return clauses.frame().evaluate(*node.element);
        });
    auto generator = make_lazy_iterator(
        {iterator}, [elements, &module = frame_.module_, &place = expr_.location](Interpreter& in) {
          const Interpreter::Activation activation(in, "<generator>", module);
          const Interpreter::At at(in, place);
          return in.next(elements);
        });
    generator->frame.emplace(clauses.frame());
    generator->expr = &expr_;
    return generator;
  }

 private:
  Value value(const ast::ExprPtr& expr) { return frame_.evaluate(*expr); }

  static Items all_elements(const ast::Comprehension& node, Clauses& clauses) {
    Items items;
    items.is_unordered = clauses.for_each([&] {
      clauses.frame().interpreter().check_size(items.values.size() + 1);
      items.values.push_back(clauses.frame().evaluate(*node.element));
    });
    return items;
  }

  Value fill_set(const ast::Comprehension& node, Clauses& clauses) {
    const Items items = all_elements(node, clauses);
    auto set = make<Set>();
    set->has_unknown_order = items.is_unordered;
    for (const Value& item : items.values) set->add(in_, item);
    return set;
  }

  Value fill_dict(const ast::Comprehension& node, Clauses& clauses) {
    Items pairs;
    pairs.is_unordered = clauses.for_each([&] {
      in_.check_size(pairs.values.size() + 1);
      const Value key = clauses.frame().evaluate(*node.element);
      pairs.values.push_back(Value::tuple({key, clauses.frame().evaluate(*node.value)}));
    });
    auto dict = make<Dict>();
    dict->update(in_, make_sequence("list", std::move(pairs)));
    return dict;
  }

  Value join(ast::LogicalOp op, const Value& left, const Rules::Lazy& right) {
    in_.check_stack();
    if (frame_.rules_)
      if (MaybeValue result = frame_.rules_->logical(frame_, op, left, right)) return *result;
    if (!frame_.rules_ && left.as<Opaque>()) return left;
    const auto choose = [&] {
      return in_.truth(left) == (op == ast::LogicalOp::And) ? right() : left;
    };
    return is_runtime_value(left) ? in_.on_each_path(choose) : choose();
  }

  Value logical(const ast::Logical& node, size_t first) {
    Value left = value(node.operands[first]);
    if (first + 1 == node.operands.size()) return left;
    if (!frame_.rules_ && left.as<Opaque>())
      for (size_t i = first + 1; i < node.operands.size(); ++i)
        doubt_effects_of_skipping(frame_, *node.operands[i], left);
    return join(node.op, left, Later([&] { return logical(node, first + 1); }));
  }

  Value chain(const ast::Compare& node, size_t link, const Value& left) {
    const Value right = value(node.operands[link + 1]);
    const bool asks_identity =
        node.ops[link] == ast::CompareOp::Is || node.ops[link] == ast::CompareOp::IsNot;
    if (asks_identity && frame_.module_.is_users && may_be_copies(left, right))
      in_.fail("Python does not say whether two equal numbers or strings are one object; use `==`");
    const auto compare = [&] { return in_.compare(node.ops[link], left, right); };
    Value holds = left.object() || right.object() ? in_.on_each_path(compare) : compare();
    if (link + 1 == node.ops.size()) return holds;
    return join(ast::LogicalOp::And, holds, Later([&] { return chain(node, link + 1, right); }));
  }

  Value implicit_super() {
    const MaybeValue type = frame_.find("__class__");
    if (!type || frame_.locals().empty()) in_.raise("RuntimeError", "super() is outside a method");
    return make_super(in_, *type, frame_.locals().front().second);
  }

  Frame& frame_;
  Interpreter& in_;
  const ast::Expr& expr_;
};

Value Frame::evaluate(const ast::Expr& expr) {
  const Interpreter::At at(in_, expr.location);
  in_.spend(1);
  in_.check_stack();
  Value value = std::visit(Evaluator(*this, expr), expr.node);
  Object* object = value.object();
  if (!object) return value;
  if (object->doubt) in_.refuse_doubted(*object);
  MaybeValue other = object->when_used(in_);
  return other ? std::move(*other) : std::move(value);
}

Arguments Frame::evaluate_arguments(const ast::Exprs& positional,
                                    const std::vector<ast::Keyword>& keywords) {
  Arguments arguments{Evaluator::items(*this, positional)};
  for (const ast::Keyword& keyword : keywords) {
    const Value value = evaluate(*keyword.value);
    if (!keyword.name.empty()) {
      arguments.keywords.emplace_back(keyword.name, value);
      continue;
    }
    const auto mapping = make<Dict>();
    mapping->update(in_, value);
    for (const auto& [key, item] : mapping->entries())
      arguments.keywords.emplace_back(in_.to_str(key, "a keyword"), item);
  }
  return arguments;
}

}  // namespace tirc::eval
