// Dicts and sets.
#include <algorithm>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/listing.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/set_order.h"

namespace tirc::eval {

using ast::BinaryOp;
using ast::CompareOp;

namespace {

// A look-up finds the later of two run-time keys that turn out equal, but a count would see both.
void require_distinct_keys(Interpreter& in, const Table& table) {
  const auto entries = table.entries();
  for (size_t later = 0; later < entries.size(); ++later)
    for (size_t earlier = 0; earlier < later; ++earlier)
      if (in.equals(entries[earlier].first, entries[later].first))
        in.fail(fmt::format("the keys `{}` and `{}` may be equal at run time; use a list of pairs",
                            in.repr(entries[earlier].first), in.repr(entries[later].first)));
}

}  // namespace

// Comparing keys may run Python code that changes the table, so no iterator is held meanwhile.
std::optional<size_t> Table::locate(Interpreter& in, const Value& key, size_t hash,
                                    bool is_for_storing) const {
  std::vector<size_t> candidates;
  for (auto [each, end] = positions_.equal_range(hash); each != end; ++each)
    candidates.push_back(each->second);
  // What a run-time value equals does not show in its hash.
  if (!in.compares_identity && (has_runtime_keys_ || holds_runtime_value(key))) {
    for (const size_t slot : candidates)
      if (slots_[slot]->first.is(key)) return slot;
    candidates.clear();
    // Two run-time keys are kept apart, so the later one wins where they turn out equal.
    const bool is_new_key = is_for_storing && holds_runtime_value(key) && type_name() == "dict";
    for (size_t slot = slots_.size(); slot-- > 0;)
      if (slots_[slot] && !(is_new_key && holds_runtime_value(slots_[slot]->first)))
        candidates.push_back(slot);
  }
  for (const size_t slot : candidates)
    if (slots_[slot] && in.equals(Value(slots_[slot]->first), key) && slots_[slot]) return slot;
  return {};
}

MaybeValue Table::find(Interpreter& in, const Value& key) const {
  if (const auto slot = locate(in, key, in.hash(key))) return slots_[*slot]->second;
  Opaque::check_known(in, key);
  return {};
}

void Table::set(Interpreter& in, const Value& key, const Value& value) {
  in.track(*this);
  in.journal().will_change(*this);
  const size_t hash = in.hash(key);
  if (const auto slot = locate(in, key, hash, true)) {
    slots_[*slot]->second = value;
    return;
  }
  in.check_size(size() + 1);
  in.spend(2);
  positions_.emplace(hash, slots_.size());
  slots_.emplace_back(std::in_place, key, value);
  has_runtime_keys_ |= holds_runtime_value(key);
}

void Table::assign(Interpreter& in, const std::vector<std::pair<Value, Value>>& entries) {
  slots_.assign(entries.begin(), entries.end());
  positions_.clear();
  for (size_t slot = 0; slot < entries.size(); ++slot)
    positions_.emplace(in.hash(entries[slot].first), slot);
}

bool Table::erase(Interpreter& in, const Value& key) {
  in.journal().will_change(*this);
  const size_t hash = in.hash(key);
  const auto slot = locate(in, key, hash);
  if (!slot) return false;
  const auto [first, end] = positions_.equal_range(in.hash(slots_[*slot]->first));
  positions_.erase(
      std::find_if(first, end, [&](const auto& each) { return each.second == *slot; }));
  slots_[*slot].reset();
  return true;
}

std::vector<std::pair<Value, Value>> Table::entries() const {
  std::vector<std::pair<Value, Value>> result;
  for (const auto& slot : slots_)
    if (slot) result.push_back(*slot);
  return result;
}

std::optional<int64_t> Table::length(Interpreter& in) {
  if (has_runtime_keys_) require_distinct_keys(in, *this);
  return size();
}

std::optional<bool> Table::contains(Interpreter& in, const Value& needle) {
  return find(in, needle).has_value();
}

size_t Table::hash(Interpreter& in) {
  in.raise("TypeError", fmt::format("unhashable type: '{}'", type_name()));
}

MaybeValue Table::iterate(Interpreter& in) {
  if (has_runtime_keys_) require_distinct_keys(in, *this);
  return make_iterator(
      [this, owner = self(), count = size(), i = size_t{0}](Interpreter& in) mutable -> MaybeValue {
        if (size() != count)
          in.raise("RuntimeError", type_name() + " changed size during iteration");
        for (; i < slots_.size(); ++i) {
          if (slots_[i]) return slots_[i++]->first;
          in.spend(1);
        }
        return {};
      });
}

void Table::drop_references() {
  positions_.clear();
  slots_.clear();
}

void Dict::update(Interpreter& in, const Value& mapping_or_pairs) {
  Opaque::check_known(in, mapping_or_pairs);
  if (const Dict* other = mapping_or_pairs.as<Dict>()) {
    for (const auto& [key, value] : other->entries()) set(in, key, value);
  } else if (const MaybeValue keys = in.find_attribute(mapping_or_pairs, "keys")) {
    for (const Value& key : in.to_values(in.call(*keys)))
      set(in, key, in.item(mapping_or_pairs, key));
  } else {
    for (const Value& entry : in.to_values(mapping_or_pairs)) {
      const Values pair = in.to_values(entry);
      if (pair.size() != 2) in.raise("ValueError", "a dict is made from pairs");
      set(in, pair[0], pair[1]);
    }
  }
}

MaybeValue Dict::item(Interpreter& in, const Value& index) {
  if (MaybeValue found = find(in, index)) return found;
  in.raise(in.call(in.builtin("KeyError"), {{index}}));
}

bool Dict::set_item(Interpreter& in, const Value& index, const Value& value) {
  set(in, index, value);
  return true;
}

bool Dict::delete_item(Interpreter& in, const Value& index) {
  if (!erase(in, index)) in.raise(in.call(in.builtin("KeyError"), {{index}}));
  return true;
}

MaybeValue Dict::binary(Interpreter& in, BinaryOp op, const Value& other, bool reflected) {
  if (op != BinaryOp::BitOr || !other.as<Dict>()) return {};
  auto result = make<Dict>();
  result->update(in, reflected ? other : self());
  result->update(in, reflected ? self() : other);
  return result;
}

MaybeValue Dict::in_place(Interpreter& in, BinaryOp op, const Value& other) {
  if (op != BinaryOp::BitOr) return {};
  update(in, other);
  return self();
}

bool Dict::equals(Interpreter& in, const Value& other) {
  const Dict* dict = other.as<Dict>();
  if (!dict || dict->size() != size()) return false;
  for (const auto& [key, value] : entries()) {
    const MaybeValue theirs = dict->find(in, key);
    if (!theirs || !in.equals(value, *theirs)) return false;
  }
  return true;
}

std::string Dict::repr(Interpreter& in) {
  const auto describe = [&](const auto& entry) {
    return in.repr(entry.first) + ": " + in.repr(entry.second);
  };
  return "{" + listing(in, *this, entries(), describe) + "}";
}

MaybeValue Set::binary(Interpreter& in, BinaryOp op, const Value& other, bool reflected) {
  const Set* left = this;
  const Set* right = other.as<Set>();
  const bool keeps_common = op == BinaryOp::BitAnd || op == BinaryOp::BitOr;
  if (!right || (!keeps_common && op != BinaryOp::BitXor && op != BinaryOp::Sub)) return {};
  if (reflected) std::swap(left, right);
  auto result = make<Set>(left->frozen_);
  for (const auto& entry : left->entries())
    if (right->find(in, entry.first) ? keeps_common : op != BinaryOp::BitAnd)
      result->set(in, entry.first);
  if (op == BinaryOp::BitOr || op == BinaryOp::BitXor)
    for (const auto& entry : right->entries())
      if (!left->find(in, entry.first)) result->set(in, entry.first);
  return result;
}

MaybeValue Set::in_place(Interpreter& in, BinaryOp op, const Value& other) {
  MaybeValue result = binary(in, op, other, false);
  if (!result || frozen_) return result;
  for (const auto& entry : entries()) erase(in, entry.first);
  for (const auto& entry : result->as<Set>()->entries()) set(in, entry.first);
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
  if (!frozen_) return Table::hash(in);
  size_t result = 0;
  for (const auto& entry : entries()) result += in.hash(entry.first);
  return result;
}

MaybeValue Set::iterate(Interpreter& in) {
  in.spend(size());
  Values keys;
  for (const auto& entry : entries()) keys.push_back(entry.first);
  return iterator_over(in_set_order(std::move(keys)));
}

std::string Set::repr(Interpreter& in) {
  if (size() == 0) return type_name() + "()";
  const auto describe = [&](const Value& key) { return in.repr(key); };
  const std::string text = "{" + listing(in, *this, in.to_values(self()), describe) + "}";
  return frozen_ ? "frozenset(" + text + ")" : text;
}

}  // namespace tirc::eval
