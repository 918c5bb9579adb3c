// Loops over threads run one after another, so a later one sees what an earlier one stored.
// insert-barriers keeps that true for shared memory; this does for tensors, while the loops can
// still be told apart.
//
//   for t in range(64, kind="thread_x"):       for t in range(64, kind="thread_x"):
//       T[t] = A[t]                                T[t] = A[t]
//   for t in range(64, kind="thread_x"):  ->   sync_threads()
//       B[t] = T[63 - t]                       for t in range(64, kind="thread_x"):
//                                                  B[t] = T[63 - t]
//
// Code inside loops over all the axes of threads is one thread's own, and its author orders it.
#include <algorithm>

#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// The tensors that some statements touch.
struct Traffic {
  IdSet read, written, combined;  // The last, by atomics.

  void add_own(const Stmt& stmt, const Function& function) {
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Global) return;
      const uint64_t tensor = identity(access.view.storage, function);
      (access.traits.atomic ? combined : access.writes ? written : read).insert(tensor);
    });
  }

  void add(const Stmt& stmt, const Function& function) {
    visit(stmt, [&](const Stmt& each) { add_own(each, function); });
  }

  // Whether `other` may use a value that these statements change.
  bool feeds(const Traffic& other) const {
    return meet(written, other.read) || meet(written, other.combined) || meet(combined, other.read);
  }

  bool conflicts(const Traffic& other) const {
    return feeds(other) || other.feeds(*this) || meet(written, other.written);
  }

 private:
  static bool meet(const IdSet& a, const IdSet& b) {
    return std::ranges::any_of(a, [&](uint64_t id) { return b.contains(id); });
  }

  // Parameters that may alias count as one.
  static uint64_t identity(const Storage& storage, const Function& function) {
    const bool may_alias = std::ranges::any_of(function.parameters, [&](const Parameter& each) {
      return each.tensor == storage && each.may_alias;
    });
    return may_alias ? UINT64_MAX : storage->id;
  }
};

// Leaves out the blocks that reduce along `loop`, whose result only one thread touches.
void add_carried(Traffic& traffic, const Stmt& stmt, const For* loop, const Function& function) {
  if (const auto* block = stmt.as<Block>(); block && loop && any_uses(block->reduced, loop->var))
    return;
  traffic.add_own(stmt, function);
  for_each_body(stmt, [&](const Stmt& body) { add_carried(traffic, body, loop, function); });
}

bool iterations_conflict(const Stmt& loop, const Function& function) {
  if (loop.as<For>() && is_int(loop.as<For>()->extent, 1)) return false;
  Traffic traffic;
  add_carried(traffic, loop, loop.as<For>(), function);
  // Blocks vouch that their instances store to different elements.
  return contains_a<Block>(loop) ? traffic.feeds(traffic) : traffic.conflicts(traffic);
}

// A bit for each axis of threads that a loop in `stmt` binds.
unsigned axes_bound_in(const Stmt& stmt) {
  unsigned axes = 0;
  visit(stmt, [&](const Stmt& each) {
    if (is_thread_loop(each)) axes |= axis_bit(*each.as<For>());
  });
  return axes;
}

// Whether all threads that enter `stmt` together go through its bodies together.
bool keeps_threads_together(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  return stmt.as<Block>() || (loop && as_int(loop->extent) && !can_leave(loop->body));
}

// `body` is run by a whole block of threads, inside loops over the axes in `bound`.
Stmt with_barriers(const Stmt& body, unsigned bound, const Function& function) {
  Stmts stmts;
  Traffic pending;
  for (const Stmt& stmt : statements(body)) {
    const Stmt barrier = perform(stmt.location(), Op::SyncThreads);
    Traffic own;
    own.add(stmt, function);
    if (pending.conflicts(own)) stmts.push_back(barrier);
    if (!stmts.empty() && as_call(stmts.back(), Op::SyncThreads)) pending = {};
    if (as_call(stmt, Op::SyncThreads)) pending = {};
    pending.add(stmt, function);
    const unsigned inside = bound | (is_thread_loop(stmt) ? axis_bit(*stmt.as<For>()) : 0);
    if (inside != 0 && ((axes_bound_in(stmt) & ~inside) == 0 || !keeps_threads_together(stmt))) {
      stmts.push_back(stmt);
      continue;
    }
    const bool repeats =
        is_sequential_loop(stmt) && !is_bound_loop(stmt) && iterations_conflict(stmt, function);
    stmts.push_back(map_bodies(stmt, [&](const Stmt& inner) {
      return seq({repeats ? barrier : Stmt(), with_barriers(inner, inside, function)});
    }));
  }
  return seq(stmts);
}

// Whether the threads along one axis of `loops` all store to the same element of a tensor.
bool is_common_store(const Stmt& stmt, const std::vector<For>& loops, const IdSet& named) {
  const auto* store = stmt.as<Store>();
  if (!store || store->view.space() != Space::Global) return false;
  const Expr offset = logical_offset(store->view, store->indices, kInt64);
  unsigned axes = 0, used = 0;
  for (const For& loop : loops) {
    if (!is_int(loop.extent, 1)) axes |= axis_bit(loop);
    if (uses(offset, loop.var)) used |= axis_bit(loop);
  }
  return is_pure(offset) && !uses_any(offset, named) && (axes & ~used) != 0;
}

// Threads that all read an element and then all store its next value count on running in step, as
// TVM's kernel that merges attention states does. A barrier before the store makes that so.
Stmt with_reads_first(const Stmt& body, std::vector<For> loops, IdSet named,
                      const Function& function) {
  Stmts stmts;
  Traffic earlier;
  for (const Stmt& stmt : statements(body)) {
    if (const auto* let = stmt.as<Let>()) named.insert(let->var.id());
    if (is_common_store(stmt, loops, named) &&
        earlier.read.contains(stmt.as<Store>()->view.storage->id))
      stmts.push_back(perform(stmt.location(), Op::SyncThreads));
    if (!stmts.empty() && as_call(stmts.back(), Op::SyncThreads)) earlier = {};
    earlier.add(stmt, function);
    const bool reduces = stmt.as<Block>() && !stmt.as<Block>()->reduced.empty();
    if (reduces || !(is_block_loop(stmt) || keeps_threads_together(stmt))) {
      stmts.push_back(stmt);
      continue;
    }
    if (is_thread_loop(stmt)) loops.push_back(*stmt.as<For>());
    stmts.push_back(map_bodies(
        stmt, [&](const Stmt& inner) { return with_reads_first(inner, loops, named, function); }));
    if (is_thread_loop(stmt)) loops.pop_back();
  }
  return seq(stmts);
}

}  // namespace

void order_thread_loops(Module& module, const PassContext& /*context*/) {
  if (!binds_threads(module.host.body)) return;
  Site::rewrite(module, [](const Stmt& stmt, Site& site) {
    if (!is_device_code(stmt)) return Stmt();
    if (!binds_threads(stmt)) return stmt;
    return with_reads_first(with_barriers(stmt, 0, site.function()), {}, {}, site.function());
  });
}

}  // namespace tirc::passes
