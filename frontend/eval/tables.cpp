// Dicts, and what sets share with them.
#include <algorithm>

#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/listing.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/runtime_text.h"
#include "frontend/eval/unordered.h"

namespace tirc::eval {

using ast::BinaryOp;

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
      if (slots_[slot].value().first.is(key)) return slot;
    candidates.clear();
    // Two run-time keys are kept apart, so the later one wins where they turn out equal.
    const bool is_new_key = is_for_storing && holds_runtime_value(key) && type_name() == "dict";
    for (size_t slot = slots_.size(); slot-- > 0;)
      if (slots_[slot] && !(is_new_key && holds_runtime_value(slots_[slot].value().first)))
        candidates.push_back(slot);
  }
  for (const size_t slot : candidates)
    if (slots_[slot] && in.equals(Value(slots_[slot].value().first), key) && slots_[slot])
      return slot;
  return {};
}

MaybeValue Table::find(Interpreter& in, const Value& key) const {
  if (const auto slot = locate(in, key, in.hash(key))) return slots_[*slot].value().second;
  Opaque::check_known(in, key);
  if (!key_doubt || key_doubt->exempt.empty()) return {};
  const auto is_here = [here = in.location()](const Location& place) {
    return place.file == here.file && place.line == here.line;
  };
  if (std::ranges::none_of(key_doubt->exempt, is_here)) refuse_keys();
  return {};
}

void Table::refuse_keys() const {
  const Diagnostic& error = key_doubt->error;
  throw CompileError(error.location, error.message, error.notes);
}

void Table::set(Interpreter& in, const Value& key, const Value& value) {
  in.track(*this);
  in.journal().will_change(*this);
  const size_t hash = in.hash(key);
  if (const auto slot = locate(in, key, hash, true)) {
    slots_[*slot].value().second = value;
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
  const auto [first, end] = positions_.equal_range(in.hash(slots_[*slot].value().first));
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
  if (key_doubt) refuse_keys();
  if (has_runtime_keys_) require_distinct_keys(in, *this);
  return size();
}

std::optional<bool> Table::contains(Interpreter& in, const Value& needle) {
  const MaybeValue found = find(in, needle);
  if (key_doubt && found && found->object() && found->object()->doubt) refuse_keys();
  return found.has_value();
}

size_t Table::hash(Interpreter& in) {
  in.raise("TypeError", fmt::format("unhashable type: '{}'", type_name()));
}

MaybeValue Table::iterate(Interpreter& in) {
  if (key_doubt) refuse_keys();
  if (has_runtime_keys_) require_distinct_keys(in, *this);
  if (has_unknown_order && size() > 1) {
    Values keys;
    for (const auto& entry : entries()) keys.push_back(entry.first);
    return unordered_iterator(std::move(keys));
  }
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
    has_unknown_order |= other->has_unknown_order;
    if (!key_doubt) key_doubt = other->key_doubt;
  } else if (const MaybeValue keys = in.find_attribute(mapping_or_pairs, "keys")) {
    for (const Value& key : in.to_values(in.call(*keys)))
      set(in, key, in.item(mapping_or_pairs, key));
  } else {
    const Items pairs = items_in_any_order(in, mapping_or_pairs);
    has_unknown_order |= pairs.is_unordered;
    for (const Value& entry : pairs.values) {
      const Values pair = in.to_values(entry);
      if (pair.size() != 2) in.raise("ValueError", "a dict is made from pairs");
      const MaybeValue old = pairs.is_unordered ? find(in, pair[0]) : std::nullopt;
      if (old && !in.equals(*old, pair[1])) refuse_unknown_order(in);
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
  if (key_doubt || (has_unknown_order && size() > 1)) note_unknown_shown();
  const auto describe = [&](const auto& entry) {
    return in.repr(entry.first) + ": " + in.repr(entry.second);
  };
  return "{" + listing(in, *this, entries(), describe) + "}";
}

}  // namespace tirc::eval
