// Gives each buffer in tensor memory its columns, within one allocation that lasts the whole
// kernel.
//
//   c = allocate([128, 64], "tensor")      ->      first warp: allocate 128 columns at `base`
//   d = allocate([128, 32], "tensor")              c at base; d at base + 64
//                                                  ...
//                                                  first warp: free them
#include "passes/manual/place_tensor_memory.h"

#include <algorithm>
#include <bit>

#include "passes/analysis/accesses.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/tensor_memory.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int64_t kFewestColumns = 32;
constexpr int64_t kMostColumns = 512;
constexpr int64_t kColumnAlignment = 16;

Stmt fenced_barrier(const Location& at, const Stmt& meet_pair) {
  return seq({perform(at, Op::Tcgen05FenceBefore), perform(at, Op::SyncThreads), meet_pair,
              perform(at, Op::Tcgen05FenceAfter)});
}

void refuse_other_accesses(const Stmt& stmt) {
  for_each_own_access(stmt, [&](const Access& access) {
    if (access.view.space() != Space::Tensor) return;
    const auto* copy = stmt.as<Copy>();
    const auto* gemm = stmt.as<Gemm>();
    const bool allowed =
        (copy && copy->op == Op::TileCopy) || (gemm && gemm->op == Op::TileTcgen05);
    const bool is_scale = access.form == Access::Form::Address &&
                          ((gemm && !gemm->scales.empty()) || as_call(stmt, Op::Tcgen05CopyScales));
    if (!is_scale && (!allowed || access.form != Access::Form::Region))
      throw CompileError(stmt.location(),
                         fmt::format("'{}' is in tensor memory, which only a copy or tcgen05_gemm "
                                     "can reach: copy it to or from a fragment",
                                     access.view.name()));
  });
}

Stmt place(const Stmt& kernel) {
  const Var base("tensor_base", kInt32);
  int64_t columns = 0;
  Location location;
  const Stmt placed = edit_allocations(kernel, [&](Allocate& allocate) {
    if (allocate.storage->space != Space::Tensor) return;
    location = allocate.storage->location;
    columns = (columns + kColumnAlignment - 1) / kColumnAlignment * kColumnAlignment;
    allocate.byte_offset = base + columns;
    columns += tensor_columns(*allocate.storage);
    if (columns > kMostColumns)
      throw CompileError(location, fmt::format("with '{}' the kernel needs {} columns of tensor "
                                               "memory, and there are {}",
                                               allocate.storage->name, columns, kMostColumns));
  });
  if (columns == 0) return kernel;
  visit(kernel, [](const Stmt& stmt) { refuse_other_accesses(stmt); });
  return with_tensor_memory(placed, base, columns, location);
}

}  // namespace

Stmt with_tensor_memory(const Stmt& stmt, const Var& base, int64_t columns, const Location& at) {
  Kernel kernel = *stmt.as<Kernel>();
  if (kernel.threads[0] % kWarpSize != 0 || can_leave(kernel.body))
    throw CompileError(at,
                       "a kernel that uses tensor memory needs whole warps, which run to its end");
  const Expr size = int32(std::bit_ceil<uint64_t>(std::max(columns, kFewestColumns)));
  const Expr in_first_warp = lt(kernel.thread_vars[0], kWarpSize);
  const Stmt meet_pair = kernel.options.cta_pairs ? perform(at, Op::ClusterSync) : Stmt();
  Stmts stmts;
  const View slot = allocate_temporary(stmts, "tensor_memory", Space::Shared, kInt32, {1}, at);
  Stmts body = statements(kernel.body);
  const Stmt end = seq({fenced_barrier(at, meet_pair),
                        when(in_first_warp, perform(at, Op::TmemFree, {base, size}))});
  // Blocks that split a loop meet without their other roles, which must have left by then.
  const auto first_role = std::ranges::find_if(
      body, [&](const Stmt& each) { return each.as<ThreadSet>() && calls(each, Op::SyncSplits); });
  if (first_role == body.end())
    body.push_back(end);
  else
    *first_role = map_bodies(*first_role, [&](const Stmt& own) { return seq({own, end}); });
  kernel.body =
      seq({seq(stmts), meet_pair,
           when(in_first_warp, perform(at, Op::TmemAllocate, {address(slot, {int32(0)}), size})),
           fenced_barrier(at, meet_pair), Stmt(Let{base, load(slot, {int32(0)})}, at), seq(body)});
  return stmt.with(kernel);
}

void place_tensor_memory(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) { return place(kernel); });
}

}  // namespace tirc::passes
