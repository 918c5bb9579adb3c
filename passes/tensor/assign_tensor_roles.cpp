// Divides a kernel whose tcgen05 GEMMs all stand in main loops among three roles.
//
//   loads (one thread)        GEMMs (one thread)            the author's threads
//   for tile:                 for tile:                     for tile:
//                                 wait(sums_empty)
//       for k:                    for k:
//           wait(empty)               wait(full)
//           tma(a, b -> full)         gemm(a, b, sums')
//                                     commit(empty)
//                                 commit(sums_full)             wait(sums_full)
//                                                               load(sums); arrive(sums_empty)
//                                                               epilogue
//
// With two versions of the sums, a tile's GEMMs run during the epilogue of the one before. In a
// pair, both blocks' loads complete on the first block's barrier, that block issues the GEMMs and
// hears from both epilogues, and each commit goes to both.
#include <algorithm>

#include "passes/analysis/im2col.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/tile_fills.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"
#include "passes/schedule/deliveries.h"
#include "passes/schedule/ring.h"
#include "passes/tensor/block_pairs.h"
#include "passes/tensor/main_loops.h"
#include "passes/tensor/tensor_tiles.h"

namespace tirc::passes {
namespace {

constexpr int kDeepestRing = 8;
constexpr int kBothBlocks = 0b11;

// The fetches of one body, and the GEMMs that read them.
struct Step {
  const MainLoop* loop;
  std::vector<const Fetch*> fetches;
  Stmts gemms;
};

// What the roles will do, or why there can be none.
class Work {
 public:
  Work(const MainLoops& main, const Stmt& kernel, Site& site)
      : main(main), kernel(kernel), fetches(kernel.as<Kernel>()->body, kernel, site.function()) {
    fetches.keep_if([&](const Fetch& fetch) { return loop_of(fetch) != nullptr; });
    if (fetches.has_gates()) refuse(kernel, "the loads must wait for the kernel's other threads");
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      if (main.find(stmt)) check_fills(stmt);
      if (!fetches.find(stmt)) return;
      if (const std::string reason = tma_obstacle(stmt, site); !reason.empty())
        refuse(stmt, "TMA cannot do this load: " + reason);
      else if (gathers_windows(stmt))
        windows[stmt.identity()] = plan_im2col(stmt, site);
    });
    unknown_ = defined_vars(kernel.as<Kernel>()->body);
    unknown_.insert(kernel.as<Kernel>()->thread_vars[0].id());
    for (const uint64_t id : defined_vars(fetches.slice(
             kernel.as<Kernel>()->body, [](const Fetch& fetch) { return fetch.fill; })))
      unknown_.erase(id);
    visit(kernel, [&](const Stmt& stmt) {
      if (!stmt.as<Seq>()) for_each_body(stmt, [&](const Stmt& body) { add_step(body); });
    });
  }

  const MainLoops& main;
  const Stmt kernel;
  Fetches fetches;
  std::vector<Step> steps;
  std::map<const void*, Im2colPlan> windows;  // By fill.
  std::string obstacle;
  Location location;

 private:
  const MainLoop* loop_of(const Fetch& fetch) const {
    for (const Stmt& owner : fetch.owners)
      if (const MainLoop* loop = main.find(owner)) return loop;
    return nullptr;
  }

  // All that a body does is done where its last fetch stands.
  void add_step(const Stmt& body) {
    Step step = {};
    bool has_let = false, has_other = false;  // Since the last fetch.
    for (const Stmt& stmt : statements(body)) {
      const Fetch* fetch = fetches.find(stmt);
      if (!fetch && !stmt.as<Gemm>()) {
        if (!step.fetches.empty() && !stmt.as<Allocate>())
          (stmt.as<Let>() ? has_let : has_other) = true;
        continue;
      }
      if (has_other || (has_let && !fetch))
        refuse(stmt, "other statements stand between the loads and their GEMMs");
      if (fetch) {
        step.loop = loop_of(*fetch);
        step.fetches.push_back(fetch);
        has_let = false;
      } else {
        check_gemm(stmt, step);
        step.gemms.push_back(stmt);
      }
    }
    if (!step.fetches.empty()) steps.push_back(step);
  }

