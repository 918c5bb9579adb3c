// A fragment lives in the registers of one thread set. This finds a home for one that a set and its
// subsets both use, by the first of these that applies:
//
// 1. Only scalar code writes it, so every thread holds all of it: it becomes a local array.
// 2. One subset writes it. The wider set's tile statements on it move into that subset.
//      clear(c)                                 with thread_set(0, 128): clear(c)
//      with thread_set(0, 128):        ->       with thread_set(0, 128):
//          gemm(a, b, c)                            gemm(a, b, c)
// 3. It stays with the wider set, and the subsets work on a copy: in each thread if they only read
// a
//    few elements, else in shared memory.
//
// What is left is passed between sets that run side by side, which layout inference refuses.
#include <algorithm>
#include <map>

#include "passes/analysis/effects.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int64_t kLargestLocal = 128, kLargestLocalCopy = 16;

struct Use {
  Stmt stmt;  // The tile statement, or the scalar one.
  ThreadRange threads;
  bool writes;
  bool is_element;
};

struct Fragment {
  Storage storage;
  std::vector<Use> uses;
  bool has_layout = false;

  int64_t size() const { return element_count(as_ints(storage->shape).value()); }
  // The set of which all its other users are subsets, if there is one and there are others.
  std::optional<ThreadRange> wider_set() const {
    const auto count = [](const Use& use) { return use.threads.end - use.threads.first; };
    const ThreadRange widest = std::ranges::max(uses, {}, count).threads;
    const auto is_inside = [&](const Use& use) { return widest.covers(use.threads); };
    const auto is_other = [&](const Use& use) { return use.threads != widest; };
    if (std::ranges::all_of(uses, is_inside) && std::ranges::any_of(uses, is_other)) return widest;
    return std::nullopt;
  }
};

std::map<uint64_t, Fragment> find_fragments(const Stmt& kernel, Site& site) {
  std::map<uint64_t, Fragment> fragments;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Fragment) return;
      const std::span<const Stmt> owners = site.device_owners();
      const auto loop = std::ranges::find_if(owners, is_collective);
      Fragment& fragment = fragments[access.view.storage->id];
      fragment.storage = access.view.storage;
      fragment.has_layout = site.layout(access.view.storage) != nullptr;
      fragment.uses.push_back({loop == owners.end() ? stmt : *loop, site.thread_set(),
                               access.writes, access.form == Access::Form::Element});
    });
  });
  return fragments;
}

Stmt as_local(const Stmt& kernel, const Fragment& fragment) {
  const Storage& old = fragment.storage;
  if (fragment.size() > kLargestLocal || std::ranges::any_of(fragment.uses, [](const Use& use) {
        return !use.is_element || (use.writes && is_collective(use.stmt));
      }))
    return {};
  const Storage local = make_storage(old->name, Space::Local, old->type, old->shape, old->location);
  return rewrite(replace_storage(kernel, old, local), [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    return allocate && allocate->storage == old ? stmt.with(Allocate{local}) : stmt;
  });
}

// Whether it means the same in any thread set.
bool can_move(const Stmt& stmt, const Stmt& kernel) {
  const auto* loop = stmt.as<Parallel>();
  const Var& thread = kernel.as<Kernel>()->thread_vars[0];
  return is_collective(stmt) && !stmt.as<Gemm>() && !(loop && loop->layout) &&
         !touches(stmt, Space::Tensor) &&
         !contains_expr(stmt, [&](const Expr& expr) { return expr.same_as(thread); });
}

// Barriers order a tensor only between a set and its subsets, which no longer covers this one.
Stmt in_subset(const Stmt& stmt, ThreadRange subset, const Stmt& kernel, const Function& function) {
  const Stmt rest =
      rewrite(kernel, [&](const Stmt& each) { return each.same_as(stmt) ? seq({}) : each; });
  const auto tensors_of = [&](const Stmt& part) {
    Effects effects = effects_of(part, function);
    for (StorageSet* storages : {&effects.reads, &effects.writes})
      std::erase_if(*storages,
                    [](const auto& each) { return each.second->space != Space::Global; });
    return effects;
  };
  const Stmt barrier = conflicts(tensors_of(stmt), tensors_of(rest), function)
                           ? perform(stmt.location(), Op::SyncThreads)
                           : Stmt();
  return seq(
      {barrier, stmt.with(ThreadSet{subset.first, subset.end - subset.first, stmt}), barrier});
}

