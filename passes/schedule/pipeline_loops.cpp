// Runs ahead, by cp.async, the fetches that no producer has taken:
//
//   for k in pipelined(n, stages=3):        start(A[0], a[0]); start(A[1], a[1])
//       copy(A[k], a)                 ->    for k in range(n):
//       gemm(a, b, c)                           wait for a[k % 3]; start(A[k + 2], a[(k + 2) % 3])
//                                               gemm(a[k % 3], b, c)
//
// Rows that are not even 4-byte aligned go through registers, where wgmma leaves room: they are
// loaded during an iteration's GEMMs, and stored after them.
#include <algorithm>

#include "ir/occupancy.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/async_copy.h"
#include "passes/analysis/fetches.h"
#include "passes/analysis/liveness.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"
#include "passes/schedule/overlap_gemms.h"
#include "passes/schedule/staged_loop.h"
#include "passes/tiles/free_layout.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// The cp.async form of each gathering loop that has one.
using AsyncLoops = std::unordered_map<const void*, Stmt>;

// A copy in two halves, with a fragment between them.
struct HeldCopy {
  Stmt allocate, loads, stores;
};
using HeldCopies = std::unordered_map<const void*, HeldCopy>;

// Of each thread here: consumers may have taken some from their producer.
int64_t usable_registers(const Site& site, const Target& target) {
  for (const Stmt& owner : site.device_owners()) {
    const auto* set = owner.as<ThreadSet>();
    for (const Stmt& stmt : set ? statements(set->body) : Stmts())
      if (const Call* raise = as_call(stmt, Op::RaiseRegisters))
        return as_int(raise->args[0]).value_or(0);
  }
  const Kernel& kernel = *site.kernel().as<Kernel>();
  return register_limit(static_cast<int>(kernel.threads[0]),
                        std::max<int>(kernel.options.min_blocks_per_sm, 1), target);
}

// For the copies directly in a pipelined loop of wgmmas that cp.async cannot make.
HeldCopies find_held_copies(const Stmt& kernel, Site& site, const Target& target) {
  constexpr int64_t kAddressesAndCounters = 56;
  HeldCopies found;
  if (!calls(kernel, Op::TileWgmma)) return found;
  int64_t held_registers = 0;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    const auto* copy = stmt.as<Copy>();
    if (!copy || copy->op != Op::TileCopy || copy->layout || !loaded_shared_tile(stmt)) return;
    const Stmt owner = site.device_owners().back();
    if (!owner.as<For>() || requested_stages(owner) < 2 || can_leave(owner.as<For>()->body) ||
        !calls(owner, Op::TileWgmma))
      return;
    const Stmt plain = copy_as_loop(*copy, stmt.location(), site);
    Parallel loads = *plain.as<Parallel>();
    const auto* stored = loads.body.as<Store>();
    if (!stored || !stored->value.as<Load>() || stored->value.type().lanes > 1 ||
        uses_any(address(stored->view, stored->indices), defined_vars(owner)) ||
        !as_ints(loads.extents) || as_async_copy(plain, site))
      return;
    const Store store = *stored;
    const Layout layout = free_layout(loads, true, site);
    // An element keeps a whole register, since packing it would wait for its load.
    if (layout.is_padded() || peak_fragment_bytes(kernel) / 4 / site.thread_count() +
                                      held_registers + layout.slots() + kAddressesAndCounters >
                                  usable_registers(site, target))
      return;
    held_registers += layout.slots();
    const View held = whole(make_storage(store.view.name() + "_held", Space::Fragment,
                                         store.view.type, loads.extents, stmt.location()));
    const Exprs element(loads.vars.begin(), loads.vars.end());
    loads.layout = layout;
    Parallel stores = loads;
    loads.body = stmt.with(Store{held, element, store.value});
    stores.body = stmt.with(Store{store.view, store.indices, load(held, element)});
    found[stmt.identity()] = {stmt.with(Allocate{held.storage, layout}), stmt.with(loads),
                              stmt.with(stores)};
  });
  return found;
}

class KernelPipeliner {
 public:
  KernelPipeliner(const Stmt& kernel, const Function& function, const AsyncLoops& async_loops,
                  const HeldCopies& held_copies, int most_stages, const Target& target)
      : kernel_(kernel),
        function_(function),
        async_loops_(async_loops),
        held_copies_(held_copies),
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
    int stages = loop ? std::min(loop->stages, most_stages_) : 0;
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
    // Registers hold only one iteration's loads, so more stages would lie idle.
    if (std::ranges::all_of(fetches.all(), [&](const Fetch& fetch) { return held(fetch); }))
      stages = 2;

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

