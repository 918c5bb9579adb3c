// Writes an all-reduce as shuffles within each warp, and shared memory between warps. For a sum of
// `v` over 64 threads:
//
//   for bit in 1, 2, 4, 8, 16:  v += shuffle_xor(v, bit)
//   if tx % 32 == 0:            exchange[tx // 32] = v
//   v = exchange[tx % 2]        # insert-barriers puts a barrier before this
//   v += shuffle_xor(v, 1)
#include <algorithm>

#include "passes/analysis/uniformity.h"
#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Shuffles combine the threads that differ only in some bits of their lane. If that leaves several
// parts, each puts its value in shared memory, and every warp combines them in the same order.
class AllReduceLowerer {
 public:
  AllReduceLowerer(const Stmt& stmt, const Kernel& kernel)
      : stmt_(stmt), node_(*stmt.as<AllReduce>()), lane_(flat_thread(kernel) % kWarpSize) {
    int64_t place = 1;
    for (size_t axis = 0; axis < kernel.threads.size(); place *= kernel.threads[axis++]) {
      const Var& var = kernel.thread_vars[axis];
      const int64_t extent = kernel.threads[axis];
      if (!any_uses(node_.threads, var)) {
        group_ = group_ + var * groups_;
        groups_ *= extent;
        continue;
      }
      int64_t shuffled = 1;
      for (; extent % (shuffled * 2) == 0 && kWarpSize % (place * shuffled * 2) == 0; shuffled *= 2)
        lane_bits_ |= place * shuffled;
      leads_ = logical_and(leads_, eq(var % shuffled, 0));
      part_ = part_ + var / shuffled * parts_;
      parts_ *= extent / shuffled;
    }
  }

  bool uses_shared_memory() const { return parts_ > 1; }
  Stmt run() const {
    return seq({shuffles(lane_bits_), uses_shared_memory() ? exchange() : Stmt()});
  }

 private:
  Stmt shuffles(int64_t bits) const {
    Stmts stmts;
    for (int bit = 1; bit < kWarpSize; bit *= 2) {
      if ((bits & bit) == 0) continue;
      for (size_t i = 0; i < node_.values.size(); ++i)
        stmts.push_back(assign(
            stmt_.location(), node_.others[i],
            call(Op::ShuffleXor, {members(), node_.values[i], int32(bit), int32(kWarpSize)})));
      stmts.push_back(refresh_definitions(node_.body));
    }
    return seq(stmts);
  }

  // Just the lanes that reduce together, since a guard may keep the others away.
  Expr members() const {
    uint32_t pattern = 0;
    for (int lane = 0; lane < kWarpSize; ++lane)
      if ((lane & ~lane_bits_) == 0) pattern |= 1U << lane;
    if (pattern == UINT32_MAX) return constant(kUInt32, pattern);
    const Expr first = binary(Op::BitAnd, lane_, kWarpSize - 1 - lane_bits_);
    return call(Op::Shl, {constant(kUInt32, pattern), cast(kUInt32, first)});
  }

  Stmt exchange() const {
    const bool has_lane_for_each = lane_bits_ == kWarpSize - 1 && kWarpSize % parts_ == 0;
    const Var next("part", kInt32);
    Stmts allocations, puts, firsts, gets;
    for (size_t i = 0; i < node_.values.size(); ++i) {
      const Expr& value = node_.values[i];
      const View slots =
          whole(make_storage(value.as<Load>()->view.name() + "_exchange", Space::Shared,
                             value.type(), index_constants({parts_, groups_}), stmt_.location()));
      allocations.push_back(stmt_.with(Allocate{slots.storage}));
      puts.push_back(assign(stmt_.location(), load(slots, {part_, group_}), value));
      firsts.push_back(
          assign(stmt_.location(), value,
                 load(slots, {has_lane_for_each ? lane_ % parts_ : int32(0), group_})));
      gets.push_back(assign(stmt_.location(), node_.others[i], load(slots, {next + 1, group_})));
    }
    const Stmt fold = seq({seq(gets), refresh_definitions(node_.body)});
    return seq({seq(allocations), when(leads_, seq(puts)), seq(firsts),
                has_lane_for_each ? shuffles(parts_ - 1)
                                  : stmt_.with(For{next, int32(parts_ - 1), fold})});
  }

  const Stmt& stmt_;
  const AllReduce& node_;
  const Expr lane_;
  int64_t lane_bits_ = 0;
  Expr group_ = int32(0), part_ = int32(0), leads_ = boolean(true);
  int64_t groups_ = 1, parts_ = 1;
};

// Threads that reduce through shared memory run the loops around it in step, even if their
// conditions look as if they could differ. A barrier in each says so.
Stmt keep_loops_in_step(const Stmt& kernel) {
  const Uniformity uniformity(kernel);
  const auto exchanges = [&](const Stmt& stmt) {
    return stmt.as<AllReduce>() &&
           AllReduceLowerer(stmt, *kernel.as<Kernel>()).uses_shared_memory();
  };
  return rewrite(kernel, [&](const Stmt& stmt) {
    if (stmt.as<If>() || !uniformity.diverges(stmt) || !contains(stmt, exchanges)) return stmt;
    return map_bodies(stmt, [&](const Stmt& body) {
      return seq({perform(stmt.location(), Op::SyncThreads), body});
    });
  });
}

// Refuses a loop that cannot run in step, since its extent is a formula of the thread's number.
void require_same_trips(const Stmt& stmt, Site& site) {
  for (const Stmt& owner : site.device_owners()) {
    const auto* loop = owner.as<For>();
    if (!loop || !is_pure(loop->extent)) continue;
    const Expr extent = site.analyzer().simplify(loop->extent);
    for (const Var& thread : site.enclosing<Kernel>()->thread_vars)
      if (uses(extent, thread))
        throw CompileError(
            stmt.location(),
            "this reduction needs a barrier, which not all threads of the block may reach",
            {{owner.location(), "this differs between threads"}});
  }
}

}  // namespace

void lower_all_reduce(Module& module, const PassContext& /*context*/) {
  if (!contains_a<AllReduce>(module.host.body)) return;
  Site::rewrite_kernels(module,
                        [](const Stmt& kernel, Site&) { return keep_loops_in_step(kernel); });
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    if (!stmt.as<AllReduce>()) return Stmt();
    const AllReduceLowerer lowerer(stmt, *site.enclosing<Kernel>());
    if (lowerer.uses_shared_memory()) require_same_trips(stmt, site);
    return lowerer.run();
  });
}

}  // namespace tirc::passes
