#include "passes/memory/hazards.h"

#include <algorithm>
#include <limits>

#include "passes/analysis/effects.h"
#include "passes/analysis/shared_plan.h"
#include "passes/memory/sliding.h"

namespace tirc::passes {

void AccessSet::insert(Item item) {
  const auto place = std::ranges::lower_bound(items_, item);
  if (place == items_.end() || *place != item) items_.insert(place, item);
}

void AccessSet::merge(const AccessSet& other) {
  constexpr size_t kFew = 16;
  if (other.items_.size() <= kFew) {
    for (const Item item : other.items_) insert(item);
  } else if (items_ != other.items_) {
    std::vector<Item> both;
    std::ranges::set_union(items_, other.items_, std::back_inserter(both));
    items_ = std::move(both);
  }
}

class Hazards::Recorder {
 public:
  Recorder(Hazards& hazards, const Stmt& kernel, const Uniformity& uniformity, Site& site)
      : hazards_(hazards),
        uniformity_(uniformity),
        site_(site),
        thread_(kernel.as<Kernel>()->thread_vars[0]),
        written_(written_storages(kernel, site.function())),
        read_(effects_of(kernel, site.function()).reads) {}

  void record_inside(const Stmt& owner) {
    site_.rewrite_inside(owner, [&](const Stmt& stmt, Site&) { return record(stmt); });
  }

 private:
  Stmt record(const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>(); allocate && allocate->byte_offset)
      place(*allocate);
    const size_t first = hazards_.accesses_.size();
    for_each_own_access(stmt, [&](const Access& access) {
      const Space space = access.view.space();
      if (space == Space::Shared
              ? !access.traits.mbarrier
              : space == Space::Global && written_.contains(access.view.storage->id))
        add(describe(stmt, access), access, stmt);
    });
    loops_ += stmt.as<Parallel>() != nullptr;
    if (!is_sequential_loop(stmt)) return {};
    record_inside(stmt);
    for (size_t index = first; index < hazards_.accesses_.size(); ++index)
      hazards_.accesses_[index].last_time = hazards_.accesses_.size();
    return stmt;
  }

  void place(const Allocate& allocate) {
    // Storages of dynamic size overlap no other.
    const std::optional<int64_t> begin = as_int(allocate.byte_offset),
                                 bytes = as_int(allocated_bytes(allocate));
    hazards_.placements_[allocate.storage->id] =
        begin && bytes ? Placement{*begin, *begin + *bytes, allocate.self_ordered}
                       : Placement{0, 0, allocate.self_ordered};
  }

  MemoryAccess describe(const Stmt& stmt, const Access& access) const {
    MemoryAccess described{access.view.storage, access.writes, access.traits,
                           address(access.view, access.indices)};
    const Interval threads = site_.analyzer().bounds(thread_);
    described.threads = {static_cast<int>(threads.min), static_cast<int>(threads.max) + 1};
    described.thread_set = site_.thread_set();
    if (threads.min == threads.max && !access.traits.asynchronous)
      described.only_thread = threads.min;
    described.time = described.last_time = hazards_.accesses_.size();
    const Call* effect = stmt.as<Evaluate>() ? stmt.as<Evaluate>()->value.as<Call>() : nullptr;
    if (effect && access.traits.atomic && access.reads && equal(effect->args[0], described.element))
      described.combination = effect->op;
    if (const auto* store = stmt.as<Store>(); store && access.writes)
      described.stores_constant = store->value.as<IntImm>() || store->value.as<FloatImm>();
    if (!site_.enclosing<Parallel>()) {
      described.footprint =
          ThreadFootprint::of(as_elements(access, stmt), thread_, site_.analyzer());
      described.is_common_store = described.is_global() && stmt.as<Store>() && access.writes &&
                                  is_read(access.view.storage) &&
                                  (uniformity_.is_uniform(described.element) || is_in_turn());
    } else if (described.is_global()) {
      described.loop = loops_;
      described.slides = slides(access, site_);
    }
    return described;
  }

  // As under `if thread == turn`, in a loop over the turns.
  bool is_in_turn() const {
    IdSet counters;
    for (const Stmt& owner : site_.device_owners()) {
      if (const auto* loop = owner.as<For>()) counters.insert(loop->var.id());
      if (!owner.as<If>()) continue;
      for (const Expr& part : conjuncts(owner.as<If>()->condition))
        if (as_call(part, Op::Eq) && uses(part, thread_) && uses_any(part, counters)) return true;
    }
    return false;
  }

