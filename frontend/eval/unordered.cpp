#include "frontend/eval/unordered.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/eval/frame.h"
#include "frontend/eval/generator.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/runtime_text.h"

namespace tirc::eval {
namespace {

constexpr const char* kMessage =
    "this depends on the order of a set, which Python does not fix; write `sorted(...)` around the "
    "set, or use a tuple";

class UnorderedIterator final : public Object {
 public:
  explicit UnorderedIterator(std::function<Values(Interpreter&)> compute)
      : compute_(std::move(compute)) {}

  Values take(Interpreter& in) {
    in.journal().will_change(*this);
    return compute_ ? std::exchange(compute_, nullptr)(in) : Values();
  }

  std::string type_name() const override { return "iterator"; }
  bool is_iterator() const override { return true; }
  std::optional<bool> contains(Interpreter& in, const Value& needle) override {
    return in.contains(Value::tuple(take(in)), needle);
  }
  // As in `next(n for n in names if n.startswith("q"))`, which has one answer if one name fits.
  MaybeValue next(Interpreter& in) override {
    const Values rest = take(in);
    if (rest.size() > 1) refuse_unknown_order(in);
    return rest.empty() ? std::nullopt : MaybeValue(rest[0]);
  }

 private:
  std::function<Values(Interpreter&)> compute_;
};

class UnorderedSequence final : public Object {
 public:
  UnorderedSequence(std::string type, Values items)
      : type_(std::move(type)), items_(std::move(items)) {}

  std::string type_name() const override { return type_; }
  const Value* underlying() const override { return sorted_ ? &*sorted_ : nullptr; }
  MaybeValue when_used(Interpreter&) override { return sorted_; }
  bool is_sorted() const { return sorted_.has_value(); }

  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (sorted_) return in.find_attribute(*sorted_, name);
    if (!in.find_attribute(known_order(), name) || name == "__class__") return {};
    if (name == "count") return in.attribute(known_order(), name);
    if (name != "sort") refuse_unknown_order(in);
    return native("sort(**options)", [this, list = self()](Interpreter& in, const Bound& args) {
      in.journal().will_change(*this);
      sorted_ = in.call(in.builtin("sorted"), {{list}, args.arguments().keywords});
      return Value();
    });
  }

  std::optional<int64_t> length(Interpreter& in) override { return in.length(known_order()); }
  std::optional<bool> contains(Interpreter& in, const Value& needle) override {
    return in.contains(known_order(), needle);
  }
  MaybeValue iterate(Interpreter& in) override {
    return sorted_ ? in.iterate(*sorted_) : unordered_iterator(items_);
  }
  std::string repr(Interpreter& in) override {
    if (!sorted_) note_unknown_shown();
    return in.repr(known_order());
  }

  MaybeValue item(Interpreter& in, const Value&) override { refuse_unknown_order(in); }
  bool set_item(Interpreter& in, const Value&, const Value&) override { refuse_unknown_order(in); }
  MaybeValue binary(Interpreter& in, ast::BinaryOp, const Value&, bool) override {
    refuse_unknown_order(in);
  }
  MaybeValue compare(Interpreter& in, ast::CompareOp, const Value& other) override {
    if (other.as_sequence() || is_unordered(other)) refuse_unknown_order(in);
    return {};
  }
  bool equals(Interpreter& in, const Value& other) override {
    return compare(in, ast::CompareOp::Eq, other).has_value();
  }
  size_t hash(Interpreter& in) override { refuse_unknown_order(in); }

 private:
  Value known_order() const {
    return sorted_.value_or(type_ == "list" ? Value::list(items_) : Value::tuple(items_));
  }

