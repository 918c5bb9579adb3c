#include <algorithm>

#include "passes/analysis/fetches.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/tma.h"
#include "passes/declarations.h"
#include "passes/schedule/ring.h"

namespace tirc::passes {
namespace {

constexpr int kRegistersPerBlock = 64 * 1024;
// Beyond its fragments, for addresses and temporaries.
constexpr int kWorkingRegisters = 56;
// With a stage held back for the product in flight, fewer would leave nothing to fetch into.
constexpr int kShallowestDeferringRing = 3;

// Fetches that stand in one body and are used over the same statements share a ring.
struct Channel {
  Ring ring;
  std::vector<const Fetch*> fetches;
  size_t first_use, last_use;
};

int requested_depth(const Fetch& fetch) {
  int depth = 1;
  for (const Stmt& owner : fetch.owners)
    if (owner.as<For>() && owner.as<For>()->stages > 0) depth = owner.as<For>()->stages;
  return depth;
}

class Specializer {
 public:
  Specializer(const Stmt& kernel, const Fetches& fetches, const Function& function, int most_stages)
      : stmt_(kernel),
        kernel_(*kernel.as<Kernel>()),
        fetches_(fetches),
        function_(function),
        most_stages_(most_stages) {}

  Stmt run(int max_threads) {
    const Location& at = stmt_.location();
    const int consumers = kernel_.threads[0];
    Stmt consume = consumer_body(kernel_.body, {});
    Stmt produce = stmt_.with(
        ThreadSet{consumers, 1,
                  fetches_.slice(kernel_.body, [&](const Fetch& fetch) { return issue(fetch); })});

    // Registers are dealt to whole warpgroups, and a full one is added only to give its share away.
    const int even_share = kRegistersPerBlock / (consumers + kWarpgroupSize) / 8 * 8;
    const bool lends = consumers > kWarpgroupSize && consumers + kWarpgroupSize <= max_threads &&
                       fragment_registers() + kWorkingRegisters > even_share;
    const int producers = lends ? kWarpgroupSize : kWarpSize;
    Kernel result = kernel_;
    if (lends) {
      const int groups = consumers / kWarpgroupSize, kept = groups == 2   ? 40
                                                            : groups == 3 ? 32
                                                                          : 24;
      produce = seq({perform(at, Op::LowerRegisters, {int32(kept)}), produce});
      consume = seq({perform(at, Op::RaiseRegisters,
                             {int32((even_share * (groups + 1) - kept) / groups / 8 * 8)}),
                     consume});
      result.options.min_blocks_per_sm = 1;
    }

    Stmts start = tiles_, initialize;
    for (const Channel& channel : channels_) {
      start.push_back(channel.ring.allocate());
      initialize.push_back(channel.ring.initialize(consumers / kWarpSize));
    }
    initialize.push_back(perform(at, Op::FenceMbarrierInit));
    result.threads = {consumers + producers};
    result.body = seq({seq(start), when(eq(thread(), 0), seq(initialize)),
                       perform(at, Op::SyncThreads), stmt_.with(ThreadSet{0, consumers, consume}),
                       stmt_.with(ThreadSet{consumers, producers, produce})});
    return stmt_.with(result);
  }

 private:
  const Var& thread() const { return kernel_.thread_vars[0]; }

  int fragment_registers() const {
    int64_t bytes = 0;
    std::set<uint64_t> accumulators;
    visit(stmt_, [&](const Stmt& each) {
      if (const auto* gemm = each.as<Gemm>())
        accumulators.insert(gemm->c.view.storage->id),
            accumulators.insert(gemm->a.view.storage->id);
    });
    visit(stmt_, [&](const Stmt& each) {
      const auto* allocate = each.as<Allocate>();
      if (allocate && allocate->storage->space == Space::Fragment &&
          accumulators.contains(allocate->storage->id))
        bytes += allocate->layout->slots() * allocate->storage->type.bytes();
    });
    return bytes / 4;
  }

  int depth_of(const Fetch& fetch) const { return std::min(requested_depth(fetch), most_stages_); }

