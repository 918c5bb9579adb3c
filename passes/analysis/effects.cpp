#include "passes/analysis/effects.h"

#include "passes/analysis/scheduling.h"

#include <algorithm>

namespace tirc::passes {
namespace {

bool is_seen_by_other_threads(Space space) {
  return space == Space::Global || space == Space::Shared || space == Space::Tensor;
}

// Whether threads within `scope` can reach any of what `effects` touch.
bool is_exposed(const Effects& effects, SyncScope scope) {
  return scope != SyncScope::None &&
         (effects.touches(Space::Global) || effects.touches(Space::Shared) ||
          effects.touches(Space::Tensor));
}

bool orders(const Effects& effects) {
  return effects.acquires != SyncScope::None || effects.releases != SyncScope::None;
}

void widen(SyncScope& scope, SyncScope other) { scope = std::max(scope, other); }

class EffectCollector {
 public:
  explicit EffectCollector(const Function& function) : function_(function) {}

  Effects effects;

  void add(const Stmt& stmt, bool in_loop) {
    const bool repeats = in_loop || is_sequential_loop(stmt);
    add_own(stmt, repeats);
    for_each_body(stmt, [&](const Stmt& body) { add(body, repeats); });
  }

  void add_own(const Stmt& stmt, bool in_loop) {
    for_each_own_access(stmt, [&](const Access& access) { add(access); });
    const auto* evaluate = stmt.as<Evaluate>();
    for_each_expr(stmt,
                  [&](const Expr& expr) { add_calls(expr, evaluate ? expr : Expr(), in_loop); });
    if (const auto* copy = stmt.as<Copy>()) {
      add(info(copy->op).traits);
      if (copy->barrier) widen(effects.releases, SyncScope::Block);
      effects.sees_launch |= copy->multicast || copy->paired;
    } else if (const auto* gemm = stmt.as<Gemm>()) {
      add(info(gemm->op).traits);
      if (gemm->barrier) widen(effects.releases, SyncScope::Block);
    }
    effects.observable |= stmt.as<Assert>() != nullptr;
  }

  void add(const Access& access) {
    const Storage& storage = access.view.storage;
    if (access.reads) effects.reads.emplace(storage->id, storage);
    if (access.writes) effects.writes.emplace(storage->id, storage);
  }

  void add_calls(const Expr& root, const Expr& dropped, bool in_loop) {
    visit(root, [&](const Expr& expr) {
      const auto* called = expr.as<Call>();
      if (!called || is_contained(*called)) return;
      add(info(called->op).traits);
      if (info(called->op).traits.atomic) add_atomic(*called, !expr.same_as(dropped), in_loop);
    });
  }

 private:
  void add(const OpTraits& traits) {
    effects.opaque |= traits.opaque;
    effects.polls |= traits.opaque;
    effects.observable |= traits.observable;
    effects.sees_launch |= traits.sees_launch;
    widen(effects.acquires, traits.acquires);
    widen(effects.releases, traits.releases);
  }

  // A bare pointer among the arguments may lead anywhere.
  bool is_contained(const Call& call) const {
    const std::vector<std::string>& names = function_.options.contained_functions;
    const auto is_bare_pointer = [](const Expr& argument) {
      return argument.type() == kPointer && !argument.as<Address>() && !argument.as<StringImm>() &&
             !as_call(argument, Op::ReadPointer);
    };
    return call.op == Op::CallExtern &&
           std::ranges::count(names, call.args[0].as<StringImm>()->value) > 0 &&
           std::ranges::none_of(call.args, is_bare_pointer);
  }