Stmt moved_to_writer(const Stmt& kernel, const Fragment& fragment, ThreadRange wider, Site& site) {
  const auto writer = std::ranges::find_if(
      fragment.uses, [&](const Use& use) { return use.writes && use.threads != wider; });
  if (writer == fragment.uses.end() || fragment.has_layout ||
      (writer->threads.end - writer->threads.first) % kWarpSize != 0 ||
      !std::ranges::all_of(fragment.uses, [&](const Use& use) {
        return use.threads == wider ? can_move(use.stmt, kernel) : use.threads == writer->threads;
      }))
    return {};
  return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) {
    return site.thread_set() == wider && is_collective(stmt) && touches(stmt, fragment.storage)
               ? in_subset(stmt, writer->threads, kernel, site.function())
               : Stmt();
  });
}

class CopyLender {
 public:
  CopyLender(const Fragment& fragment, ThreadRange wider, Site& site)
      : fragment_(fragment), wider_(wider), site_(site) {}

  // Null where a copy would not do.
  Stmt run(const Stmt& kernel) {
    for (const Use& use : fragment_.uses) {
      if (use.threads == wider_) continue;
      if (use.writes && !is_collective(use.stmt)) return {};
      is_local_ &= !use.writes && use.is_element;
    }
    const int threads = kernel.as<Kernel>()->threads[0];
    const Stmt result =
        map_bodies(kernel, [&](const Stmt& body) { return lend(body, {0, threads}); });
    return is_possible_ ? result : Stmt();
  }

 private:
  Stmt lend(const Stmt& body, ThreadRange threads) {
    const auto range_of = [&](const Stmt& stmt) {
      const auto* set = stmt.as<ThreadSet>();
      return set ? ThreadRange{set->first, set->first + set->count} : threads;
    };
    const auto is_subset = [&](const Stmt& stmt) {
      return threads == wider_ && range_of(stmt) != wider_;
    };
    const Stmts stmts = statements(body);
    Stmts result;
    for (auto next = stmts.begin(); next != stmts.end();) {
      if (is_subset(*next)) {
        // Neighbouring sets may wait for each other, so no barrier can come between them.
        const auto end = std::find_if_not(next, stmts.end(), is_subset);
        result.push_back(with_copy(Stmts(std::exchange(next, end), end)));
      } else {
        const Stmt& stmt = *next++;
        result.push_back(
            map_bodies(stmt, [&](const Stmt& inner) { return lend(inner, range_of(stmt)); }));
      }
    }
    return seq(result);
  }

  Stmt with_copy(const Stmts& sets) {
    const Storage& storage = fragment_.storage;
    Stmt all = seq(sets);
    if (!touches(all, storage)) return all;
    const bool is_written = effects_of(all, site_.function()).writes.contains(storage->id);
    std::set<ThreadRange> users;
    for (const Use& use : fragment_.uses)
      if (contains(all, [&](const Stmt& each) { return each.same_as(use.stmt); }))
        users.insert(use.threads);
    is_possible_ &= !is_written || users.size() == 1;

    const Location& at = sets[0].location();
    Stmts stmts;
    const View copy =
        allocate_temporary(stmts, storage->name, is_local_ ? Space::Local : Space::Shared,
                           storage->type, as_ints(storage->shape).value(), at);
    const auto move = [&](const View& from, const View& to) {
      return parallel_loop(storage->shape, at, [&](const Exprs& element) {
        return Stmt(Store{to, element, load(from, element)}, at);
      });
    };
    const Stmt fill = move(whole(storage), copy);
    return seq({seq(stmts), is_local_ ? in_each_thread(fill) : fill,
                replace_storage(all, storage, copy.storage),
                is_written ? move(copy, whole(storage)) : Stmt()});
  }

  const Fragment& fragment_;
  const ThreadRange wider_;
  Site& site_;
  bool is_local_ = fragment_.size() <= kLargestLocalCopy;
  bool is_possible_ = true;
};

// Null if no fragment that is not yet `settled` needs a home.
Stmt assign_one(const Stmt& kernel, IdSet& settled, Site& site) {
  const std::map<uint64_t, Fragment> fragments = find_fragments(kernel, site);
  // Moving a statement makes the subset a user of its other fragments, so copies come last.
  for (const bool by_copy : {false, true}) {
    for (const auto& [id, fragment] : fragments) {
      const std::optional<ThreadRange> wider = fragment.wider_set();
      if (!wider || settled.contains(id)) continue;
      Stmt result =
          by_copy ? CopyLender(fragment, *wider, site).run(kernel) : as_local(kernel, fragment);
      if (!result && !by_copy) result = moved_to_writer(kernel, fragment, *wider, site);
      if (by_copy) settled.insert(id);
      if (result) return result;
    }
  }
  return {};
}

}  // namespace

void assign_fragments(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& original, Site& site) {
    if (!contains_a<ThreadSet>(original)) return original;
    Stmt kernel = original;
    IdSet settled;
    while (const Stmt changed = assign_one(kernel, settled, site)) kernel = changed;
    return kernel;
  });
}

}  // namespace tirc::passes
