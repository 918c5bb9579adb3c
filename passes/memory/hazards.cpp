#include "passes/memory/hazards.h"

#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/shared_plan.h"
#include "passes/memory/sliding.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostPoints = 1 << 14;
constexpr int kSeveralThreads = -1;

// By enumerating every value of the thread variable and of the others that the index uses.
std::optional<std::map<int64_t, int>> threads_by_element(const Access& access, const Var& thread,
                                                         Analyzer& analyzer) {
  if (access.form != Access::Form::Element || access.view.type != access.view.storage->type)
    return std::nullopt;
  const Expr offset = logical_offset(access.view, access.indices, kInt64);
  std::vector<Var> vars = with_variables_of(offset, {thread});
  std::erase_if(vars, [](const Var& var) { return !var.type().is_integer(); });
  std::vector<Interval> ranges;
  int64_t points = 1;
  for (const Var& var : vars) {
    const Interval range = ranges.emplace_back(analyzer.bounds(var));
    if (range.min < -kMostPoints || range.max > kMostPoints || range.max < range.min)
      return std::nullopt;
    points *= range.max - range.min + 1;
    if (points > kMostPoints) return std::nullopt;
  }
  const std::optional<Evaluator> element = Evaluator::prepare(offset, vars);
  if (!element) return std::nullopt;
  std::map<int64_t, int> threads;
  Shape values(vars.size());
  for (int64_t point = 0; point < points; ++point) {
    int64_t rest = point;
    for (size_t i = 0; i < vars.size(); ++i) {
      const int64_t count = ranges[i].max - ranges[i].min + 1;
      values[i] = ranges[i].min + rest % count;
      rest /= count;
    }
    const int64_t first = (*element)(values);
    for (int lane = 0; lane < access.lanes; ++lane) {
      int& owner = threads.try_emplace(first + lane, values[0]).first->second;
      if (owner != values[0]) owner = kSeveralThreads;
    }
  }
  return threads;
}

}  // namespace

Hazards::Hazards(const Stmt& kernel, Site& site) : thread_(kernel.as<Kernel>()->thread_vars[0]) {
  const IdSet written = written_storages(kernel, site.function());
  IdSet tiled;
  visit(kernel, [&](const Stmt& stmt) {
    if (!stmt.as<Parallel>()) return;
    for_each_access(stmt, [&](const Access& access) {
      if (written.contains(access.view.storage->id)) tiled.insert(access.view.storage->id);
    });
  });
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>(); allocate && allocate->byte_offset) {
      // Storages of dynamic size overlap no other.
      const std::optional<int64_t> begin = as_int(allocate->byte_offset),
                                   bytes = as_int(allocated_bytes(*allocate));
      placements_[allocate->storage->id] =
          begin && bytes ? Placement{*begin, *begin + *bytes, allocate->self_ordered}
                         : Placement{0, 0, allocate->self_ordered};
    }
    for_each_own_access(stmt, [&](const Access& access) {
      const Space space = access.view.space();
      if (space == Space::Shared
              ? !access.traits.mbarrier
              : space == Space::Global && tiled.contains(access.view.storage->id))
        record(stmt, access, site);
    });
  });
}

void Hazards::record(const Stmt& stmt, const Access& access, Site& site) {
  MemoryAccess recorded{access.view.storage->id, access.writes, access.traits};
  const Interval threads = site.analyzer().bounds(thread_);
  if (threads.min == threads.max && !access.traits.asynchronous) recorded.only_thread = threads.min;
  recorded.thread_range = threads;
  recorded.is_tma_store = as_call(stmt, Op::TmaStore) != nullptr;
  recorded.element = address(access.view, access.indices);
  const Call* effect = stmt.as<Evaluate>() ? stmt.as<Evaluate>()->value.as<Call>() : nullptr;
  if (effect && access.traits.atomic && access.reads && equal(effect->args[0], recorded.element))
    recorded.combination = effect->op;
  recorded.is_global = access.view.space() == Space::Global;
  if (recorded.is_global) {
    recorded.loop = site.enclosing<Parallel>();
    recorded.slides = recorded.loop && slides(access, site);
  } else if (!site.enclosing<Parallel>()) {
    recorded.threads = threads_by_element(access, thread_, site.analyzer());
  }
  recorded.thread_set = site.thread_set();
  by_statement_[stmt.identity()].insert(accesses_.size());
  accesses_.push_back(std::move(recorded));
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
  AccessSet found = accesses;
  std::erase_if(found, [&](int index) {
    return accesses_[index].writes || !accesses_[index].traits.async_proxy;
  });
  return found;
}

