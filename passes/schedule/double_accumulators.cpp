// Where each iteration uses the result of its one GEMM, the next GEMM cannot start until it has
// done so. With the loop unrolled once, each half has its own accumulator and tiles, and the
// planner can run one half's GEMM beside the other's arithmetic:
//
//   for k in range(32):                      for k in range(16):
//       part = gemm(a[k], b[k])      ->          other = gemm(a[2 * k], b[2 * k])
//       total += part * scale[k]                 total += other * scale[2 * k]
//                                                part = gemm(a[2 * k + 1], b[2 * k + 1])
//                                                total += part * scale[2 * k + 1]
//
// The same holds where the threads compute an operand, as in unpacking weights: with two tiles for
// it, they fill one while the GEMM reads the other.
#include <algorithm>

#include "passes/analysis/async_copy.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// One warpgroup overlaps with a second block instead, and three or more leave no registers.
constexpr int kThreads = 2 * kWarpgroupSize;
constexpr int64_t kMostFragmentRegisters = 200;

// Whether the threads themselves work out the tile's elements.
bool computes_tile(const Stmt& fill, Site& site) {
  return fill.as<Parallel>() && (!loaded_shared_tile(fill) || !as_async_copy(fill, site));
}

// The tiles, and a cleared accumulator, each of which the body overwrites before it reads it. None
// if the loop is of another kind.
std::vector<Storage> find_doubled(const For& loop, Site& site) {
  const Stmts stmts = statements(loop.body);
  std::vector<Storage> doubled;
  IdSet computed;
  int gemms = 0;
  bool fetches = false, gains = false;
  for (auto stmt = stmts.begin(); stmt != stmts.end(); ++stmt) {
    Storage storage = filled_shared_tile(*stmt);
    if (storage && computes_tile(*stmt, site))
      computed.insert(storage->id);
    else
      fetches |= loaded_shared_tile(*stmt) != nullptr;
    if (contains_a<Gemm>(*stmt)) {
      const auto* gemm = stmt->as<Gemm>();
      if (!gemm || gemm->op != Op::TileWgmma || ++gemms > 1) return {};
      if (is_int(gemm->clear, 1)) storage = gemm->c.view.storage;
      gains = storage || computed.contains(gemm->a.view.storage->id) ||
              computed.contains(gemm->b.view.storage->id);
    }
    if (!storage) continue;
    if (touches(seq(Stmts(stmts.begin(), stmt)), storage)) return {};
    doubled.push_back(storage);
  }
  return gains && fetches ? doubled : std::vector<Storage>();
}

Stmt unroll_once(const Stmt& stmt, const Stmt& kernel, Site& site, const PassContext& context) {
  const auto* loop = stmt.as<For>();
  if (!loop || loop->stages == 0 || loop->loop_kind != ForKind::Serial || can_leave(loop->body) ||
      as_int(loop->extent).value_or(4) < 4)
    return {};
  const std::vector<Storage> doubled = find_doubled(*loop, site);
  if (doubled.empty()) return {};
  const auto give_up = [&](std::string_view reason) {
    remark_on(
        kernel, stmt.location(),
        fmt::format("the loop is not unrolled to run its GEMM beside its arithmetic: {}", reason),
        context.diagnostics);
    return Stmt();
  };
  if (!site.analyzer().is_multiple(loop->extent, 2)) return give_up("its length may be odd");
  std::map<uint64_t, Allocate> allocations;
  visit(kernel, [&](const Stmt& each) {
    if (const auto* allocate = each.as<Allocate>()) allocations[allocate->storage->id] = *allocate;
  });
  int64_t registers = peak_fragment_bytes(kernel) / 4 / kThreads;
  int64_t bytes = plan_shared(kernel, false).static_bytes;
  Stmts copies;
  Stmt first = loop->body;
  for (const Storage& storage : doubled) {
    Allocate copy = allocations.at(storage->id);
    registers += registers_of(copy);
    // Each half needs two stages of what is fetched.
    const bool is_computed = std::ranges::any_of(statements(loop->body), [&](const Stmt& each) {
      return filled_shared_tile(each) == storage && computes_tile(each, site);
    });
    if (storage->space == Space::Shared)
      bytes += (is_computed ? 1 : 3) * as_int(allocated_bytes(copy)).value();
    copy.storage = make_storage(storage->name + "_even", storage->space, storage->type,
                                storage->shape, storage->location);
    first = replace_storage(first, storage, copy.storage);
    first = rewrite(first, [&](const Stmt& each) {
      return each.as<Allocate>() && each.as<Allocate>()->storage == storage ? seq({}) : each;
    });
    copies.push_back(stmt.with(copy));
  }
  if (registers > kMostFragmentRegisters) return give_up("it would need too many registers");
  if (bytes > shared_memory_budget(kernel, context.target))
    return give_up("twice its tiles do not fit in shared memory");
  const Var pair(loop->var.name(), loop->var.type());
  const Stmt body = seq({refresh_definitions(substitute(first, {{loop->var.id(), pair * 2}})),
                         substitute(loop->body, {{loop->var.id(), pair * 2 + 1}})});
  return seq({seq(copies), stmt.with(For{pair, loop->extent / 2, body, ForKind::Serial,
                                         std::max((loop->stages + 1) / 2, 2)})});
}

}  // namespace

void double_accumulators(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const Kernel& fields = *kernel.as<Kernel>();
    if (fields.threads[0] != kThreads || fields.options.resident_blocks > 1 ||
        !calls(kernel, Op::TileWgmma) || !can_specialize(kernel, context.target))
      return kernel;
    return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) {
      return site.enclosing<ThreadSet>() ? stmt : unroll_once(stmt, kernel, site, context);
    });
  });
}

}  // namespace tirc::passes
