// For the tcgen05 GEMMs that no warp of their own issues: moves each accumulator to tensor
// memory for its GEMMs, and back for the statements that touch it, as seldom as it can.
//
//   for k in range(n):                 store(out)
//       gemm(q, keys, scores)          for k in range(n):
//       ...                                gemm(q, keys, scores'); wait; load(scores)
//       out[i, j] *= scale[i]    ->        ...
//       gemm(weights, v, out)              load(out); out[i, j] *= scale[i]; store(out)
//                                          store(weights); gemm(weights', v, out'); wait
//                                      load(out)
#include "passes/tensor/move_accumulators.h"

#include <algorithm>
#include <utility>

#include "passes/analysis/accumulations.h"
#include "passes/analysis/effects.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

const Gemm* gemm_into_fragment(const Stmt& stmt) {
  const Gemm* gemm = as_tensor_gemm(stmt);
  return gemm && gemm->c.view.space() == Space::Fragment ? gemm : nullptr;
}

enum class Place { Registers, TensorMemory };

// Follows one fragment through the kernel.
class SumMover {
 public:
  // `wait` ends any GEMM that may still be in flight.
  SumMover(TensorTile tile, Var thread, Stmt wait)
      : tile_(std::move(tile)),
        accumulator_(tile_.fragment.storage),
        thread_(std::move(thread)),
        wait_(std::move(wait)) {}

  // The accumulator is at `home` when the body starts, and when it ends.
  Stmt move_in(const Stmt& body, Place home) const {
    Stmts result;
    Place place = home;
    bool outlives_body = true;
    const auto bring_to = [&](Place wanted, const Location& at) {
      if (std::exchange(place, wanted) == wanted) return;
      result.push_back(wait_ ? wait_ : perform(at, Op::Tcgen05FenceAfter));
      result.push_back(wanted == Place::Registers ? tile_.load(int32(0), boolean(true), thread_, at)
                                                  : tile_.store(thread_, at));
    };
    for (Stmt stmt : statements(body)) {
      const Location at = stmt.location();
      if (stmt.as<Allocate>() && stmt.as<Allocate>()->storage == accumulator_) {
        outlives_body = false;
        place = Place::Registers;
      } else if (only_accumulates(stmt, accumulator_)) {
        if (stmt.as<Gemm>() && is_int(stmt.as<Gemm>()->clear, 1)) place = Place::TensorMemory;
        bring_to(Place::TensorMemory, at);
      } else if (contains(stmt, [&](const Stmt& each) { return is_own_gemm(each); })) {
        const Place inner = ends_with_gemm(stmt) ? Place::TensorMemory : Place::Registers;
        bring_to(inner, at);
        stmt = map_bodies(stmt, [&](const Stmt& each) { return move_in(each, inner); });
      } else if (touches(stmt, accumulator_) || can_leave(stmt)) {
        bring_to(Place::Registers, at);
      }
      result.push_back(stmt);
    }
    if (outlives_body) bring_to(home, accumulator_->location);
    return seq(result);
  }

 private:
  bool is_own_gemm(const Stmt& stmt) const {
    return stmt.as<Gemm>() && stmt.as<Gemm>()->c.view.storage == accumulator_;
  }

  // Whether each iteration of a loop leaves the accumulator in tensor memory for the next.
  bool ends_with_gemm(const Stmt& stmt) const {
    const auto* loop = stmt.as<For>();
    if (!loop || can_leave(loop->body) || !is_pure(loop->extent)) return false;
    const Stmts stmts = statements(loop->body);
    const auto last = std::find_if(stmts.rbegin(), stmts.rend(),
                                   [&](const Stmt& each) { return touches(each, accumulator_); });
    return only_accumulates(*last, accumulator_) && !contains(stmt, [&](const Stmt& each) {
             return each.as<Allocate>() && each.as<Allocate>()->storage == accumulator_;
           });
  }

  const TensorTile tile_;
  const Storage accumulator_;
  const Var thread_;
  const Stmt wait_;
};

}  // namespace

