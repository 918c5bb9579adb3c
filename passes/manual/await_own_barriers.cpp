// Some statements look synchronous, yet the hardware reports their end only through an mbarrier: a
// T.gemm into tensor memory, and a multicast copy that names no barrier. Each gets its own.
//
//   gemm(a, b, c)      ->      sync_threads()
//                              tcgen05_gemm(a, b, c); tcgen05_mma_arrive(done)
//                              mbarrier_wait_parity(done, parity); parity ^= 1
#include "passes/analysis/accesses.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// An mbarrier that one statement completes each time it runs, and the parity of its next phase.
class OwnBarrier {
 public:
  OwnBarrier(Stmts& prologue, const Kernel& kernel, const Location& at) : at_(at) {
    const Storage barrier = make_storage("done", Space::Shared, kUInt64, {int32(1)}, at);
    address_ = ir::address(whole(barrier), {int32(0)});
    prologue.emplace_back(Allocate{.storage = barrier, .self_ordered = true, .alignment = 8}, at);
    prologue.emplace_back(ThreadSet{0, 1,
                                    seq({perform(at, Op::MbarrierInit, {address_, int32(1)}),
                                         perform(at, Op::FenceMbarrierInit)})},
                          at);
    prologue.push_back(perform(at, kernel.options.cluster > 1 ? Op::ClusterSync : Op::SyncThreads));
    parity_ = allocate_temporary(prologue, "parity", Space::Local, kInt32, {1}, at);
    prologue.emplace_back(Store{parity_, {int32(0)}, int32(0)}, at);
  }

  const Expr& address() const { return address_; }

  Stmt wait() const {
    const Expr parity = load(parity_, {int32(0)});
    return seq({perform(at_, Op::MbarrierWait, {address_, parity}),
                Stmt(Store{parity_, {int32(0)}, parity ^ 1}, at_)});
  }

 private:
  Location at_;
  Expr address_;
  View parity_;
};

// The barrier in front keeps a slow thread from missing a whole phase.
Stmt await_gemm(const Stmt& stmt, const OwnBarrier& done) {
  const Location& at = stmt.location();
  Gemm gemm = *stmt.as<Gemm>();
  gemm.op = Op::TileTcgen05;
  return seq({perform(at, Op::SyncThreads), stmt.with(gemm),
              perform(at, Op::Tcgen05Arrive, {done.address()}), done.wait()});
}

// Every block must have finished with its tile before another block's load lands there.
Stmt await_multicast(const Stmt& stmt, const OwnBarrier& done, const Site& site) {
  const Location& at = stmt.location();
  if (site.thread_count() != site.enclosing<Kernel>()->threads[0])
    throw CompileError(at, "all of a block's threads must reach a multicast that has no barrier");
  Copy copy = *stmt.as<Copy>();
  copy.barrier = done.address();
  return seq({perform(at, Op::SyncThreads), perform(at, Op::ClusterSync), stmt.with(copy),
              stmt.with(ThreadSet{0, 1, perform(at, Op::MbarrierArrive, {done.address()})}),
              done.wait()});
}

}  // namespace

void await_own_barriers(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& original, Site& site) {
    Stmts prologue;
    const Stmt changed = site.rewrite_inside(original, [&](const Stmt& stmt, Site&) -> Stmt {
      const auto own = [&] {
        return OwnBarrier(prologue, *original.as<Kernel>(), stmt.location());
      };
      const auto* gemm = stmt.as<Gemm>();
      if (gemm && gemm->op == Op::TileGemm && gemm->c.view.space() == Space::Tensor)
        return await_gemm(stmt, own());
      const auto* copy = stmt.as<Copy>();
      return copy && copy->multicast && !copy->barrier ? await_multicast(stmt, own(), site)
                                                       : Stmt();
    });
    if (prologue.empty()) return original;
    return map_bodies(changed, [&](const Stmt& body) { return seq({seq(prologue), body}); });
  });
}

}  // namespace tirc::passes