  std::string type_;
  Values items_;
  MaybeValue sorted_;
};

// Equal for two values that a program cannot tell apart, but for the order of a dict's keys. What
// was made from the epoch `start` on has no identity to compare.
std::string fingerprint(Interpreter& in, const Value& value, uint64_t start, bool opens = false,
                        int depth = 0) {
  constexpr int kDeepest = 16;
  const Object* object = value.object();
  if (object && (object->doubt || depth == kDeepest)) return "?";
  if (!object || value.as_str() || value.is_int()) return in.repr(value);
  if (object->birth < start && !opens) return fmt::format("{}", fmt::ptr(object));
  const auto part = [&](const Value& item) {
    return fingerprint(in, item, start, false, depth + 1);
  };
  std::vector<std::string> parts;
  if (const auto* table = value.as<Table>())
    for (const auto& [key, item] : table->entries()) parts.push_back(part(key) + ":" + part(item));
  if (const auto* instance = value.as<Instance>())
    for (const auto& [name, item] : instance->fields.all())
      parts.push_back(name + "=" + part(item));
  if (const auto* function = value.as<Function>()) {
    for (const MaybeValue& given : function->defaults)
      parts.push_back(part(given.value_or(Value())));
    if (const auto& scope = function->closure(); scope && scope->birth >= start)
      for (const auto& [name, item] : scope->variables.all())
        if (!item.as<Function>()) parts.push_back(name + "=" + part(item));
  }
  std::ranges::sort(parts);
  if (const Values* items = value.as_sequence())
    for (const Value& item : *items) parts.push_back(part(item));
  return fmt::format("{}({})", value.type_name(), fmt::join(parts, ","));
}

// One run of a loop over all of its items.
class Pass {
 public:
  Pass(Frame& frame, const ast::For& loop, const Values& items, const Names& top_level_names)
      : span_(frame.interpreter()) {
    Interpreter& in = frame.interpreter();
    const uint64_t start = current_epoch();
    // The journal does not see what a top-level statement binds.
    for (const std::string& name : top_level_names) in.journal().will_change(frame.module(), name);
    for (const Value& item : items) {
      frame.assign(*loop.target, item);
      flow = frame.execute(loop.body);
      if (flow == Flow::Yield) refuse_unknown_order(in);
      if (flow == Flow::Break || flow == Flow::Return) break;
      flow = Flow::Next;
    }
    if (flow == Flow::Return) result = fingerprint(in, frame.result, start);
    for (const Edit& edit : span_.edits()) {
      const Slot& slot = edit.slot;
      const bool is_whole = slot.kind == Slot::Kind::Contents;
      if (is_whole && !slot.holder.as<List>() && !slot.holder.as<Table>()) refuse_unknown_order(in);
      const MaybeValue& left = is_whole ? MaybeValue(slot.holder) : edit.after;
      changes[{slot.holder.object(), in.repr(slot.key)}] = {
          slot, left ? fingerprint(in, *left, start, is_whole) : ""};
    }
  }

  void undo() { span_.undo(); }

  Flow flow = Flow::Next;
  std::string result;
  std::map<std::pair<const Object*, std::string>, std::pair<Slot, std::string>> changes;

 private:
  Journal::Span span_;
};

}  // namespace

void refuse_unknown_order(Interpreter& in) { in.fail(kMessage); }

Value unordered_iterator(Values items) {
  return unordered_iterator([items = std::move(items)](Interpreter&) { return items; });
}

Value unordered_iterator(std::function<Values(Interpreter&)> compute) {
  return make<UnorderedIterator>(std::move(compute));
}

bool is_unordered(const Value& value) {
  const auto* sequence = value.as<UnorderedSequence>();
  return sequence ? !sequence->is_sorted() : value.as<UnorderedIterator>() != nullptr;
}

Items items_in_any_order(Interpreter& in, const Value& iterable) {
  if (iterable.as<Range>()) return {in.to_values(iterable)};
  const Value iterator = in.iterate(iterable);
  auto* unordered = iterator.as<UnorderedIterator>();
  if (!unordered) return {in.to_values(iterator)};
  Values items = unordered->take(in);
  in.spend(items.size());
  const bool has_order = items.size() > 1;
  return {std::move(items), has_order};
}

Value make_sequence(const std::string& type, Items items) {
  if (items.is_unordered && items.values.size() > 1)
    return make<UnorderedSequence>(type, std::move(items.values));
  return (type == "list" ? Value::list : Value::tuple)(std::move(items.values));
}

Flow loop_in_any_order(Frame& frame, const ast::Stmt& loop, const Values& items) {
  Interpreter& in = frame.interpreter();
  // What a kernel's body has emitted cannot be undone.
  if (RulesInForce::is_any()) refuse_unknown_order(in);
  const ast::For& node = *loop.as<ast::For>();
  const Names names = frame.is_top_level() ? find_name_uses(loop).bound : Names();
  std::optional<Pass> pass(std::in_place, frame, node, Values(items.rbegin(), items.rend()), names);
  const auto backwards = std::pair(pass->flow, pass->result);
  auto differences = pass->changes;
  pass->undo();
  pass.emplace(frame, node, items, names);
  const Flow flow = pass->flow;
  if (backwards != std::pair(flow, pass->result)) refuse_unknown_order(in);
  for (const auto& [place, change] : pass->changes) {
    const auto& [slot, state] = change;
    if (auto* table = slot.holder.as<Table>(); table && slot.kind == Slot::Kind::Contents)
      table->has_unknown_order = true;
    const auto [other, is_new] = differences.emplace(place, change);
    if (!is_new && other->second.second == state) differences.erase(other);
  }
  pass.reset();
  const CompileError error(in.locate(node.iterable->location), kMessage);
  for (const auto& [place, change] : differences) change.first.doubt(in, error.diagnostic);
  if (flow == Flow::Next) return frame.execute(node.else_body);
  return flow == Flow::Break ? Flow::Next : flow;
}

}  // namespace tirc::eval
