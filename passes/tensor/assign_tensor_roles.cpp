// Divides a kernel with tcgen05 GEMMs among three roles.
//
//   loads (one thread)        GEMMs (one thread)            the author's threads
//   for tile:                 for tile:                     for tile:
//                                 wait(acc_empty)
//       for k:                    for k:
//           wait(empty)               wait(full)
//           tma(a, b -> full)         gemm(a, b, acc')
//                                     commit(empty)
//                                 commit(acc_full)              wait(acc_full)
//                                                               acc += acc'; arrive(acc_empty)
//                                                               epilogue
//
// An accumulator is handed over where the author's threads next touch it. Above, that is after the
// loop, and with two versions a tile's GEMMs run during the epilogue of the one before. In
// attention it is in each step, and the next scores are made during the softmax. The author's
// threads still issue each GEMM that needs their results.
//
// Every role waits only for what comes earlier in the source, so they cannot deadlock. In a pair,
// both blocks' loads complete on the first block's barrier, that block issues the GEMMs and hears
// from both epilogues, and each commit goes to both.
#include <algorithm>

#include "passes/analysis/accumulations.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"
#include "passes/schedule/ring.h"
#include "passes/tensor/block_pairs.h"
#include "passes/tensor/feeds.h"
#include "passes/tensor/move_accumulators.h"

namespace tirc::passes {
namespace {

constexpr int kDeepestRing = 8;
constexpr int kBothBlocks = 0b11;

enum class Role { Gemms, Threads };

struct Depths {
  int pipelined = 1;  // Of the tiles of a pipelined loop.
  int other = 1;      // Of the other tiles that are fetched repeatedly.
  int accumulators = 1;
};

// How one accumulator is handed over. Both sides keep the flags.
struct Handover {
  Ring ring;
  TensorTile tile;
  View flags;

  enum Flag { Started, Cleared };
  Expr has(Flag flag) const { return ne(load(flags, {int32(flag)}), 0); }
  Stmt set(Flag flag, int value, const Location& at) const {
    return {Store{flags, {int32(flag)}, int32(value)}, at};
  }
};

// Whether the accumulator is handed over in a loop.
bool hands_over_repeatedly(const Stmt& stmt, const Storage& accumulator) {
  return contains(stmt, [&](const Stmt& loop) {
    return is_sequential_loop(loop) && !only_accumulates(loop, accumulator) &&
           contains(loop, [&](const Stmt& each) {
             return each.as<Gemm>() && each.as<Gemm>()->c.view.storage == accumulator;
           });
  });
}

class Roles {
 public:
  Roles(const Feeds& feeds, Depths depths)
      : feeds_(feeds),
        kernel_(*feeds.kernel().as<Kernel>()),
        at_(feeds.kernel().location()),
        thread_(kernel_.thread_vars[0]),
        threads_(kernel_.threads[0]),
        blocks_(kernel_.options.cta_pairs ? 2 : 1),
        space_(feeds.kernel()) {
    for (const TensorFeed& feed : feeds.all()) {
      const Fetch& first = *feed.fetches[0];
      const int depth = first.stages() > 0                                      ? depths.pipelined
                        : std::ranges::any_of(first.owners, is_sequential_loop) ? depths.other
                                                                                : 1;
      Ring& ring = rings_.emplace_back(first.storage->name, depth, first.fill.location());
      ring.expect_arrivals(1);
      for (const Fetch* fetch : feed.fetches) {
        versions_[fetch->storage->id] = ring.stage();
        depths_[fetch->storage->id] = depth;
      }
    }
    for (const auto& [id, accumulator] : feeds.accumulators()) {
      Ring ring(accumulator->name,
                hands_over_repeatedly(feeds.kernel(), accumulator) ? depths.accumulators : 1, at_);
      ring.expect_arrivals(1);
      const Storage flags =
          make_storage(accumulator->name + "_flags", Space::Local, kInt32, {int32(2)}, at_);
      handovers_.emplace(id, Handover{ring, space_.add(accumulator, ring.depth()), whole(flags)});
    }
  }