  // Authors signal and poll with relaxed atomics too, and on a GPU that works. Only a relaxed
  // update of a float whose result is dropped is taken to be data alone.
  void add_atomic(const Call& call, bool is_used, bool in_loop) {
    const View& view = call.args[0].as<Address>()->view;
    const auto order = static_cast<MemoryOrder>(as_int(call.args.back()).value());
    const bool is_ordered = order != MemoryOrder::Relaxed;
    const bool reads = info(call.op).operand(0) != 'w', writes = info(call.op).operand(0) != 'r';
    const bool acquires = reads && is_ordered && order != MemoryOrder::Release;
    const bool polls = reads && is_used && in_loop;
    const SyncScope widest = view.space() == Space::Global ? SyncScope::System : SyncScope::Block;
    if (acquires || polls || !writes)
      widen(effects.acquires, widest);
    else if (reads && is_used)
      widen(effects.acquires, std::min(widest, SyncScope::Grid));
    if (writes && (is_ordered || is_used || !reads || !view.type.is_float()))
      widen(effects.releases, widest);
    effects.polls |= polls && widest == SyncScope::System;
  }

  const Function& function_;
};

// The global storages that a kernel of the function can name.
std::vector<Storage> global_storages(const Function& function) {
  std::vector<Storage> storages;
  for (const Parameter& parameter : function.parameters)
    if (parameter.tensor) storages.push_back(parameter.tensor);
  const auto collect = [&](const auto& self, const Stmt& stmt) -> void {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space == Space::Global)
      storages.push_back(allocate->storage);
    if (!is_device_code(stmt)) for_each_body(stmt, [&](const Stmt& body) { self(self, body); });
  };
  collect(collect, function.body);
  return storages;
}

const Parameter* find_parameter(const Storage& storage, const Function& function) {
  const auto found = std::ranges::find(function.parameters, storage, &Parameter::tensor);
  return found == function.parameters.end() ? nullptr : &*found;
}

bool may_write(const Effects& effects, const Storage& storage, const Function& function) {
  if (effects.writes.contains(storage->id)) return true;
  if (effects.opaque && is_seen_by_other_threads(storage->space)) return true;
  return storage->space == Space::Global &&
         std::ranges::any_of(effects.writes, [&](const auto& written) {
           return may_alias(written.second, storage, function);
         });
}

bool disturbs(const Effects& writer, const Effects& other, const Function& function) {
  const auto is_written = [&](const auto& entry) {
    return may_write(writer, entry.second, function);
  };
  return (writer.opaque && other.opaque) || std::ranges::any_of(other.reads, is_written) ||
         std::ranges::any_of(other.writes, is_written);
}

// A loop that may end early, or never, on the plain load of a tensor that the kernel writes.
bool polls_by_plain_load(const Stmt& stmt, const Effects& kernel, const Function& function) {
  if (!may_end_early(stmt)) return false;
  return any_access(stmt, [&](const Access& access) {
    return access.reads && access.form == Access::Form::Element &&
           access.view.space() == Space::Global && may_write(kernel, access.view.storage, function);
  });
}

bool has_plain_poll(const Stmt& part, const Effects& kernel, const Function& function) {
  return contains(part,
                  [&](const Stmt& each) { return polls_by_plain_load(each, kernel, function); });
}

}  // namespace

void Effects::merge(const Effects& other) {
  reads.insert(other.reads.begin(), other.reads.end());
  writes.insert(other.writes.begin(), other.writes.end());
  opaque |= other.opaque;
  observable |= other.observable;
  sees_launch |= other.sees_launch;
  polls |= other.polls;
  widen(acquires, other.acquires);
  widen(releases, other.releases);
}

Effects Effects::ordered_beyond(SyncScope scope) const {
  Effects result = *this;
  if (acquires <= scope) result.acquires = SyncScope::None;
  if (releases <= scope) result.releases = SyncScope::None;
  return result;
}

bool Effects::touches(Space space) const {
  const auto is_there = [&](const auto& entry) { return entry.second->space == space; };
  return (opaque && is_seen_by_other_threads(space)) || std::ranges::any_of(reads, is_there) ||
         std::ranges::any_of(writes, is_there);
}

Effects effects_of(const Stmt& stmt, const Function& function) {
  EffectCollector collector(function);
  collector.add(stmt, false);
  return collector.effects;
}

Effects effects_of(const Expr& expr, const Function& function) {
  EffectCollector collector(function);
  for_each_access(expr, [&](const Access& access) { collector.add(access); });
  collector.add_calls(expr, {}, false);
  return collector.effects;
}