  void check_fills(const Stmt& stmt) {
    if (!loaded_shared_tile(stmt))
      for_each_body(stmt, [&](const Stmt& body) { check_fills(body); });
    else if (!fetches.find(stmt))
      refuse(stmt, "this load cannot run ahead: " + fetches.obstacle(stmt));
  }

  void check_gemm(const Stmt& stmt, const Step& step) {
    const Gemm& gemm = *stmt.as<Gemm>();
    for (const Storage& tile : {gemm.a.view.storage, gemm.b.view.storage})
      if (std::ranges::find(step.fetches, tile, &Fetch::storage) == step.fetches.end())
        refuse(stmt, fmt::format("'{}' is not loaded ahead, in the GEMM's own block", tile->name));
    for_each_expr(stmt, [&](const Expr& expr) {
      if (!is_pure(expr) || uses_any(expr, unknown_))
        refuse(stmt, "its indices depend on what the kernel computes");
    });
  }

  void refuse(const Stmt& stmt, const std::string& reason) {
    if (!obstacle.empty()) return;
    obstacle = reason;
    location = stmt.location();
  }

  IdSet unknown_;  // The variables that only the author's threads have.
};

class Roles {
 public:
  Roles(const Work& work, int depth, int versions)
      : work_(work),
        kernel_(*work.kernel.as<Kernel>()),
        at_(work.kernel.location()),
        blocks_(kernel_.options.paired_products ? 2 : 1),
        depth_(depth),
        space_(work.kernel) {
    for (const Step& step : work.steps)
      stages_.emplace_back(step.fetches[0]->storage->name, depth, at_).expect_arrivals(1);
    for (const MainLoop& loop : work.main.loops) {
      const std::string& name = loop.sums.begin()->second->name;
      Results& results =
          results_.emplace_back(Results{Ring(name, loop.repeats ? versions : 1, at_)});
      results.ring.expect_arrivals(1);
      for (const auto& [id, sums] : loop.sums) {
        results.tiles[id] = space_.add(sums, results.ring.depth());
        results.started[id] =
            whole(make_storage(sums->name + "_started", Space::Local, kInt32, {int32(1)}, at_));
      }
    }
  }

  int64_t columns() const { return space_.columns(); }

  Stmt build() {
    const int threads = kernel_.threads[0];
    Kernel kernel = kernel_;
    kernel.threads = {threads + 2 * kWarpSize};
    if (kernel.options.min_blocks_per_sm > 0) kernel.options.min_blocks_per_sm = 1;
    kernel.body = seq({{ThreadSet{0, threads, finish(kernel_.body)}, at_},
                       {ThreadSet{threads, 1, load_all()}, at_},
                       {ThreadSet{threads + kWarpSize, 1, in_first_block(multiply_all())}, at_}});
    kernel.options.plan.push_back(fmt::format(
        "one warp loads {} stages by TMA, one issues tcgen05{}, and {} threads finish the sums "
        "from {} columns of tensor memory",
        depth_, blocks_ == 2 ? " for a pair of blocks" : "", threads, columns()));
    Stmts initialize;
    for (const Ring& ring : stages_) {
      allocations_.push_back(ring.allocate());
      initialize.push_back(ring.initialize(1));
    }
    for (const Results& results : results_) {
      allocations_.push_back(results.ring.allocate());
      initialize.push_back(results.ring.initialize(blocks_ * threads / kWarpSize));
    }
    initialize.push_back(perform(at_, Op::FenceMbarrierInit));
    return space_.allocate_in(
        work_.kernel.with(kernel),
        seq({seq(allocations_), when(eq(kernel.thread_vars[0], 0), seq(initialize))}));
  }

 private:
  // How a main loop hands over its sums. Each map is by storage.
  struct Results {
    Ring ring;
    std::map<uint64_t, TensorTile> tiles;
    std::map<uint64_t, View> started;  // Whether a GEMM has run; until then the tile holds nothing.

    Stmt allocate_flags(const Location& at) const {
      Stmts stmts;
      for (const auto& [id, flag] : started)
        stmts.push_back(
            seq({{Allocate{flag.storage}, at}, {Store{flag, {int32(0)}, int32(0)}, at}}));
      return seq(stmts);
    }
    Expr has_started(uint64_t id) const { return ne(load(started.at(id), {int32(0)}), 0); }
    Stmt start(const Stmt& gemm) const {
      return gemm.with(
          Store{started.at(gemm.as<Gemm>()->c.view.storage->id), {int32(0)}, int32(1)});
    }
  };