  // A cp.async names only the first of the elements that it writes.
  static Access as_elements(Access access, const Stmt& stmt) {
    const Call* copy = as_call(stmt, Op::CpAsync);
    if (!copy || !access.writes) return access;
    access.form = Access::Form::Element;
    access.lanes =
        static_cast<int>((as_int(copy->args[2]).value() - 1) / access.view.type.bytes() + 1);
    return access;
  }

  bool is_read(const Storage& tensor) const {
    return std::ranges::any_of(read_, [&](const auto& entry) {
      return may_alias(entry.second, tensor, site_.function());
    });
  }

  // Whether a call in place may rely on a barrier here (find_overlap_rules.cpp).
  bool may_order_tensors() const {
    const auto overlaps = [](const Parameter& each) {
      return !each.in_place_of.empty() || !each.may_start_at.empty();
    };
    return std::ranges::any_of(site_.function().parameters, overlaps) &&
           std::ranges::none_of(site_.device_owners(), [](const Stmt& owner) {
             return is_sequential_loop(owner) && !touches(owner, Space::Global);
           });
  }

  void add(MemoryAccess described, const Access& access, const Stmt& stmt) {
    std::optional<OwnerRule> rule;
    if (described.only_thread)
      rule = OwnerRule{0, {*described.only_thread}};
    else if (!site_.enclosing<Parallel>())
      rule = owner_rule(access, thread_, site_);
    else if (!described.is_global() && !may_order_tensors())
      rule = owner_rule(access, *site_.enclosing<Parallel>(), site_);
    if (rule) described.rule = rules_.try_emplace(*rule, rules_.size() + 1).first->second;
    const bool is_scalar_global =
        described.is_global() && !described.loop && !described.is_common_store;
    const std::tuple key(described.storage->id, access.writes, described.rule, is_scalar_global);
    const AccessSet::Item item{groups_.try_emplace(key, groups_.size()).first->second,
                               described.time};
    hazards_.by_statement_[stmt.identity()].insert(item);
    if (access.traits.async_proxy) hazards_.by_async_proxy_.insert(item);
    if (!described.is_global() && !hazards_.placements_.at(described.storage->id).self_ordered) {
      if (access.traits.asynchronous && !access.traits.async_proxy)
        hazards_.async_copies_.insert(item);
      if (as_call(stmt, Op::TmaStore)) hazards_.tma_stores_.insert(item);
    }
    hazards_.accesses_.push_back(std::move(described));
  }

  Hazards& hazards_;
  const Uniformity& uniformity_;
  Site& site_;
  const Var thread_;
  const IdSet written_;
  const StorageSet read_;
  int loops_ = 0;
  std::map<OwnerRule, int> rules_;
  std::map<std::tuple<uint64_t, bool, int, bool>, int> groups_;
};

Hazards::Hazards(const Stmt& kernel, const Uniformity& uniformity, Site& site)
    : function_(site.function()) {
  Recorder(*this, kernel, uniformity, site).record_inside(kernel);
}

AccessSet Hazards::own_accesses(const Stmt& stmt) const {
  const auto found = by_statement_.find(stmt.identity());
  return found == by_statement_.end() ? AccessSet() : found->second;
}

AccessSet Hazards::all_accesses(const Stmt& stmt) const {
  AccessSet all;
  visit(stmt, [&](const Stmt& each) { all.merge(own_accesses(each)); });
  return all;
}

AccessSet Hazards::read_by_async_proxy(const AccessSet& accesses) const {
  AccessSet found;
  for (const AccessSet::Item item : accesses)
    if (!accesses_[item.index].writes && accesses_[item.index].traits.async_proxy)
      found.insert(item);
  return found;
}

AccessSet Hazards::completed_in(const Stmt& stmt) const {
  AccessSet found;
  if (!async_copies_.empty() && calls(stmt, Op::CpAsyncWait)) found.merge(async_copies_);
  if (!tma_stores_.empty() && (calls(stmt, Op::TmaStoreWait) || calls(stmt, Op::TmaStoreWaitRead)))
    found.merge(tma_stores_);
  return found;
}

AccessSet Hazards::without_async_copies(const AccessSet& accesses) const {
  AccessSet found;
  for (const AccessSet::Item item : accesses)
    if (!std::ranges::binary_search(async_copies_, item)) found.insert(item);
  return found;
}

bool Hazards::overlap(const Storage& a, const Storage& b) const {
  if (a == b || a->space != Space::Shared || b->space != Space::Shared)
    return may_alias(a, b, function_);
  const Placement &first = placements_.at(a->id), &second = placements_.at(b->id);
  return first.begin < second.end && second.begin < first.end;
}