  // Null if tensor memory is too small.
  Stmt build() {
    const MovedAccumulators moved =
        move_accumulators_in(walk(kernel_.body, Role::Threads, {}), thread_, space_);
    if (space_.columns() > kTensorColumns) return {};
    Stmt own = with_versions(moved.body, versions_);
    Stmt others = seq({{ThreadSet{threads_, 1, load_all()}, at_},
                       {ThreadSet{threads_ + kWarpSize, 1, multiply_all()}, at_}});
    Kernel kernel = kernel_;
    kernel.threads = {threads_ + 2 * kWarpSize};
    if (threads_ > kWarpgroupSize || kernel.options.min_blocks_per_sm > 0)
      kernel.options.min_blocks_per_sm = 1;
    // Registers are dealt out by the warpgroup, so a whole one is added to give its share away.
    if (threads_ > kWarpgroupSize) {
      const auto [raised, kept] = split_registers();
      kernel.threads = {threads_ + kWarpgroupSize};
      own = seq({perform(at_, Op::RaiseRegisters, {int32(raised)}), own});
      others = {ThreadSet{threads_, kWarpgroupSize,
                          seq({perform(at_, Op::LowerRegisters, {int32(kept)}), others})},
                at_};
    }
    kernel.body = seq({{ThreadSet{0, threads_, own}, at_}, others});
    kernel.options.plan.push_back(describe());
    return space_.allocate_in(feeds_.kernel().with(kernel), seq({set_up(), moved.prologue}));
  }

 private:
  // For each of the author's threads, and for each of the others, who get what those can spare.
  std::pair<int, int> split_registers() const {
    constexpr int kPerLane = 512, kWorking = 56, kMostKept = 88, kFewestKept = 40;
    const int groups = threads_ / kWarpgroupSize, share = kPerLane / (groups + 1) / 8 * 8;
    int64_t columns = space_.columns();
    for (const auto& [id, handover] : handovers_)
      columns -= (handover.ring.depth() - 1) * columns_of(handover.tile.fragment.storage);
    const auto raised = [&](int kept) { return (share * (groups + 1) - kept) / groups / 8 * 8; };
    int kept = std::min(kMostKept, share);
    while (kept > kFewestKept && raised(kept) < columns / groups + kWorking) kept -= 8;
    return {raised(kept), kept};
  }

  std::string describe() const {
    std::string names;
    for (const auto& [id, handover] : handovers_)
      names += fmt::format("{}'{}'{}", names.empty() ? "" : ", ", handover.tile.fragment.name(),
                           handover.ring.depth() > 1 ? " (two versions)" : "");
    return fmt::format(
        "one warp loads {} stages by TMA, and one issues tcgen05{} into {}; {} columns of tensor "
        "memory",
        std::ranges::max(rings_, {}, &Ring::depth).depth(),
        blocks_ == 2 ? " for a pair of blocks" : "", names, space_.columns());
  }

  Stmt set_up() const {
    const int warps = threads_ / kWarpSize;
    Stmts stmts = tiles_, initialize;
    for (const TensorFeed& feed : feeds_.all()) {
      const int releases_by_threads = feed.feeds_one_gemm ? 1 : warps;
      stmts.push_back(ring_of(feed).allocate());
      initialize.push_back(ring_of(feed).initialize((feed.by_gemms ? 1 : 0) +
                                                    (feed.by_threads ? releases_by_threads : 0)));
    }
    for (const auto& [id, handover] : handovers_) {
      stmts.push_back(seq({handover.ring.allocate(), {Allocate{handover.flags.storage}, at_}}));
      initialize.push_back(handover.ring.initialize(blocks_ * warps));
    }
    initialize.push_back(perform(at_, Op::FenceMbarrierInit));
    return seq({seq(stmts), when(eq(thread_, 0), seq(initialize))});
  }

  const Ring& ring_of(const TensorFeed& feed) const { return rings_[&feed - feeds_.all().data()]; }