AccessSet Hazards::completed_by(const Stmt& wait) const {
  const bool copies = as_call(wait, Op::CpAsyncWait) != nullptr;
  const bool stores = as_call(wait, Op::TmaStoreWait) || as_call(wait, Op::TmaStoreWaitRead);
  AccessSet found;
  for (int index = 0; (copies || stores) && index < accesses_.size(); ++index) {
    const MemoryAccess& access = accesses_[index];
    const bool is_copy = access.traits.asynchronous && !access.traits.async_proxy;
    if ((copies ? is_copy : access.is_tma_store) && !access.is_global &&
        !placements_.at(access.storage).self_ordered)
      found.insert(index);
  }
  return found;
}

bool Hazards::overlap(uint64_t a, uint64_t b) const {
  if (!placements_.contains(a) || !placements_.contains(b)) return a == b;
  const Placement &first = placements_.at(a), &second = placements_.at(b);
  return a == b || (first.begin < second.end && second.begin < first.end);
}

bool Hazards::conflict(const MemoryAccess& a, const MemoryAccess& b) const {
  if ((!a.writes && !b.writes) || !overlap(a.storage, b.storage)) return false;
  if (a.storage != b.storage) return true;
  if (a.only_thread && a.only_thread == b.only_thread) return false;
  if (a.is_global) {
    const bool nested = a.thread_set.covers(b.thread_set) || b.thread_set.covers(a.thread_set);
    if (!nested || (a.combination && a.combination == b.combination)) return false;
    if (a.loop != b.loop) return true;
    // The author orders scalar code. A loop that runs again keeps its layout.
    return a.loop && (a.slides || !equal(a.element, b.element));
  }
  if (placements_.at(a.storage).self_ordered || (a.traits.atomic && b.traits.atomic && &a == &b))
    return false;
  // Only its mbarrier says when a TMA load has landed, or lets it start after another set's reads.
  const auto is_tma_load = [](const MemoryAccess& each) {
    return each.writes && each.traits.async_proxy;
  };
  const bool apart =
      a.thread_range.max < b.thread_range.min || b.thread_range.max < a.thread_range.min;
  if (is_tma_load(a) || (is_tma_load(b) && apart && !a.writes)) return false;
  if (!a.threads || !b.threads) return true;
  return std::any_of(a.threads->begin(), a.threads->end(), [&](const auto& entry) {
    const auto other = b.threads->find(entry.first);
    return other != b.threads->end() &&
           (other->second != entry.second || entry.second == kSeveralThreads);
  });
}

bool Hazards::conflict(const AccessSet& earlier, const AccessSet& later) const {
  for (const int a : earlier)
    for (const int b : later)
      if (conflict(accesses_[a], accesses_[b])) return true;
  return false;
}

Storage Hazards::exchanged(const AccessSet& accesses) const {
  const auto keep_to_own = [&](const Address& a, const Address& b) {
    if (!equal(a.view, b.view)) return false;
    for (size_t dim = 0; dim < a.indices.size(); ++dim)
      if (a.indices[dim].same_as(thread_) && b.indices[dim].same_as(thread_)) return true;
    return equal(a.indices, b.indices) && any_uses(a.indices, thread_);
  };
  for (const int first : accesses) {
    for (const int second : accesses) {
      const MemoryAccess &write = accesses_[first], &read = accesses_[second];
      const Address& place = *write.element.as<Address>();
      if (write.writes && !read.writes && !write.is_global && write.storage == read.storage &&
          !(write.traits.atomic && read.traits.atomic) &&
          !keep_to_own(place, *read.element.as<Address>()) && conflict(write, read))
        return place.view.storage;
    }
  }
  return nullptr;
}

bool Hazards::need_proxy_fence(const AccessSet& accesses) const {
  return std::any_of(accesses.begin(), accesses.end(), [&](int index) {
    const MemoryAccess& write = accesses_[index];
    // A pipeline fences its own copies.
    const bool fenced =
        write.traits.asynchronous && !write.is_global && placements_.at(write.storage).self_ordered;
    return write.writes && !write.traits.async_proxy && !fenced &&
           std::any_of(accesses_.begin(), accesses_.end(), [&](const MemoryAccess& other) {
             return other.traits.async_proxy &&
                    (other.writes ? overlap(write.storage, other.storage)
                                  : write.storage == other.storage);
           });
  });
}

bool Hazards::need_fence_for_others(const AccessSet& accesses) const {
  return std::any_of(accesses.begin(), accesses.end(), [&](int index) {
    const MemoryAccess& write = accesses_[index];
    return write.writes && !write.traits.async_proxy &&
           std::any_of(accesses_.begin(), accesses_.end(), [&](const MemoryAccess& other) {
             return other.traits.async_proxy && other.storage == write.storage &&
                    (other.thread_range.min < write.thread_range.min ||
                     other.thread_range.max > write.thread_range.max);
           });
  });
}

}  // namespace tirc::passes