MovedAccumulators move_accumulators_in(const Stmt& body, const Var& thread, TensorSpace& space) {
  Stmts gemms;
  visit(body, [&](const Stmt& each) {
    if (gemm_into_fragment(each)) gemms.push_back(each);
  });
  if (gemms.empty()) return {{}, body};
  const Location& start = gemms[0].location();
  const View done = whole(make_storage("gemm_done", Space::Shared, kUInt64, {int32(1)}, start)),
             phase = whole(make_storage("gemm_phase", Space::Local, kInt32, {int32(1)}, start));
  const Expr barrier = address(done, {int32(0)}), parity = load(phase, {int32(0)});
  // For the last GEMM so far. A new barrier counts as having completed phase 1.
  const Stmt wait = seq({perform(start, Op::MbarrierWait, {barrier, parity}),
                         perform(start, Op::SyncWarp), perform(start, Op::Tcgen05FenceAfter)});
  const bool waits_late =
      std::ranges::any_of(gemms, [](const Stmt& each) { return !!each.as<Gemm>()->barrier; });
  const Stmt late_wait = waits_late ? wait : Stmt();

  Stmt moved = body;
  std::map<uint64_t, TensorTile> tiles;
  for (const Stmt& each : gemms) {
    const Gemm& gemm = *each.as<Gemm>();
    for (const Storage& storage : {gemm.c.view.storage, gemm.a.view.storage}) {
      if (storage->space != Space::Fragment || tiles.contains(storage->id)) continue;
      const TensorTile& tile = tiles[storage->id] = space.add(storage, 1);
      if (storage == gemm.c.view.storage)
        moved = SumMover(tile, thread, late_wait).move_in(moved, Place::Registers);
    }
  }
  moved = rewrite(moved, [&](const Stmt& each) {
    if (!gemm_into_fragment(each)) return each;
    const Location& at = each.location();
    Gemm gemm = *each.as<Gemm>();
    Stmt stage_a;
    if (gemm.a.view.space() == Space::Fragment) {
      const TensorTile& a = tiles.at(gemm.a.view.storage->id);
      stage_a = a.store(thread, at);
      gemm.a = a.region(int32(0));
    }
    gemm.c = tiles.at(gemm.c.view.storage->id).region(int32(0));
    if (gemm.barrier) gemm.op = Op::TileTcgen05;
    // The barrier also keeps a slow thread from missing a whole phase.
    return seq({late_wait, stage_a, perform(at, Op::Tcgen05FenceBefore),
                perform(at, Op::SyncThreads), each.with(gemm),
                when(eq(thread, 0), perform(at, Op::Tcgen05Commit, {barrier})),
                each.with(Store{phase, {int32(0)}, parity ^ 1}), gemm.barrier ? Stmt() : wait});
  });
  return {seq({{Allocate{.storage = done.storage, .self_ordered = true, .alignment = 8}, start},
               {Allocate{phase.storage}, start},
               {Store{phase, {int32(0)}, int32(1)}, start},
               when(eq(thread, 0), seq({perform(start, Op::MbarrierInit, {barrier, int32(1)}),
                                        perform(start, Op::FenceMbarrierInit)}))}),
          seq({moved, late_wait})};
}

void move_accumulators(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::TensorMemory)) return;
  Site::rewrite_kernels(module, [](const Stmt& stmt, Site&) {
    Kernel kernel = *stmt.as<Kernel>();
    TensorSpace space(stmt);
    const MovedAccumulators moved = move_accumulators_in(kernel.body, kernel.thread_vars[0], space);
    if (!moved.prologue) return stmt;
    kernel.body = moved.body;
    kernel.options.plan.push_back(
        fmt::format("the first thread issues each GEMM to tcgen05; {} columns of tensor memory",
                    space.columns()));
    return space.allocate_in(stmt.with(kernel), moved.prologue);
  });
}

}  // namespace tirc::passes