  Stmt in_first_block(const Stmt& stmt) const {
    return blocks_ == 1 ? stmt : when(eq(call(Op::ClusterRank), 0), stmt);
  }

  Stmt commit(const Expr& barrier, const Location& at) const {
    return perform(at, Op::Tcgen05Commit,
                   blocks_ == 1 ? Exprs{barrier} : Exprs{barrier, int32(kBothBlocks)});
  }

  Stmt issue(const Fetch& fetch, const Ring& ring, bool is_paired) const {
    if (const Im2colPlan* windows = feeds_.windows(fetch))
      return windows->issue(is_paired ? Op::TmaLoadPaired : Op::TmaLoad, ring.full_barrier(),
                            ring.stage());
    return rewrite(fetch.fill, [&](const Stmt& each) {
      if (!each.as<Copy>()) return each;
      Copy copy = *each.as<Copy>();
      copy.op = Op::TileTmaCopy;
      copy.barrier = ring.full_barrier();
      copy.paired = is_paired;
      copy.destination.view.version = ring.stage();
      return each.with(copy);
    });
  }

  Stmt issue(const TensorFeed& feed) const {
    const Ring& ring = ring_of(feed);
    const bool is_paired = blocks_ == 2 && feed.by_gemms;
    Stmts loads;
    int64_t bytes = 0;
    for (const Fetch* fetch : feed.fetches) {
      loads.push_back(issue(*fetch, ring, is_paired));
      bytes += fetch->bytes();
    }
    return seq({ring.wait_until_empty(),
                is_paired ? in_first_block(ring.expect_bytes(2 * bytes)) : ring.expect_bytes(bytes),
                seq(loads), ring.advance()});
  }

  Stmt load_all() const {
    Stmts stmts = {feeds_.fetches().slice(kernel_.body, [&](const Fetch& fetch) {
      const auto feed = std::ranges::find_if(
          feeds_.all(), [&](const TensorFeed& each) { return each.fetches.back() == &fetch; });
      return feed == feeds_.all().end() ? seq({}) : issue(*feed);
    })};
    for (const Ring& ring : rings_) stmts.push_back(drain(ring));
    return seq(stmts);
  }

  Stmt multiply_all() {
    Stmts stmts = {with_versions(walk(kernel_.body, Role::Gemms, {}), versions_)};
    for (const auto& [id, handover] : handovers_) stmts.push_back(drain(handover.ring));
    return in_first_block(seq(stmts));
  }

  // A role must outlast the commits and arrivals that are on their way to the block's barriers.
  Stmt drain(const Ring& ring) const {
    return {For{Var("stage", kInt32), int32(ring.depth()),
                seq({ring.wait_until_empty(), ring.advance()})},
            at_};
  }

  Stmt release(const TensorFeed& feed, Role role, const Location& at) const {
    const Ring& ring = ring_of(feed);
    if (role == Role::Gemms) return seq({commit(ring.empty_barrier(), at), ring.advance()});
    if (feed.feeds_one_gemm) return ring.advance();
    // An arrival alone does not keep TMA from overtaking a thread's read.
    return seq({feed.is_loaded_by_threads ? perform(at, Op::FenceProxyAsync) : Stmt(),
                perform(at, Op::SyncWarp), ring.release(ring.stage(), thread_ % kWarpSize),
                ring.advance()});
  }

  static Stmt begin_handover(const Handover& handover, Role role, const Location& at) {
    return seq({handover.set(Handover::Started, 0, at), handover.set(Handover::Cleared, 0, at),
                role == Role::Gemms ? handover.ring.wait_until_empty() : Stmt()});
  }

  Stmt end_handover(const Handover& handover, Role role, const Location& at) const {
    const Ring& ring = handover.ring;
    if (role == Role::Gemms) return seq({commit(ring.full_barrier(), at), ring.advance()});
    const Stmt arrive =
        blocks_ == 1 ? perform(at, Op::MbarrierArrive, {ring.empty_barrier()})
                     : perform(at, Op::MbarrierArriveRemote, {ring.empty_barrier(), int32(0)});
    return seq(
        {ring.wait_until_full(), perform(at, Op::SyncWarp), perform(at, Op::Tcgen05FenceAfter),
         when(handover.has(Handover::Started),
              handover.tile.load(ring.stage(), handover.has(Handover::Cleared), thread_, at)),
         perform(at, Op::Tcgen05FenceBefore), perform(at, Op::SyncWarp),
         when(eq(thread_ % kWarpSize, 0), arrive), ring.advance()});
  }

