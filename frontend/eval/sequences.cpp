// Tuples, lists, ranges, slices and native iterators.
#include <algorithm>

#include "frontend/eval/class.h"
#include "frontend/eval/hashes.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/listing.h"
#include "frontend/eval/numbers.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

using Wide = __int128;

class Iterator final : public Object {
 public:
  explicit Iterator(std::function<MaybeValue(Interpreter&)> next) : next_(std::move(next)) {}
  std::string type_name() const override { return "iterator"; }
  bool is_iterator() const override { return true; }
  MaybeValue next(Interpreter& in) override { return next_(in); }

 private:
  std::function<MaybeValue(Interpreter&)> next_;
};

// Saturates: a longer range can still be iterated until the steps run out.
int64_t count_steps(Wide start, Wide stop, Wide step) {
  const Wide count =
      step > 0 ? (stop - start + step - 1) / step : (start - stop - step - 1) / -step;
  return std::clamp<Wide>(count, 0, INT64_MAX);
}

int64_t saturated(Interpreter& in, const Value& value, std::string_view what) {
  if (is_big_int(value)) return number_order(value, 0).value() * INT64_MAX;
  return in.to_int(value, what);
}

// `__index__` may resize the list, so it runs before the size is read.
Value without_instances(Interpreter& in, const Value& index) {
  const auto number = [&](const Value& part) {
    return part.as<Instance>() ? Value(in.to_int(part, "an index")) : part;
  };
  const Slice* slice = index.as<Slice>();
  if (!slice) return number(index);
  return make<Slice>(number(slice->start), number(slice->stop), number(slice->step));
}

// The value of a run-time index on the present path, or one just outside `size` items.
int64_t bisect(Interpreter& in, const Value& index, int64_t size) {
  const auto is_below = [&](int64_t bound) {
    return in.truth(in.compare(ast::CompareOp::Lt, index, bound));
  };
  in.binary(ast::BinaryOp::BitOr, index, 0);  // Refuses what is no integer.
  int64_t low = -size - 1;
  for (int64_t high = size; low < high;) {
    const int64_t middle = low + (high - low + 1) / 2;
    if (is_below(middle))
      high = middle - 1;
    else
      low = middle;
  }
  return low;
}

void reserve(Interpreter& in, int64_t items) {
  in.check_size(items);
  in.spend(items);
}

}  // namespace

bool holds_runtime_value(const Value& value) {
  const auto* tuple = dynamic_cast<Tuple*>(value.object());
  return tuple ? std::ranges::any_of(tuple->items, holds_runtime_value) : is_runtime_value(value);
}

int64_t checked_position(Interpreter& in, const Value& index, int64_t size, std::string_view what) {
  std::optional<int64_t> position = index.as_int();
  if (!position) position = saturated(in, index, fmt::format("a {} index", what));
  if (*position < -size || *position >= size)
    in.raise("IndexError", fmt::format("{} index out of range", what));
  return *position < 0 ? *position + size : *position;
}

Value make_iterator(std::function<MaybeValue(Interpreter&)> next) {
  return make<Iterator>(std::move(next));
}

Value iterator_over(Values items) {
  return make_iterator([items = std::move(items), i = size_t{0}](Interpreter&) mutable {
    return i < items.size() ? MaybeValue(items[i++]) : std::nullopt;
  });
}

bool Sequence::is_tuple() const { return dynamic_cast<const Tuple*>(this); }

const Sequence* Sequence::same_kind(const Value& other) const {
  const Sequence* sequence = other.as<Sequence>();
  return sequence && sequence->is_tuple() == is_tuple() ? sequence : nullptr;
}

Value Sequence::with_items(Values other_items) const {
  return is_tuple() ? Value::tuple(std::move(other_items)) : Value::list(std::move(other_items));
}

MaybeValue Sequence::item(Interpreter& in, const Value& written) {
  const Value index = without_instances(in, written);
  const Slice* slice = index.as<Slice>();
  if (eval::is_runtime_value(index) && in.is_on_a_path())
    return items.at(
        checked_position(in, bisect(in, index, items.size()), items.size(), type_name()));
  if (!slice) return items.at(checked_position(in, index, items.size(), type_name()));
  const Slice::Positions picked = slice->within(in, items.size());
  in.spend(picked.count);
  Values part;
  for (int64_t i = 0; i < picked.count; ++i)
    part.push_back(items.at(picked.start + i * picked.step));
  return with_items(std::move(part));
}