  const HeldCopy* held(const Fetch& fetch) const {
    const auto found = held_copies_.find(fetch.fill.identity());
    return found == held_copies_.end() || !fetch.owners.empty() ? nullptr : &found->second;
  }

  Stmt asynchronous_form(const Fetch& fetch) const {
    if (const HeldCopy* halves = held(fetch)) return halves->loads;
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
    Stmts allocations, stores;
    for (const Fetch& fetch : fetches.all()) {
      const HeldCopy* halves = held(fetch);
      if (!halves) continue;
      allocations.push_back(halves->allocate);
      stores.push_back(with_versions(halves->stores, versions));
    }
    // A loop that is planned already must be told to issue its first GEMM before the loads.
    const Stmts stmts = statements(consume);
    const auto wait = std::ranges::find_if(
        stmts, [](const Stmt& each) { return as_call(each, Op::WgmmaWait) != nullptr; });
    const bool issues_first = stores.size() == fetches.all().size() && wait != stmts.end() &&
                              is_scheduled_by_hand(kernel_);
    const Var trips("trips", loop.extent.type());
    const StagedLoop staged{loop.var,
                            trips,
                            stages,
                            with_versions(fill, versions),
                            with_versions(consume, versions),
                            repeated,
                            read_by_wgmma,
                            stores.empty() ? Stmt() : seq(stores),
                            issues_first ? static_cast<size_t>(wait - stmts.begin()) : 0};
    return seq({seq(allocations), stmt.with(Let{trips, loop.extent}),
                staged.build(stmt.location(), target_)});
  }

  const Stmt& kernel_;
  const Function& function_;
  const AsyncLoops& async_loops_;
  const HeldCopies& held_copies_;
  const int most_stages_;
  const Target& target_;
  std::map<uint64_t, int> versions_;
};

constexpr int kDeepestPipeline = 8;

// With few blocks on a multiprocessor, only more stages keep enough bytes in flight. Null if no
// loop needs more, or if they could cost a resident block.
Stmt deepen(const Stmt& kernel, Site& site, const Target& target) {
  constexpr int64_t kBytesInFlightPerSm = int64_t{64} << 10;
  const std::optional<Shape> grid = as_ints(kernel.as<Kernel>()->grid);
  if (!grid || is_scheduled_by_hand(kernel) || may_wait_for_blocks(kernel, site.function()))
    return {};
  const int64_t blocks =
      (element_count(*grid) * kernel.as<Kernel>()->options.cluster - 1) / target.limits.num_sms + 1;
  int64_t bytes = shared_bytes_needed(kernel, target);
  const Stmt deeper = rewrite(kernel, [&](const Stmt& stmt) {
    // The prologue grows with the stages, and a loop of unknown length may not pay for it.
    const auto* counted = stmt.as<For>();
    if (!counted || requested_stages(stmt) < 2 || !as_int(counted->extent)) return stmt;
    For loop = *counted;
    int64_t stage_bytes = 0;
    const Fetches fetches(loop.body, kernel, site.function());
    for (const Fetch& fetch : fetches.all()) stage_bytes += fetch.bytes();
    if (stage_bytes == 0) return stmt;
    const int64_t wanted = std::min({kBytesInFlightPerSm / blocks / stage_bytes + 1,
                                     as_int(loop.extent).value(), int64_t{kDeepestPipeline}});
    bytes += (std::max<int64_t>(wanted, loop.stages) - 1) * stage_bytes;
    if (wanted <= loop.stages) return stmt;
    loop.stages = static_cast<int>(wanted);
    return stmt.with(loop);
  });
  const bool fits =
      find_occupancy(target, static_cast<int>(kernel.as<Kernel>()->threads[0]), 1, bytes).blocks >=
      blocks;
  return fits && !deeper.same_as(kernel) ? deeper : Stmt();
}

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
    const HeldCopies held_copies =
        requested < 2 ? HeldCopies() : find_held_copies(kernel, site, context.target);
    if (const Stmt deeper = requested < 2 ? Stmt() : deepen(kernel, site, context.target)) {
      Stmt pipelined = KernelPipeliner(deeper, site.function(), async_loops, held_copies,
                                       kDeepestPipeline, context.target)
                           .run();
      if (fits_shared_memory(pipelined, context)) return pipelined;
    }
    for (int stages = requested; stages >= 2; --stages) {
      Stmt pipelined =
          KernelPipeliner(kernel, site.function(), async_loops, held_copies, stages, context.target)
              .run();
      if (fits_shared_memory(pipelined, context)) return pipelined;
      remark_on(kernel, kernel.location(),
                fmt::format("{} stages do not fit in shared memory", stages), context.diagnostics);
    }
    return kernel;
  });
}

}  // namespace tirc::passes
