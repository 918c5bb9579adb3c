#include "frontend/eval/journal.h"

#include <algorithm>

#include "frontend/eval/frame.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"

namespace tirc::eval {
namespace {

// The high half of an epoch numbers the Pause that it is in, and the low half counts spans.
constexpr int kPauseShift = 32;

// Stands in a slot whose value cannot be known. Its Object::doubt says why.
class Unknowable final : public Object {
 public:
  std::string type_name() const override { return "unknowable value"; }
  // Native code reaches the items of a container without evaluating an expression.
  bool truth(Interpreter& in) override { in.refuse_doubted(*this); }
  bool equals(Interpreter& in, const Value& /*other*/) override { in.refuse_doubted(*this); }
  size_t hash(Interpreter& in) override { in.refuse_doubted(*this); }
  std::string repr(Interpreter& in) override { in.refuse_doubted(*this); }
};

// Null for a Module.
Namespace* names_of(const Value& holder) {
  if (auto* scope = holder.as<Scope>()) return &scope->variables;
  if (auto* instance = holder.as<Instance>()) return &instance->fields;
  if (auto* type = holder.as<Class>()) return &type->members;
  auto* function = holder.as<Function>();
  return function ? &function->attributes : nullptr;
}

MaybeValue named_value(Interpreter& in, const Value& holder, const std::string& name) {
  if (const Namespace* names = names_of(holder)) {
    const Value* value = names->find(name);
    return value ? MaybeValue(*value) : std::nullopt;
  }
  try {
    return holder.as<Module>()->find(in, name);
  } catch (const CompileError&) {
    return {};
  }
}

void set_named(const Value& holder, const std::string& name, const MaybeValue& value) {
  Namespace* names = names_of(holder);
  auto* module = holder.as<Module>();
  if (names && value)
    names->set(name, *value);
  else if (names)
    names->erase(name);
  else if (value)
    module->set(name, *value);
  else if (module->top_level)
    module->top_level->set(name, std::nullopt);
}

std::vector<std::pair<Value, Value>> entries_of(const Value& container) {
  if (const auto* table = container.as<Table>()) return table->entries();
  std::vector<std::pair<Value, Value>> entries;
  if (const Values* items = container.as_sequence())
    for (const Value& item : *items) entries.emplace_back(entries.size(), item);
  return entries;
}

bool is_container(const Value& value) { return value.as<List>() || value.as<Table>(); }

}  // namespace

bool Slot::is(const Slot& other) const {
  return kind == other.kind && holder.is(other.holder) && key.is(other.key);
}

std::string Slot::describe(Interpreter& in) const {
  if (kind == Kind::Variable) return fmt::format("`{}`", in.str(key));
  if (kind == Kind::Attribute) return fmt::format("the attribute `{}`", in.str(key));
  const std::string whole = "this " + holder.type_name();
  return kind == Kind::Item ? fmt::format("item {} of {}", in.repr(key), whole) : whole;
}

void Slot::write(Interpreter& in, const MaybeValue& value) const {
  if (kind == Kind::Item && holder.object()->doubt) return;  // It may no longer have the item.
  if (kind == Kind::Item) return in.set_item(holder, key, value.value());
  in.journal().record_change(*holder.object(), in.str(key), UINT64_MAX, false);
  set_named(holder, in.str(key), value);
}

void Slot::doubt(Interpreter& in, Diagnostic error) const {
  const auto unknowable = make<Unknowable>();
  unknowable->doubt = std::make_shared<const Diagnostic>(std::move(error));
  if (kind != Kind::Contents) return write(in, unknowable);
  in.journal().will_change(*holder.object());
  holder.object()->doubt = unknowable->doubt;
  // Native code reads the items of a list without asking.
  if (auto* list = holder.as<List>()) list->items = {unknowable};
}

Journal::Span::Span(Interpreter& in, bool watches_reads)
    : in_(in), epoch_(++current_epoch()), watches_reads_(watches_reads) {
  in.journal().spans_.push_back(this);
}

Journal::Span::Span(Interpreter& in, std::function<void()> before_change) : Span(in) {
  before_change_ = std::move(before_change);
}

// Blocks that are entered by hand need not end in order.
Journal::Span::~Span() { std::erase(in_.journal().spans_, this); }

bool Journal::Span::is_watching() const {
  return epoch_ >> kPauseShift == current_epoch() >> kPauseShift;
}

bool Journal::Span::is_older(const Object& object) const {
  return object.birth < epoch_ || object.birth >> kPauseShift != epoch_ >> kPauseShift;
}

Journal::Span::Record& Journal::Span::record_of(Object& holder, const std::string& name) {
  const auto [found, is_new] = positions_.try_emplace({&holder, name}, records_.size());
  if (is_new) records_.push_back({holder.self(), name});
  return records_[found->second];
}

void Journal::Span::add_edits_of_container(const Record& record, std::vector<Edit>& edits) const {
  const Entries now = entries_of(record.holder);
  const auto is_same_key = [](const auto& a, const auto& b) { return a.first.is(b.first); };
  if (!is_container(record.holder) || record.doubt != record.holder.object()->doubt ||
      !std::ranges::equal(now, record.entries, is_same_key)) {
    edits.push_back({.slot = {Slot::Kind::Contents, record.holder}, .location = record.location});
    return;
  }
  for (size_t i = 0; i < now.size(); ++i)
    if (!now[i].second.is(record.entries[i].second))
      edits.push_back({{Slot::Kind::Item, record.holder, now[i].first},
                       record.entries[i].second,
                       now[i].second,
                       record.location});
}

std::vector<Edit> Journal::Span::edits() const {
  std::vector<Edit> edits;
  for (const Record& record : records_) {
    if (!record.is_written) continue;
    if (record.name.empty()) {
      add_edits_of_container(record, edits);
      continue;
    }
    const Value& holder = record.holder;
    const MaybeValue now = named_value(in_, holder, record.name);
    if (now && record.before ? now->is(*record.before) : !now && !record.before) continue;
    const bool is_variable = holder.as<Scope>() || holder.as<Module>();
    const bool is_watched = watches_reads_ && (holder.as<Scope>() || holder.as<Instance>());
    edits.push_back(
        {{is_variable ? Slot::Kind::Variable : Slot::Kind::Attribute, holder, record.name},
         record.before,
         now,
         record.location,
         record.old_was_read || !is_watched,
         record.new_was_read});
  }
  return edits;
}

void Journal::Span::undo() {
  for (const Record& record : std::vector<Record>(records_.rbegin(), records_.rend())) {
    if (!record.is_written) continue;
    if (!record.name.empty()) {
      set_named(record.holder, record.name, record.before);
    } else if (auto* table = record.holder.as<Table>()) {
      table->assign(in_, record.entries);
    } else if (auto* list = record.holder.as<List>()) {
      list->items.clear();
      for (const auto& entry : record.entries) list->items.push_back(entry.second);
    }
    if (record.name.empty() && is_container(record.holder))
      record.holder.object()->doubt = record.doubt;
  }
  records_.clear();
  positions_.clear();
}

Journal::Pause::Pause(Interpreter& in)
    : resumed_epoch_(std::exchange(current_epoch(), ++in.journal().pauses_ << kPauseShift)) {}

Journal::Pause::~Pause() { current_epoch() = resumed_epoch_; }

void Journal::will_change(Object& holder, const std::string& name) {
  record_change(holder, name, UINT64_MAX, true);
}

void Journal::has_advanced(Object& iterator, uint64_t started) {
  record_change(iterator, "", started, true);
}

void Journal::record_change(Object& holder, const std::string& name, uint64_t last_epoch,
                            bool by_program) {
  if (holder.birth == Object::kNeverWatched) return;
  for (size_t i = spans_.size(); i-- > 0;) {
    Span& span = *spans_[i];
    if (!span.is_watching() || !span.is_older(holder)) return;
    if (span.epoch_ > last_epoch) continue;
    if (span.before_change_) {
      span.before_change_();
      continue;
    }
    Span::Record& record = span.record_of(holder, name);
    if (!std::exchange(record.is_written, true)) {
      record.doubt = holder.doubt;
      if (name.empty())
        record.entries = entries_of(record.holder);
      else
        record.before = named_value(span.in_, record.holder, name);
    }
    // A dialect's own write, where two branches meet, is at no line of the program.
    if (!by_program && record.location.file) continue;
    record.location = span.in_.location();
    record.new_was_read = false;
  }
}

void Journal::has_read(Object& holder, const std::string& name, const Value& value) {
  for (size_t i = spans_.size(); i-- > 0;) {
    Span& span = *spans_[i];
    if (!span.is_watching() || !span.is_older(holder)) return;
    if (!span.watches_reads_) continue;
    Span::Record& record = span.record_of(holder, name);
    const bool is_old = !record.is_written || (record.before && record.before->is(value));
    (is_old ? record.old_was_read : record.new_was_read) = true;
  }
}

}  // namespace tirc::eval