std::optional<int64_t> Sequence::length(Interpreter&) { return items.size(); }

MaybeValue Sequence::binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) {
  Values result;
  const auto append = [&](const Values& more) {
    result.insert(result.end(), more.begin(), more.end());
  };
  if (const Sequence* sequence = same_kind(other); sequence && op == ast::BinaryOp::Add) {
    reserve(in, items.size() + sequence->items.size());
    append(reflected ? sequence->items : items);
    append(reflected ? items : sequence->items);
  } else if (op == ast::BinaryOp::Mul && other.is_int()) {
    const int64_t count = items.empty() ? 0 : std::max<int64_t>(saturated(in, other, ""), 0);
    in.check_size(count);
    reserve(in, count * items.size());
    for (int64_t i = 0; i < count; ++i) append(items);
  } else {
    return {};
  }
  return with_items(std::move(result));
}

MaybeValue Sequence::compare(Interpreter& in, ast::CompareOp op, const Value& other) {
  const Sequence* sequence = same_kind(other);
  if (!sequence || op == ast::CompareOp::Eq || op == ast::CompareOp::Ne) return {};
  for (size_t i = 0; i < items.size() && i < sequence->items.size(); ++i) {
    const Value left = items[i];
    const Value right = sequence->items[i];
    if (!in.equals(left, right)) return in.compare(op, left, right);
  }
  return order_satisfies(op, int(items.size()) - int(sequence->items.size()));
}

bool Sequence::equals(Interpreter& in, const Value& other) {
  const Sequence* sequence = same_kind(other);
  if (!sequence) return false;
  // Comparing items may run Python code, which may resize either list.
  for (size_t i = 0; items.size() == sequence->items.size(); ++i) {
    if (i >= items.size()) return true;
    if (!in.equals(Value(items[i]), Value(sequence->items[i]))) break;
  }
  return false;
}

MaybeValue Sequence::iterate(Interpreter&) {
  return make_iterator([this, owner = self(), i = size_t{0}](Interpreter&) mutable {
    return i < items.size() ? MaybeValue(items[i++]) : std::nullopt;
  });
}

std::string Sequence::repr(Interpreter& in) {
  const std::string text = listing(in, *this, items, [&](const Value& x) { return in.repr(x); });
  if (!is_tuple()) return "[" + text + "]";
  return "(" + text + (items.size() == 1 ? ",)" : ")");
}

size_t Tuple::hash(Interpreter& in) { return tuple_hash(in, items); }

bool List::set_item(Interpreter& in, const Value& written, const Value& value) {
  const Value index = without_instances(in, written);
  in.track(*this);
  in.journal().will_change(*this);
  const Slice* slice = index.as<Slice>();
  if (!slice) {
    items.at(checked_position(in, index, items.size(), "list")) = value;
    return true;
  }
  const Values added = in.to_values(value);
  const Slice::Positions picked = slice->within(in, items.size());
  if (picked.step == 1) {
    in.check_size(items.size() - picked.count + added.size());
    in.spend((items.size() - picked.start) / 8);
    const auto start = items.begin() + picked.start;
    items.insert(items.erase(start, start + picked.count), added.begin(), added.end());
    return true;
  }
  if (added.size() != picked.count)
    in.raise("ValueError", fmt::format("cannot assign {} items to an extended slice of {}",
                                       added.size(), picked.count));
  for (int64_t i = 0; i < picked.count; ++i) items.at(picked.start + i * picked.step) = added[i];
  return true;
}

bool List::delete_item(Interpreter& in, const Value& written) {
  const Value index = without_instances(in, written);
  in.journal().will_change(*this);
  const Slice* slice = index.as<Slice>();
  Slice::Positions picked{.step = 1, .count = 1};
  if (slice)
    picked = slice->within(in, items.size());
  else
    picked.start = checked_position(in, index, items.size(), "list");
  if (picked.count == 0) return true;
  const int64_t first = std::min(picked.start, picked.start + (picked.count - 1) * picked.step);
  const int64_t stride = std::abs(picked.step);
  in.spend((items.size() - first) / 8);
  size_t kept = first;
  for (size_t i = first; i < items.size(); ++i)
    if ((i - first) % stride != 0 || (i - first) / stride >= picked.count) items[kept++] = items[i];
  items.resize(kept);
  return true;
}

