#include <algorithm>

#include "passes/analysis/allocations.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/fetches.h"
#include "passes/analysis/shared_plan.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

// The cp.async form of each gathering loop that has one.
using AsyncLoops = std::unordered_map<const void*, Stmt>;

// Iteration k reads version k % stages, while the copies for the next stages - 1 iterations are
// under way. Every iteration commits one group, fetch or no fetch, so the count to wait for never
// changes.
class LoopPipeliner {
 public:
  LoopPipeliner(const Stmt& stmt, const Fetches& fetches, const AsyncLoops& async_loops, int stages,
                const Target& target)
      : stmt_(stmt),
        loop_(*stmt.as<For>()),
        fetches_(fetches),
        async_loops_(async_loops),
        stages_(stages),
        target_(target),
        trips_("trips", loop_.extent.type()) {}

  Stmt run(bool repeated) const {
    const Location& at = stmt_.location();
    const Var& k = loop_.var;
    const Stmt consume =
        rewrite(loop_.body, [&](const Stmt& each) { return fetches_.find(each) ? seq({}) : each; });
    const bool read_by_wgmma = any_access(consume, [&](const Access& access) {
      return access.traits.async_proxy && versions(k).contains(access.view.storage->id);
    });
    const Stmt step =
        seq({asynchronous(Op::CpAsyncWait, {int32(stages_ - 2)}),
             read_by_wgmma ? perform(at, Op::FenceProxyAsync) : Stmt(),
             // Also frees the version that the iteration before read, which is the next to fill.
             perform(at, Op::SyncThreads), fetch_for(k + (stages_ - 1)),
             with_versions(consume, versions(k))});
    const Var early("early", k.type());
    return seq({stmt_.with(Let{trips_, loop_.extent}),
                repeated ? perform(at, Op::SyncThreads) : Stmt(),
                stmt_.with(For{early, constant(k.type(), stages_ - 1), fetch_for(early),
                               ForKind::Unrolled}),
                stmt_.with(For{k, trips_, step})});
  }

 private:
  Stmt asynchronous(Op op, const Exprs& args = {}) const {
    return target_.has(Feature::AsyncCopy) ? perform(stmt_.location(), op, args) : Stmt();
  }

  std::map<uint64_t, Expr> versions(const Expr& iteration) const {
    std::map<uint64_t, Expr> result;
    for (const Fetch& fetch : fetches_.all())
      result[fetch.storage->id] = cast(kInt32, iteration % stages_);
    return result;
  }

  Stmt fetch_for(const Expr& iteration) const {
    const Stmt copies = fetches_.slice(loop_.body, [&](const Fetch& fetch) {
      if (!fetch.copy.as<Copy>()) return async_loops_.at(fetch.copy.identity());
      Copy copy = *fetch.copy.as<Copy>();
      if (target_.has(Feature::AsyncCopy)) copy.op = Op::TileAsyncCopy;
      return fetch.copy.with(copy);
    });
    const Stmt shifted = substitute(with_versions(refresh_definitions(copies), versions(loop_.var)),
                                    {{loop_.var.id(), iteration}});
    return seq({when(lt(iteration, trips_), shifted), asynchronous(Op::CpAsyncCommit)});
  }

  const Stmt& stmt_;
  const For& loop_;
  const Fetches& fetches_;
  const AsyncLoops& async_loops_;
  const int stages_;
  const Target& target_;
  const Var trips_;
};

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
    const bool repeats = in_loop || original.as<For>() || original.as<While>();
    Stmt stmt = map_bodies(original, [&](const Stmt& body) { return pipeline(body, repeats); });
    const auto* loop = stmt.as<For>();
    const int stages = loop ? std::min(loop->stages, most_stages_) : 0;
    if (stages < 2) return stmt;
    Fetches fetches(loop->body, kernel_, function_);
    fetches.keep_if([&](const Fetch& fetch) {
      const auto is_loop = [](const Stmt& owner) { return owner.as<For>() != nullptr; };
      return std::none_of(fetch.owners.begin(), fetch.owners.end(), is_loop) &&
             !versions_.contains(fetch.storage->id) &&
             (fetch.copy.as<Copy>() || async_loops_.contains(fetch.copy.identity()));
    });
    if (fetches.all().empty()) return stmt;

    // A version lives longer than an iteration.
    Stmts hoisted;
    for (const Fetch& fetch : fetches.all()) versions_[fetch.storage->id] = stages;
    const Stmt pipelined =
        rewrite(LoopPipeliner(stmt, fetches, async_loops_, stages, target_).run(in_loop),
                [&](const Stmt& each) {
                  if (!each.as<Allocate>() || !versions_.contains(each.as<Allocate>()->storage->id))
                    return each;
                  hoisted.push_back(each);
                  return seq({});
                });
    return seq({seq(hoisted), pipelined});
  }

  const Stmt& kernel_;
  const Function& function_;
  const AsyncLoops& async_loops_;
  const int most_stages_;
  const Target& target_;
  std::map<uint64_t, int> versions_;
};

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
    for (int stages = requested; stages >= 2; --stages) {
      Stmt pipelined =
          KernelPipeliner(kernel, site.function(), async_loops, stages, context.target).run();
      if (fits_shared_memory(pipelined, context)) return pipelined;
      context.diagnostics.remark(kernel.location(),
                                 fmt::format("{} stages do not fit in shared memory", stages));
    }
    return kernel;
  });
}

}  // namespace tirc::passes