  Stmt multiply(const Stmt& stmt, Role role) const {
    const Location& at = stmt.location();
    Gemm gemm = *stmt.as<Gemm>();
    const Handover& handover = handovers_.at(gemm.c.view.storage->id);
    const Stmt start = handover.set(Handover::Started, 1, at);
    if (role == Role::Threads)
      return seq({when(gemm.clear, handover.set(Handover::Cleared, 1, at)), start});
    gemm.c = handover.tile.region(handover.ring.stage());
    gemm.clear = logical_or(gemm.clear, logical_not(handover.has(Handover::Started)));
    return seq({stmt.with(gemm), start});
  }

  // The last statement of the run, from `first` on, that only accumulates into `accumulator`.
  size_t end_of_accumulation(const Stmts& stmts, size_t first, const Storage& accumulator) const {
    size_t last = first;
    for (size_t next = first + 1; next < stmts.size(); ++next) {
      if (can_leave(stmts[next]) || feeds_.needs_loads_done(stmts[next])) break;
      if (only_accumulates(stmts[next], accumulator))
        last = next;
      else if (touches(stmts[next], accumulator))
        break;
    }
    return last;
  }

  // A role's part of a body. The accumulators in `open` are in progress around it.
  Stmt walk(const Stmt& body, Role role, IdSet open) {
    const Stmts stmts = statements(body);
    std::vector<const TensorFeed*> feeds;
    for (const TensorFeed& feed : feeds_.all())
      if (std::ranges::any_of(
              stmts, [&](const Stmt& each) { return each.same_as(feed.fetches[0]->fill); }))
        feeds.push_back(&feed);
    const auto use_of = [&](const TensorFeed* feed) {
      return role == Role::Gemms ? feed->by_gemms : feed->by_threads;
    };
    std::multimap<size_t, uint64_t> ends;
    Stmts result;
    for (size_t position = 0; position < stmts.size(); ++position) {
      Stmt stmt = stmts[position];
      const Location at = stmt.location();
      for (const auto& [id, accumulator] : feeds_.accumulators()) {
        if (!only_accumulates(stmt, accumulator) || !open.insert(id).second) continue;
        ends.emplace(end_of_accumulation(stmts, position, accumulator), id);
        result.push_back(begin_handover(handovers_.at(id), role, at));
      }
      for (const TensorFeed* feed : feeds) {
        if (use_of(feed).first != position) continue;
        result.push_back(ring_of(*feed).wait_until_full());
        if (role == Role::Gemms || !feed->feeds_one_gemm) continue;
        Gemm releasing = *stmt.as<Gemm>();
        releasing.barrier = ring_of(*feed).empty_barrier();
        stmt = stmt.with(releasing);
      }
      result.push_back(take_part(stmt, role, open));
      for (const TensorFeed* feed : feeds)
        if (use_of(feed) && use_of(feed).last == position)
          result.push_back(release(*feed, role, at));
      for (auto [end, past] = ends.equal_range(position); end != past; ++end) {
        result.push_back(end_handover(handovers_.at(end->second), role, at));
        open.erase(end->second);
      }
    }
    return seq(result);
  }

