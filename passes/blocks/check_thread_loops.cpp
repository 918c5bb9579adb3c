// Refuses a local that gathers over a loop over threads and is then stored as the total. Each
// thread holds only its own term, so the threads would race to store different values.
//
//   for t in range(64, kind="thread_x"):
//       sum[0] = sum[0] + A[t]
//   B[0] = sum[0]
#include <map>

#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

class ShareFinder {
 public:
  // `loops` are those over threads around `stmt`, but for the axes that a block reduces across.
  void walk(const Stmt& stmt, std::vector<const For*> loops, unsigned bound) {
    if (stmt.as<Store>()) check(stmt, bound);
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.writes && access.view.space() == Space::Local) note_write(stmt, access, loops);
    });
    if (is_thread_loop(stmt) && !is_int(stmt.as<For>()->extent, 1)) {
      loops.push_back(stmt.as<For>());
      bound |= axis_bit(*stmt.as<For>());
    }
    if (const auto* block = stmt.as<Block>(); block && calls(stmt, Op::ReductionStart))
      std::erase_if(loops, [&](const For* loop) { return any_uses(block->reduced, loop->var); });
    for_each_body(stmt, [&](const Stmt& body) { walk(body, loops, bound); });
    if (const auto* all = stmt.as<AllReduce>())
      for (const Expr& value : all->values) shares_.erase(value.as<Load>()->view.storage->id);
  }

 private:
  void note_write(const Stmt& stmt, const Access& write, const std::vector<const For*>& loops) {
    const uint64_t id = write.view.storage->id;
    const auto* store = stmt.as<Store>();
    if (!store || count_accesses(stmt, write.view.storage) < 2 || has_effect(store->value)) {
      shares_.erase(id);  // It starts anew, or takes in other threads' values by a shuffle.
      return;
    }
    for (const For* loop : loops)
      if (uses(store->value, loop->var) && !any_uses(store->indices, loop->var))
        shares_[id] |= axis_bit(*loop);
  }

  void check(const Stmt& stmt, unsigned bound) const {
    const Space space = stmt.as<Store>()->view.space();
    if (space != Space::Global && space != Space::Shared) return;
    for_each_own_access(stmt, [&](const Access& access) {
      const auto share = shares_.find(access.view.storage->id);
      if (share != shares_.end() && (share->second & ~bound) != 0)
        throw CompileError(
            stmt.location(),
            fmt::format("each thread holds only its own part of '{}'; sum in a block with a "
                        "reduction axis and a T.init, or by T.tvm_thread_allreduce",
                        access.view.name()));
    });
  }

  std::map<uint64_t, unsigned> shares_;  // By storage: the axes along which threads' parts differ.
};

}  // namespace

void check_thread_loops(Module& module, const PassContext& /*context*/) {
  if (binds_threads(module.host.body)) ShareFinder().walk(module.host.body, {}, 0);
}

}  // namespace tirc::passes
