// Programmatic dependent launch. A kernel starts while the one before it drains, and waits for that
// one just before it first reaches outside its block:
//
//   mbarrier_init(...)                mbarrier_init(...)
//   x = A[i]                  ->      pdl_sync()
//                                     pdl_trigger()     # Only if tirc made the next kernel too.
//                                     x = A[i]
//
// The trigger lets the next kernel start as early. Some kernels of other libraries read before they
// wait, so the last kernel of a call has no trigger unless the user asks for it.
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool reaches_outside(const Stmt& stmt, const Function& function) {
  const Effects effects = effects_of(stmt, function);
  // TMA names its tensor only through a map.
  return effects.touches(Space::Global) || effects.observable ||
         calls(stmt, [](const OpInfo& row) { return row.traits.async_proxy; });
}

// A kernel that starts early may not use the read-only cache, and so its loads cannot pass its
// stores.
bool loads_after_storing(const Stmt& stmt, bool& stored) {
  bool found = false;
  for_each_own_access(stmt, [&](const Access& access) {
    if (access.view.space() != Space::Global || access.form != Access::Form::Element) return;
    found = found || (stored && access.reads);
    stored = stored || access.writes;
  });
  const bool before = stored;
  for_each_body(stmt, [&](const Stmt& body) {
    // The arms of a branch do not follow each other.
    bool in_arm = before;
    found = loads_after_storing(body, stmt.as<If>() ? in_arm : stored) || found;
    stored = stored || in_arm;
  });
  return found;
}

// Blocks that move this little end as fast as the GPU can start them, and overlap halves that rate.
bool has_many_tiny_blocks(const Stmt& stmt) {
  constexpr int64_t kTinyBytes = 4096;
  constexpr double kManyBlocks = 2048;
  const Kernel& kernel = *stmt.as<Kernel>();
  double blocks = 1;
  for (const Expr& extent : kernel.grid)
    blocks *= static_cast<double>(as_int(extent).value_or(INT32_MAX));
  int64_t bytes = 0;
  for_each_access(stmt, [&](const Access& access) {
    if (access.view.space() == Space::Global) bytes += access.view.type.bytes() * access.lanes;
  });
  return blocks > kManyBlocks && bytes * element_count(kernel.threads) < kTinyBytes &&
         !contains(
             stmt,
             [](const Stmt& each) {
               return is_sequential_loop(each) || each.as<MakeTensorMap>() ||
                      as_call(each, Op::CpAsync);
             });
}

// By one thread, as far as the loops' lengths are known.
double count_loads(const Stmt& stmt) {
  double loads = 0;
  for_each_own_access(stmt, [&](const Access& access) {
    loads += access.view.space() == Space::Global && access.form == Access::Form::Element &&
             access.reads;
  });
  const double trips =
      stmt.as<For>() ? static_cast<double>(as_int(stmt.as<For>()->extent).value_or(1)) : 1;
  for_each_body(stmt, [&](const Stmt& body) { loads += trips * count_loads(body); });
  return loads;
}

// Such a kernel runs too long to gain from an early start, and ptxas schedules loads more freely
// where they may use the read-only cache.
bool loads_for_long(const Stmt& stmt, const Target& target) {
  constexpr double kManyLoads = 4096;
  // A dynamic grid may be small. But a producer that waits for each index in turn starves its
  // consumers, which costs more than a small grid gains.
  const int assumed = calls(stmt, Op::MbarrierWait) && calls(stmt, Op::CpAsync) ? 32 : 1;
  const std::optional<Shape> grid = as_ints(stmt.as<Kernel>()->grid);
  const int64_t blocks_per_sm =
      grid ? (element_count(*grid) - 1) / target.limits.num_sms + 1 : assumed;
  return !stmt.as<Kernel>()->options.persistent &&
         count_loads(stmt) * static_cast<double>(blocks_per_sm) >= kManyLoads;
}

// Whether running `stmt` is sure to start a kernel.
bool surely_launches(const Stmt& stmt, Analyzer& analyzer) {
  if (const auto* kernel = stmt.as<Kernel>())
    return std::ranges::all_of(
        kernel->grid, [&](const Expr& extent) { return analyzer.can_prove(lt(0, extent)); });
  if (const auto* branch = stmt.as<If>())
    return surely_launches(branch->then_body, analyzer) &&
           (analyzer.can_prove(branch->condition) ||
            (branch->else_body && surely_launches(branch->else_body, analyzer)));
  return stmt.as<Seq>() && std::ranges::any_of(statements(stmt), [&](const Stmt& each) {
           return surely_launches(each, analyzer);
         });
}

// Whether, if `kernel` has blocks, the call launches another kernel after it.
bool has_successor(const Stmt& kernel, const Stmt& body, Analyzer& analyzer) {
  const Analyzer::Scope scope(analyzer);
  for (const Expr& extent : kernel.as<Kernel>()->grid) analyzer.assume(lt(0, extent));
  const auto holds_kernel = [&](const Stmt& stmt) {
    return contains(stmt, [&](const Stmt& each) { return each.same_as(kernel); });
  };
  const Stmts stmts = statements(body);
  const auto owner = std::find_if(stmts.rbegin(), stmts.rend(), holds_kernel);
  bool found = std::any_of(stmts.rbegin(), owner,
                           [&](const Stmt& later) { return surely_launches(later, analyzer); });
  if (!owner->same_as(kernel))
    for_each_body(*owner, [&](const Stmt& inner) {
      found = found || (holds_kernel(inner) && has_successor(kernel, inner, analyzer));
    });
  return found;
}

}  // namespace

void overlap_launches(Module& module, const PassContext& context) {
  if (!context.target.has(Feature::Hopper)) return;
  const Stmt host = module.host.body;
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    Kernel kernel = *stmt.as<Kernel>();
    bool stored = false;
    if (kernel.options.dependent_launch || kernel.options.cooperative ||
        calls(stmt, Op::GridDependencyLaunch) || loads_after_storing(stmt, stored) ||
        has_many_tiny_blocks(stmt) || loads_for_long(stmt, context.target))
      return stmt;
    Stmts body = statements(kernel.body);
    const auto start = std::ranges::find_if(body, [&](const Stmt& each) {
      return reaches_outside(each, site.function()) || can_leave(each);
    });
    // A block that never triggers does so as it ends, after all that it writes.
    const bool triggers =
        context.early_launch_trigger || has_successor(stmt, host, site.analyzer());
    body.insert(start,
                seq({perform(stmt.location(), Op::GridDependencyWait),
                     triggers ? perform(stmt.location(), Op::GridDependencyLaunch) : Stmt()}));
    kernel.body = seq(body);
    kernel.options.dependent_launch = true;
    return stmt.with(kernel);
  });
}

}  // namespace tirc::passes