  // Appends the channels of the fetches among `stmts`, and returns the index of the first.
  size_t open_channels(const Stmts& stmts) {
    const size_t start = channels_.size();
    for (size_t position = 0; position < stmts.size(); ++position) {
      const Fetch* fetch = fetches_.find(stmts[position]);
      if (!fetch) continue;
      size_t first = stmts.size(), last = 0;
      for (size_t later = position + 1; later < stmts.size(); ++later)
        if (touches(stmts[later], fetch->storage)) first = std::min(first, later), last = later;
      // A wgmma reads its operands until its wait.
      if (last + 1 < stmts.size() && as_call(stmts[last + 1], Op::WgmmaWait)) ++last;
      const auto same = std::find_if(
          channels_.begin() + start, channels_.end(),
          [&](const Channel& each) { return each.first_use == first && each.last_use == last; });
      if (same != channels_.end())
        same->fetches.push_back(fetch);
      else
        channels_.push_back({Ring(fetch->storage->name, depth_of(*fetch), fetch->copy.location()),
                             {fetch},
                             first,
                             last});
    }
    return start;
  }

  // Whether a loop's products can stay in flight while the next iteration starts: nothing else in
  // it may touch their accumulators or change their operands.
  bool can_defer_waits(const Stmts& stmts, std::span<const Channel> channels) const {
    if (channels.empty() || std::any_of(channels.begin(), channels.end(), [](const Channel& each) {
          return each.ring.depth() < kShallowestDeferringRing;
        }))
      return false;
    Stmts products, others;
    for (const Stmt& stmt : stmts) {
      if (stmt.as<Gemm>() && stmt.as<Gemm>()->op == Op::TileWgmma)
        products.push_back(stmt);
      else if (!as_call(stmt, Op::WgmmaWait) && !fetches_.find(stmt))
        others.push_back(stmt);
    }
    const Stmt rest = seq(others);
    const IdSet written = written_storages(rest, function_);
    return !products.empty() && !calls(rest, Op::TileWgmma) &&
           std::all_of(products.begin(), products.end(), [&](const Stmt& stmt) {
             const Gemm& gemm = *stmt.as<Gemm>();
             const bool allocated_here = contains(rest, [&](const Stmt& each) {
               return each.as<Allocate>() && each.as<Allocate>()->storage == gemm.c.view.storage;
             });
             return gemm.a.view.space() == Space::Shared && !touches(rest, gemm.c.view.storage) &&
                    !allocated_here && !written.contains(gemm.a.view.storage->id) &&
                    !written.contains(gemm.b.view.storage->id);
           });
  }

  Stmt release(std::span<const Channel> channels, bool previous, const Location& location) const {
    Stmts arrivals;
    for (const Channel& each : channels)
      arrivals.push_back(
          each.ring.release(previous ? each.ring.previous_stage() : each.ring.stage()));
    return seq({perform(location, Op::SyncWarp), when(eq(thread() % kWarpSize, 0), seq(arrivals))});
  }

  Stmt consumer_statement(const Stmt& stmt) {
    if (fetches_.find(stmt)) return seq({});
    const auto* allocate = stmt.as<Allocate>();
    for (const Fetch& fetch : fetches_.all()) {
      if (!allocate || allocate->storage != fetch.storage) continue;
      Allocate staged = *allocate;
      staged.versions = depth_of(fetch);
      staged.self_ordered = true;
      staged.alignment = std::max(staged.alignment, kTmaAlignment);
      tiles_.push_back(stmt.with(staged));
      return seq({});
    }
    if (stmt.as<Parallel>()) return stmt;
    Stmt after_loop;
    const Stmt result = map_bodies(
        stmt, [&](const Stmt& body) { return consumer_body(body, {stmt.as<For>(), &after_loop}); });
    return seq({result, after_loop});
  }

  struct LoopOwner {
    const For* loop = nullptr;
    Stmt* epilogue = nullptr;
  };