  Stmt take_part(const Stmt& stmt, Role role, const IdSet& open) {
    if (feeds_.fetches().find(stmt)) return seq({});
    if (feeds_.runs_ahead(stmt)) return multiply(stmt, role);
    if (role == Role::Gemms &&
        !contains(stmt, [&](const Stmt& each) { return feeds_.runs_ahead(each); }))
      return feeds_.fetches().slice(stmt, [](const Fetch&) { return seq({}); });
    if (stmt.as<Allocate>() && depths_.contains(stmt.as<Allocate>()->storage->id)) {
      Allocate staged = *stmt.as<Allocate>();
      staged.versions = depths_.at(staged.storage->id);
      staged.self_ordered = true;
      staged.alignment = std::max(staged.alignment, kTmaAlignment);
      tiles_.push_back(stmt.with(staged));
      return seq({});
    }
    if (stmt.as<Parallel>()) return stmt;
    return map_bodies(stmt, [&](const Stmt& body) { return walk(body, role, open); });
  }

  const Feeds& feeds_;
  const Kernel& kernel_;
  const Location& at_;
  const Var thread_;
  const int threads_;  // The author's.
  const int blocks_;
  TensorSpace space_;
  std::vector<Ring> rings_;  // One for each feed.
  // These three are by storage.
  std::map<uint64_t, Expr> versions_;
  std::map<uint64_t, int> depths_;
  std::map<uint64_t, Handover> handovers_;
  Stmts tiles_;  // The allocations that all roles must see.
};

// With the deepest rings that fit; null if none do.
Stmt build_roles(const Feeds& feeds, const PassContext& context) {
  int64_t room = shared_memory_budget(feeds.kernel(), context.target), stage_bytes = 0;
  for (const Fetch& fetch : feeds.fetches().all()) {
    if (fetch.stages() > 0)
      stage_bytes += fetch.bytes();
    else
      room -= fetch.bytes();
  }
  Depths depths = {static_cast<int>(std::min<int64_t>(room / stage_bytes, kDeepestRing)), 1, 2};
  while (depths.pipelined > 1 && depths.accumulators > 0) {
    Stmt built = Roles(feeds, depths).build();
    if (!built || !fits_shared_memory(built, context)) {
      --(built ? depths.pipelined : depths.accumulators);
      continue;
    }
    if (std::ranges::all_of(feeds.fetches().all(),
                            [](const Fetch& each) { return each.stages() > 0; }))
      return built;
    depths.other = 2;
    const Stmt deeper = Roles(feeds, depths).build();
    return fits_shared_memory(deeper, context) ? deeper : built;
  }
  return {};
}

// Only the first block of a pair hears that the operands have landed, and a kernel's GEMMs are all
// for pairs, or none.
bool suits_pairs(const Feeds& feeds) {
  return feeds.obstacles().empty() && std::ranges::none_of(feeds.all(), [](const TensorFeed& feed) {
           return feed.by_gemms && feed.by_threads;
         });
}

Stmt assign_roles(const Stmt& kernel, Site& site, const PassContext& context) {
  const auto decline = [&](const char* reason) {
    context.diagnostics.remark(kernel.location(),
                               fmt::format("the GEMMs get no warp of their own: {}", reason));
    return kernel;
  };
  const Kernel& fields = *kernel.as<Kernel>();
  if (fields.threads[0] + kWarpgroupSize > context.target.limits.max_threads_per_block)
    return decline("the block has no room for more threads");
  if (fields.options.resident_blocks > 1) return decline("its blocks must run side by side");
  const Feeds alone(kernel, site);
  for (const auto& [location, reason] : alone.obstacles())
    context.diagnostics.remark(location, "this GEMM does not run ahead of the threads: " + reason);
  if (alone.accumulators().empty() ||
      std::ranges::none_of(alone.fetches().all(),
                           [](const Fetch& fetch) { return fetch.stages() > 0; }))
    return kernel;
  if (const Stmt halved = suits_pairs(alone) ? with_halves_of_b(kernel, alone.fetches()) : Stmt())
    if (const Feeds paired(halved, site); suits_pairs(paired))
      if (Stmt built = build_roles(paired, context)) return built;
  const Stmt built = build_roles(alone, context);
  return built ? built : decline("two stages do not fit");
}

}  // namespace

void assign_tensor_roles(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    return calls(kernel, Op::TileTensorGemm) ? assign_roles(kernel, site, context) : kernel;
  });
}

}  // namespace tirc::passes