Effects own_effects_of(const Stmt& stmt, const Function& function) {
  EffectCollector collector(function);
  collector.add_own(stmt, is_sequential_loop(stmt));
  return collector.effects;
}

Effects effects_during(const Stmt& part, const Stmt& kernel, const Function& function) {
  // The part may stand in a loop, where an atomic whose result is used polls.
  EffectCollector collector(function);
  collector.add(part, !part.same_as(kernel) && !part.same_as(kernel.as<Kernel>()->body));
  Effects& effects = collector.effects;
  const bool synchronizes = effects.acquires > SyncScope::ThreadSet;
  if (!synchronizes && !contains(part, [](const Stmt& each) { return may_end_early(each); }))
    return effects;
  const Effects all = effects_of(kernel, function);
  if (synchronizes || has_plain_poll(part, all, function)) {
    widen(effects.acquires, std::max(all.acquires, SyncScope::Block));
    effects.opaque |= all.opaque;
    for (const auto& [id, storage] : all.writes)
      if (is_seen_by_other_threads(storage->space)) effects.writes.emplace(id, storage);
  }
  return effects;
}

bool is_made_from_address(const Storage& storage, const Function& function) {
  if (storage->space != Space::Global || find_parameter(storage, function)) return false;
  return std::ranges::any_of(statements(function.body), [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    return allocate && allocate->storage == storage && allocate->byte_offset;
  });
}

bool may_alias(const Storage& a, const Storage& b, const Function& function) {
  if (a == b) return true;
  if (a->space != Space::Global || b->space != Space::Global) return false;
  const Parameter *first = find_parameter(a, function), *second = find_parameter(b, function);
  if (first && second) return first->may_alias || second->may_alias;
  return is_made_from_address(a, function) || is_made_from_address(b, function);
}

bool conflicts(const Effects& a, const Effects& b, const Function& function) {
  return disturbs(a, b, function) || disturbs(b, a, function);
}

bool must_precede(const Effects& earlier, const Effects& later, const Function& function) {
  return is_exposed(later, earlier.acquires) || is_exposed(earlier, later.releases) ||
         (orders(earlier) && orders(later)) || (earlier.observable && later.observable) ||
         conflicts(earlier, later, function);
}

bool must_precede(const Stmt& earlier, const Stmt& later, const Function& function) {
  return must_precede(effects_of(earlier, function), effects_of(later, function), function);
}

bool may_change(const Effects& effects, const Storage& storage, const Function& function) {
  return (effects.acquires == SyncScope::System && storage->space == Space::Global) ||
         may_write(effects, storage, function);
}

IdSet changed_storages(const Effects& effects, const Stmt& kernel, const Function& function) {
  const Effects all = effects_of(kernel, function);
  IdSet changed;
  for (const StorageSet* storages : {&all.reads, &all.writes, &effects.writes})
    for (const auto& [id, storage] : *storages)
      if (may_change(effects, storage, function)) changed.insert(id);
  return changed;
}

IdSet written_storages(const Stmt& stmt, const Function& function) {
  const Effects effects = effects_of(stmt, function);
  IdSet written;
  bool writes_tensor = effects.opaque;
  for (const auto& [id, storage] : effects.writes) {
    written.insert(id);
    writes_tensor |= storage->space == Space::Global;
  }
  if (!writes_tensor) return written;
  for (const Storage& storage : global_storages(function))
    if (may_write(effects, storage, function)) written.insert(storage->id);
  for (const auto& [id, storage] : effects.reads)
    if (may_write(effects, storage, function)) written.insert(id);
  return written;
}

bool may_wait_for_blocks(const Stmt& kernel, const Function& function) {
  const Effects effects = effects_of(kernel, function);
  return effects.polls || kernel.as<Kernel>()->options.cooperative ||
         calls(kernel, [](const OpInfo& row) { return row.traits.acquires == SyncScope::Grid; }) ||
         has_plain_poll(kernel, effects, function);
}

}  // namespace tirc::passes