  Stmt consumer_body(const Stmt& body, LoopOwner owner) {
    const Stmts stmts = statements(body);
    const size_t start = open_channels(stmts);
    const std::vector<Channel> channels(channels_.begin() + start, channels_.end());
    const bool defers = owner.loop && can_defer_waits(stmts, channels);
    std::map<uint64_t, Expr> versions;
    for (const Channel& channel : channels)
      for (const Fetch* fetch : channel.fetches)
        versions[fetch->storage->id] = channel.ring.stage();

    Stmts result;
    Exprs drain = {int32(0)};
    for (size_t position = 0; position < stmts.size(); ++position) {
      const Stmt& stmt = stmts[position];
      for (const Channel& channel : channels)
        if (channel.first_use == position) result.push_back(channel.ring.wait_until_full());
      if (const Call* wait = defers ? as_call(stmt, Op::WgmmaWait) : nullptr)
        drain.push_back(wait->args[1]);
      else
        result.push_back(with_versions(consumer_statement(stmt), versions));
      for (const Channel& channel : channels)
        if (channel.last_use == position && !defers)
          result.push_back(
              seq({release({&channel, 1}, false, stmt.location()), channel.ring.advance()}));
    }
    if (!defers) return seq(result);

    // Once only this iteration's products are in flight, the stage before is free.
    const Location& at = body.location();
    result.push_back(perform(at, Op::WgmmaWait, {int32(drain.size() - 1)}));
    result.push_back(when(lt(0, owner.loop->var), release(channels, true, at)));
    for (const Channel& channel : channels) result.push_back(channel.ring.advance());
    *owner.epilogue = seq({perform(at, Op::WgmmaWait, drain),
                           when(lt(0, owner.loop->extent), release(channels, true, at))});
    return seq(result);
  }

  // A channel's copies are all issued where its last one stood.
  Stmt issue(const Fetch& fetch) const {
    const auto channel = std::find_if(channels_.begin(), channels_.end(), [&](const Channel& each) {
      return each.fetches.back() == &fetch;
    });
    if (channel == channels_.end()) return seq({});
    Stmts copies;
    int64_t bytes = 0;
    for (const Fetch* each : channel->fetches) {
      Copy copy = *each->copy.as<Copy>();
      copy.op = Op::TileTmaCopy;
      copy.barrier = channel->ring.full_barrier();
      copy.destination.view.version = channel->ring.stage();
      copies.push_back(each->copy.with(copy));
      bytes += element_count(*as_ints(each->storage->shape)) * each->storage->type.bytes();
    }
    return seq({channel->ring.begin_fill(bytes), seq(copies), channel->ring.advance()});
  }

  const Stmt& stmt_;
  const Kernel& kernel_;
  const Fetches& fetches_;
  const Function& function_;
  const int most_stages_;
  std::vector<Channel> channels_;
  Stmts tiles_;  // The fetched storages' allocations, which both sides must see.
};

bool can_specialize(const Stmt& kernel, const Target& target) {
  const int threads = kernel.as<Kernel>()->threads[0];
  const bool by_hand =
      contains(kernel, [](const Stmt& stmt) { return stmt.as<ThreadSet>() != nullptr; }) ||
      calls(kernel, [](const OpInfo& row) {
        return row.traits.mbarrier || row.op == Op::NamedBarrier ||
               row.feature == Feature::RegisterResizing;
      });
  return !by_hand && calls(kernel, Op::TileWgmma) &&
         threads + kWarpSize <= target.limits.max_threads_per_block &&
         threads % kWarpgroupSize == 0;
}

}  // namespace

void specialize_warps(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    if (!can_specialize(kernel, context.target)) return kernel;
    Fetches fetches(kernel.as<Kernel>()->body, kernel, site.function());
    std::set<const void*> unfit;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const std::string obstacle =
          fetches.find(stmt) ? plan_tma(*stmt.as<Copy>(), site).obstacle : "";
      if (obstacle.empty()) return;
      unfit.insert(stmt.identity());
      context.diagnostics.remark(stmt.location(), "the copy does not use TMA: " + obstacle);
    });
    fetches.keep_if([&](const Fetch& fetch) { return !unfit.contains(fetch.copy.identity()); });
    int stages = 0;
    for (const Fetch& fetch : fetches.all())
      for (const Stmt& owner : fetch.owners)
        stages = std::max(stages, owner.as<For>() ? owner.as<For>()->stages : 0);
    for (; stages > 0; --stages) {
      Stmt specialized = Specializer(kernel, fetches, site.function(), stages)
                             .run(context.target.limits.max_threads_per_block);
      if (fits_shared_memory(specialized, context)) return specialized;
    }
    return kernel;
  });
}

}  // namespace tirc::passes