  const Results& results_of(const MainLoop* loop) const {
    return results_[loop - work_.main.loops.data()];
  }

  Stmt in_first_block(const Stmt& stmt) const {
    return blocks_ == 1 ? stmt : when(eq(call(Op::ClusterRank), 0), stmt);
  }

  Stmt commit(const Expr& barrier) const {
    return perform(at_, Op::Tcgen05Commit,
                   blocks_ == 1 ? Exprs{barrier} : Exprs{barrier, int32(kBothBlocks)});
  }

  // The control flow of `stmt`, with `action` for each step.
  Stmt slice(const Stmt& stmt, FunctionRef<Stmt(const Step&, const Ring&)> action) const {
    return work_.fetches.slice(stmt, [&](const Fetch& fetch) {
      for (size_t index = 0; index < stages_.size(); ++index)
        if (work_.steps[index].fetches.back() == &fetch)
          return action(work_.steps[index], stages_[index]);
      return seq({});
    });
  }

  Stmt issue(const Stmt& fill, const Ring& ring) const {
    if (const auto found = work_.windows.find(fill.identity()); found != work_.windows.end())
      return found->second.issue(blocks_ == 1 ? Op::TmaLoad : Op::TmaLoadPaired,
                                 ring.full_barrier(), ring.stage());
    return rewrite(fill, [&](const Stmt& each) {
      if (!each.as<Copy>()) return each;
      Copy copy = *each.as<Copy>();
      copy.op = Op::TileTmaCopy;
      copy.barrier = ring.full_barrier();
      copy.paired = blocks_ == 2;
      copy.destination.view.version = ring.stage();
      return each.with(copy);
    });
  }

  Stmt load_all() const {
    Stmts stmts = {slice(kernel_.body, [&](const Step& step, const Ring& ring) {
      Stmts loads;
      int64_t bytes = 0;
      for (const Fetch* fetch : step.fetches) {
        loads.push_back(issue(fetch->fill, ring));
        bytes += fetch->bytes();
      }
      return seq({ring.wait_until_empty(), in_first_block(ring.expect_bytes(bytes * blocks_)),
                  seq(loads), ring.advance()});
    })};
    // The block must outlast the commits that are on their way to its barriers.
    for (const Ring& ring : stages_)
      stmts.emplace_back(For{Var("stage", kInt32), int32(ring.depth()),
                             seq({ring.wait_until_empty(), ring.advance()})},
                         at_);
    return seq(stmts);
  }

  Stmt multiply(const Step& step, const Ring& ring) const {
    const Results& results = results_of(step.loop);
    Stmts stmts = {ring.wait_until_full()};
    for (const Stmt& stmt : step.gemms) {
      Gemm gemm = *stmt.as<Gemm>();
      const uint64_t id = gemm.c.view.storage->id;
      gemm.a.view.version = gemm.b.view.version = ring.stage();
      gemm.c = results.tiles.at(id).region(results.ring.stage());
      gemm.clear = logical_or(gemm.clear, logical_not(results.has_started(id)));
      stmts.push_back(seq({stmt.with(gemm), results.start(stmt)}));
    }
    return seq({seq(stmts), commit(ring.empty_barrier()), ring.advance()});
  }

  Stmt multiply_all() const {
    const Stmt sliced = slice(
        kernel_.body, [&](const Step& step, const Ring& ring) { return multiply(step, ring); });
    return rewrite(sliced, [&](const Stmt& stmt) {
      const MainLoop* loop = work_.main.find(stmt);
      if (!loop) return stmt;
      const Results& results = results_of(loop);
      return refresh_definitions(
          seq({results.allocate_flags(at_), results.ring.wait_until_empty(), stmt.as<For>()->body,
               commit(results.ring.full_barrier()), results.ring.advance()}));
    });
  }