// Asks only what all members of a group have in common.
bool Hazards::groups_conflict(const MemoryAccess& a, const MemoryAccess& b) const {
  if (!a.writes && !b.writes) return false;
  // The author orders each thread's own accesses to a tensor.
  if (a.is_global() && !a.loop && !b.loop && !a.is_common_store && !b.is_common_store) return false;
  if (a.storage == b.storage) return !a.rule || a.rule != b.rule;
  return overlap(a.storage, b.storage);
}

bool Hazards::conflict_in_tensor(const MemoryAccess& a, const MemoryAccess& b) {
  const bool nested = a.thread_set.covers(b.thread_set) || b.thread_set.covers(a.thread_set);
  if (!nested || (a.combination && a.combination == b.combination)) return false;
  if (a.only_thread && a.only_thread == b.only_thread) return false;
  if (a.loop != b.loop || a.storage != b.storage) return true;
  if (a.loop) return a.slides || b.slides || !equal(a.element, b.element);
  return !a.footprint || !b.footprint || a.footprint->meets(*b.footprint);
}

bool Hazards::conflict(const MemoryAccess& a, const MemoryAccess& b, Evidence evidence) const {
  const bool is_known = a.storage == b.storage && a.footprint && b.footprint;
  if (evidence == Evidence::Exchange &&
      (!is_known || a.writes == b.writes || !a.footprint->exchanges_with(*b.footprint)))
    return false;
  if (evidence == Evidence::Plausible && a.storage == b.storage &&
      ((a.traits.atomic && b.traits.atomic) ||
       (a.writes && b.writes && !a.traits.atomic && !b.traits.atomic && !is_known)))
    return false;
  if (a.is_global()) return conflict_in_tensor(a, b);
  if (a.storage != b.storage) return true;
  if (placements_.at(a.storage->id).self_ordered ||
      (&a == &b && (a.traits.atomic || a.stores_constant)))
    return false;
  // Only its mbarrier says when a TMA load has landed, or lets it start after another set's reads.
  const auto is_tma_load = [](const MemoryAccess& each) {
    return each.writes && each.traits.async_proxy;
  };
  if (is_tma_load(a) || (is_tma_load(b) && !a.threads.overlaps(b.threads) && !a.writes))
    return false;
  return !is_known || a.footprint->meets(*b.footprint);
}

bool Hazards::conflict(const AccessSet& earlier, const AccessSet& later, Evidence evidence) const {
  const auto end_of_group = [](auto first, const AccessSet& set) {
    return std::upper_bound(first, set.end(),
                            AccessSet::Item{first->group, std::numeric_limits<int>::max()});
  };
  for (auto first = earlier.begin(); first != earlier.end();) {
    const auto first_end = end_of_group(first, earlier);
    for (auto second = later.begin(); second != later.end();) {
      const auto second_end = end_of_group(second, later);
      if (groups_conflict(accesses_[first->index], accesses_[second->index]))
        for (auto a = first; a != first_end; ++a)
          for (auto b = second; b != second_end; ++b)
            if (conflict(accesses_[a->index], accesses_[b->index], evidence)) return true;
      second = second_end;
    }
    first = first_end;
  }
  return false;
}

bool Hazards::needs_fence(const MemoryAccess& ordinary, const MemoryAccess& async) const {
  const bool same = ordinary.storage == async.storage;
  if (ordinary.is_global()) return same && ordinary.writes;
  // A pipeline fences its own copies, and the reads of its own stages.
  const bool is_piped = placements_.at(ordinary.storage->id).self_ordered;
  if (ordinary.writes)
    return !(is_piped && ordinary.traits.asynchronous) &&
           (async.writes ? overlap(ordinary.storage, async.storage) : same);
  if (!async.writes) return false;
  return same ? !is_piped
              : ordinary.time < async.last_time && overlap(ordinary.storage, async.storage) &&
                    !placements_.at(async.storage->id).self_ordered;
}

std::set<ProxyHazard> Hazards::proxy_hazards(const AccessSet& accesses) const {
  std::set<ProxyHazard> found;
  for (const AccessSet::Item item : accesses) {
    const MemoryAccess& ordinary = accesses_[item.index];
    if (ordinary.traits.async_proxy) continue;
    for (const AccessSet::Item other : by_async_proxy_) {
      const MemoryAccess& async = accesses_[other.index];
      if (needs_fence(ordinary, async))
        found.insert(
            {ordinary.threads, ordinary.storage == async.storage &&
                                   (!ordinary.writes || !ordinary.threads.covers(async.threads))});
    }
  }
  return found;
}

bool Hazards::writes_by_async_proxy(const AccessSet& accesses) const {
  return std::ranges::any_of(accesses, [&](AccessSet::Item item) {
    return accesses_[item.index].writes && accesses_[item.index].traits.async_proxy;
  });
}

}  // namespace tirc::passes