MaybeValue List::in_place(Interpreter& in, ast::BinaryOp op, const Value& other) {
  in.journal().will_change(*this);
  if (op == ast::BinaryOp::Add) {
    in.track(*this);
    const Values added = in.to_values(other);
    in.check_size(items.size() + added.size());
    items.insert(items.end(), added.begin(), added.end());
    return self();
  }
  const MaybeValue result = binary(in, op, other, false);
  if (!result) return {};
  items = *result->as_sequence();
  return self();
}

size_t List::hash(Interpreter& in) { in.raise("TypeError", "unhashable type: 'list'"); }

MaybeValue Range::attribute(Interpreter&, const std::string& name) {
  if (name == "start") return start;
  if (name == "stop") return stop;
  if (name == "step") return step;
  return {};
}

MaybeValue Range::item(Interpreter& in, const Value& index) {
  const auto fitted = [](Wide number) {
    return int64_t(std::clamp<Wide>(number, INT64_MIN, INT64_MAX));
  };
  const auto at = [&](int64_t position) { return fitted(start + Wide{position} * step); };
  const Slice* slice = index.as<Slice>();
  if (!slice) return at(checked_position(in, index, length(in).value(), "range"));
  const Slice::Positions picked = slice->within(in, length(in).value());
  return make<Range>(at(picked.start), at(picked.stop), fitted(Wide{step} * picked.step));
}

std::optional<int64_t> Range::length(Interpreter&) { return count_steps(start, stop, step); }

std::optional<bool> Range::contains(Interpreter& in, const Value& needle) {
  const auto number = needle.as_int();
  if (!number) return {};
  const Wide distance = Wide{*number} - start;
  return distance % step == 0 && distance / step >= 0 && distance / step < length(in).value();
}

bool Range::equals(Interpreter& in, const Value& other) {
  Range* range = other.as<Range>();
  const int64_t count = length(in).value();
  return range && range->length(in) == count && (count < 1 || range->start == start) &&
         (count < 2 || range->step == step);
}

size_t Range::hash(Interpreter& in) { return length(in).value(); }

MaybeValue Range::iterate(Interpreter& in) {
  return make_iterator(
      [next = Wide{start}, step = step, left = length(in).value()](Interpreter&) mutable {
        if (left == 0) return MaybeValue();
        --left;
        return MaybeValue(int64_t(std::exchange(next, next + step)));
      });
}

std::string Range::repr(Interpreter&) {
  if (step == 1) return fmt::format("range({}, {})", start, stop);
  return fmt::format("range({}, {}, {})", start, stop, step);
}

Slice::Positions Slice::within(Interpreter& in, int64_t size) const {
  const int64_t stride =
      step.is_none() ? 1 : std::max(saturated(in, step, "a slice's step"), -INT64_MAX);
  if (stride == 0) in.raise("ValueError", "slice step cannot be zero");
  const int64_t low = stride > 0 ? 0 : -1;
  const int64_t high = size + low;
  const auto bound = [&](const Value& value, int64_t otherwise) {
    if (value.is_none()) return otherwise;
    const int64_t position = saturated(in, value, "a slice's bound");
    return std::clamp(position < 0 ? position + size : position, low, high);
  };
  const int64_t first = bound(start, stride > 0 ? low : high);
  const int64_t end = bound(stop, stride > 0 ? high : low);
  return {first, end, stride, count_steps(first, end, stride)};
}

MaybeValue Slice::attribute(Interpreter&, const std::string& name) {
  if (name == "start") return start;
  if (name == "stop") return stop;
  if (name == "step") return step;
  return {};
}

bool Slice::equals(Interpreter& in, const Value& other) {
  const Slice* slice = other.as<Slice>();
  return slice && in.equals(start, slice->start) && in.equals(stop, slice->stop) &&
         in.equals(step, slice->step);
}

std::string Slice::repr(Interpreter& in) {
  return fmt::format("slice({}, {}, {})", in.repr(start), in.repr(stop), in.repr(step));
}

std::string Singleton::repr(Interpreter&) { return name_; }

}  // namespace tirc::eval