  Stmt receive(const Stmt& stmt, const MainLoop& loop) const {
    const Location& at = stmt.location();
    const Results& results = results_of(&loop);
    const Ring& ring = results.ring;
    const Expr thread = kernel_.thread_vars[0];
    const Stmt count = slice(stmt.as<For>()->body, [&](const Step& step, const Ring&) {
      Stmts stmts;
      for (const Stmt& gemm : step.gemms) stmts.push_back(results.start(gemm));
      return seq(stmts);
    });
    Stmts stmts = {results.allocate_flags(at), count, ring.wait_until_full(),
                   perform(at, Op::SyncWarp), perform(at, Op::Tcgen05FenceAfter)};
    for (const auto& [id, tile] : results.tiles)
      stmts.push_back(when(results.has_started(id), tile.load(ring.stage(), thread, at)));
    if (!loop.repeats) return seq(stmts);
    const Stmt arrive =
        blocks_ == 1 ? perform(at, Op::MbarrierArrive, {ring.empty_barrier()})
                     : perform(at, Op::MbarrierArriveRemote, {ring.empty_barrier(), int32(0)});
    return seq({seq(stmts), perform(at, Op::Tcgen05FenceBefore), perform(at, Op::SyncWarp),
                when(eq(thread % kWarpSize, 0), arrive), ring.advance()});
  }

  // What is left for the author's threads. The tiles move out to where all roles see them.
  Stmt finish(const Stmt& stmt) {
    if (const MainLoop* loop = work_.main.find(stmt)) {
      visit(stmt, [&](const Stmt& each) { take_tile(each); });
      return receive(stmt, *loop);
    }
    return take_tile(stmt) ? seq({})
                           : map_bodies(stmt, [&](const Stmt& body) { return finish(body); });
  }

  bool take_tile(const Stmt& stmt) {
    const std::vector<Fetch>& fetches = work_.fetches.all();
    if (!stmt.as<Allocate>() ||
        std::ranges::find(fetches, stmt.as<Allocate>()->storage, &Fetch::storage) == fetches.end())
      return false;
    Allocate staged = *stmt.as<Allocate>();
    staged.versions = depth_;
    staged.self_ordered = true;
    staged.alignment = std::max(staged.alignment, kTmaAlignment);
    allocations_.push_back(stmt.with(staged));
    return true;
  }

  const Work& work_;
  const Kernel& kernel_;
  const Location& at_;
  const int blocks_;
  const int depth_;
  TensorSpace space_;
  std::vector<Ring> stages_;      // One for each step.
  std::vector<Results> results_;  // One for each main loop.
  Stmts allocations_;
};

// With the deepest rings that fit; null if none do.
Stmt build_roles(const Work& work, const PassContext& context) {
  const int versions = Roles(work, 1, 2).columns() <= kTensorColumns ? 2 : 1;
  if (Roles(work, 1, versions).columns() > kTensorColumns) return {};
  int64_t stage_bytes = 0;
  for (const Fetch& fetch : work.fetches.all()) stage_bytes += fetch.bytes();
  const int64_t most = shared_memory_budget(work.kernel, context.target) / stage_bytes;
  for (int depth = std::min<int64_t>(most, kDeepestRing); depth > 1; --depth)
    if (Stmt built = Roles(work, depth, versions).build(); fits_shared_memory(built, context))
      return built;
  return {};
}

Stmt assign_roles(const Stmt& kernel, Site& site, const PassContext& context) {
  const auto decline = [&](const Location& location, const std::string& reason) {
    context.diagnostics.remark(location, "the GEMMs get no warp of their own: " + reason);
    return kernel;
  };
  const Kernel& fields = *kernel.as<Kernel>();
  if (fields.threads[0] + 2 * kWarpSize > context.target.limits.max_threads_per_block)
    return decline(kernel.location(), "the block has no room for more threads");
  if (fields.options.splits > 1 || fields.options.resident_blocks > 1)
    return decline(kernel.location(), "its blocks must run side by side");
  const MainLoops main = find_main_loops(kernel, site.function());
  if (!main.obstacle.empty()) return decline(main.location, main.obstacle);
  const Work alone(main, main.kernel, site);
  if (!alone.obstacle.empty()) return decline(alone.location, alone.obstacle);
  if (const Stmt halved = with_halves_of_b(main.kernel, alone.fetches))
    if (const Work paired(main, halved, site); paired.obstacle.empty())
      if (Stmt built = build_roles(paired, context)) return built;
  const Stmt built = build_roles(alone, context);
  return built ? built : decline(kernel.location(), "two stages do not fit");
}

}  // namespace

void assign_tensor_roles(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    return calls(kernel, Op::TileTensorGemm) ? assign_roles(kernel, site, context) : kernel;
  });
}

}  // namespace tirc::passes
