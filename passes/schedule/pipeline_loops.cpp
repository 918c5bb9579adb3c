// Runs ahead, by cp.async, the fetches that no producer has taken:
//
//   for k in pipelined(n, stages=3):        start(A[0], a[0]); start(A[1], a[1])
//       copy(A[k], a)                 ->    for k in range(n):
//       gemm(a, b, c)                           wait for a[k % 3]; start(A[k + 2], a[(k + 2) % 3])
//                                               gemm(a[k % 3], b, c)
#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/fetches.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"
#include "passes/schedule/staged_loop.h"

namespace tirc::passes {
namespace {

// The cp.async form of each gathering loop that has one.
using AsyncLoops = std::unordered_map<const void*, Stmt>;

class KernelPipeliner {
 public:
  KernelPipeliner(const Stmt& kernel, const Function& function, const AsyncLoops& async_loops,
                  int most_stages, const Target& target)
      : kernel_(kernel),
        function_(function),
        async_loops_(async_loops),
        most_stages_(most_stages),
        target_(target) {}

  Stmt run() {
    return edit_allocations(pipeline(kernel_, false), [&](Allocate& allocate) {
      if (!versions_.contains(allocate.storage->id)) return;
      allocate.versions = versions_[allocate.storage->id];
      allocate.self_ordered = true;
    });
  }

 private:
  Stmt pipeline(const Stmt& original, bool in_loop) {
    if (original.as<Parallel>()) return original;
    const bool repeats = in_loop || is_sequential_loop(original);
    Stmt stmt = map_bodies(original, [&](const Stmt& body) { return pipeline(body, repeats); });
    const auto* loop = stmt.as<For>();
    const int stages = loop ? std::min(loop->stages, most_stages_) : 0;
    if (stages < 2) return stmt;
    Fetches fetches(loop->body, kernel_, function_);
    fetches.keep_if([&](const Fetch& fetch) {
      // A fetch in an inner loop would need a version for each of that loop's iterations.
      return std::ranges::none_of(fetch.owners, is_sequential_loop) &&
             !versions_.contains(fetch.storage->id) && !contains(fetch.fill, [&](const Stmt& each) {
               return each.as<Parallel>() && !async_loops_.contains(each.identity());
             });
    });
    if (fetches.all().empty()) return stmt;

    // A version lives longer than an iteration.
    Stmts hoisted;
    for (const Fetch& fetch : fetches.all()) versions_[fetch.storage->id] = stages;
    const Stmt pipelined =
        rewrite(run_ahead(stmt, fetches, stages, in_loop), [&](const Stmt& each) {
          if (!each.as<Allocate>() || !versions_.contains(each.as<Allocate>()->storage->id))
            return each;
          hoisted.push_back(each);
          return seq({});
        });
    return seq({seq(hoisted), pipelined});
  }

  Stmt asynchronous_form(const Fetch& fetch) const {
    return rewrite(fetch.fill, [&](const Stmt& each) {
      if (each.as<Parallel>()) return async_loops_.at(each.identity());
      if (!each.as<Copy>() || !target_.has(Feature::AsyncCopy)) return each;
      Copy copy = *each.as<Copy>();
      copy.op = Op::TileAsyncCopy;
      return each.with(copy);
    });
  }

  Stmt run_ahead(const Stmt& stmt, const Fetches& fetches, int stages, bool repeated) const {
    const For& loop = *stmt.as<For>();
    std::map<uint64_t, Expr> versions;
    for (const Fetch& fetch : fetches.all())
      versions[fetch.storage->id] = cast(kInt32, loop.var % stages);
    const Stmt fill =
        fetches.slice(loop.body, [&](const Fetch& fetch) { return asynchronous_form(fetch); });
    const Stmt consume =
        rewrite(loop.body, [&](const Stmt& each) { return fetches.find(each) ? seq({}) : each; });
    const bool read_by_wgmma = any_access(consume, [&](const Access& access) {
      return access.traits.async_proxy && versions.contains(access.view.storage->id);
    });
    const Var trips("trips", loop.extent.type());
    const StagedLoop staged{loop.var,
                            trips,
                            stages,
                            with_versions(fill, versions),
                            with_versions(consume, versions),
                            repeated,
                            read_by_wgmma};
    return seq({stmt.with(Let{trips, loop.extent}), staged.build(stmt.location(), target_)});
  }

  const Stmt& kernel_;
  const Function& function_;
  const AsyncLoops& async_loops_;
  const int most_stages_;
  const Target& target_;
  std::map<uint64_t, int> versions_;
};

// Says why each load that is left in a pipelined loop is.
void explain(const Stmt& kernel, const AsyncLoops& async_loops, const Function& function,
             Diagnostics& diagnostics) {
  visit(kernel, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (!loop || loop->stages < 2) return;
    const Fetches fetches(loop->body, kernel, function);
    const auto walk = [&](const auto& self, const Stmt& each) -> void {
      const auto* copy = each.as<Copy>();
      std::string reason;
      if (loaded_shared_tile(each) && reads_shared_matrix(each)) return;
      if (loaded_shared_tile(each) && !fetches.find(each))
        reason = fetches.obstacle(each);
      else if (loaded_shared_tile(each))
        reason = each.as<Parallel>() && !async_loops.contains(each.identity()) ? kNoAsyncForm : "";
      else if (copy && copy->op == Op::TileCopy && copy->source.view.space() == Space::Global)
        reason = "it fills only a part of its tile";
      else if (requested_stages(each) == 0)
        for_each_body(each, [&](const Stmt& inner) { self(self, inner); });
      if (!reason.empty())
        remark_on(kernel, each.location(), "the load is not prefetched: " + reason, diagnostics);
    };
    walk(walk, loop->body);
  });
}

}  // namespace

void pipeline_loops(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    int requested = 0;
    AsyncLoops async_loops;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      if (const auto* loop = stmt.as<For>()) requested = std::max(requested, loop->stages);
      if (requested < 2 || !stmt.as<Parallel>() || !context.target.has(Feature::AsyncCopy)) return;
      if (const Stmt asynchronous = as_async_copy(stmt, site))
        async_loops[stmt.identity()] = asynchronous;
    });
    explain(kernel, async_loops, site.function(), context.diagnostics);
    for (int stages = requested; stages >= 2; --stages) {
      Stmt pipelined =
          KernelPipeliner(kernel, site.function(), async_loops, stages, context.target).run();
      if (fits_shared_memory(pipelined, context)) return pipelined;
      remark_on(kernel, kernel.location(),
                fmt::format("{} stages do not fit in shared memory", stages), context.diagnostics);
    }
    return kernel;
  });
}

}  // namespace tirc::passes
