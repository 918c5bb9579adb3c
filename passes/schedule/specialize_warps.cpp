// Adds a producer, which issues a kernel's fetches into rings of stages. The author's threads
// become consumers, and get a plan (overlap_gemms.h):
//
//   for k in pipelined(n):          consumers: for k in range(n):
//       copy(A[k], a)         ->                   wait(full[s]); gemm(a[s], b, c);
//       arrive(empty[s]) gemm(a, b, c)               producer:  for k in range(n):
//                                                  wait(empty[s]); tma(A[k], a[s], full[s])
#include <fmt/ranges.h>

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_budget.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"
#include "passes/schedule/channels.h"
#include "passes/schedule/overlap_gemms.h"
#include "passes/schedule/register_split.h"
#include "passes/schedule/ring_room.h"

namespace tirc::passes {
namespace {

// Enough to cover the latency of memory at the rate that tensor cores consume it.
constexpr int64_t kBytesInFlightPerSm = 160 * 1024;
constexpr int kDeepestRing = 8;
constexpr int kHeldRegisters = 32;
constexpr int kShortLoop = 8, kMostBlocks = 4;

Stmt specialize(const Stmt& stmt, const Channels& channels, Stmt consume, RegisterSplit registers,
                int blocks) {
  const Location& at = stmt.location();
  Kernel kernel = *stmt.as<Kernel>();
  const int consumers = kernel.threads[0],
            producers = producer_size(channels.producer_threads() > 1, registers);
  Stmt produce = channels.producer();
  if (channels.producer_threads() == 1) produce = stmt.with(ThreadSet{consumers, 1, produce});
  if (registers.producer) {
    produce = seq({perform(at, Op::LowerRegisters, {int32(registers.producer)}), produce});
    consume = seq({perform(at, Op::RaiseRegisters, {int32(registers.consumer)}), consume});
  }
  // The author's request was for a smaller block.
  if (registers.producer || kernel.options.min_blocks_per_sm > 0 || producers > kWarpSize)
    kernel.options.min_blocks_per_sm = blocks;
  // A block's barriers must be set up before its partner signals them.
  const Stmt meet = kernel.options.cluster > kernel.options.splits
                        ? seq({perform(at, Op::ClusterArriveRelaxed), perform(at, Op::ClusterWait)})
                        : Stmt();
  kernel.threads = {consumers + producers};
  kernel.body =
      seq({channels.allocate(),
           when(eq(kernel.thread_vars[0], 0),
                seq({channels.initialize(), perform(at, Op::FenceMbarrierInit)})),
           perform(at, Op::SyncThreads), meet, stmt.with(ThreadSet{0, consumers, consume}),
           stmt.with(ThreadSet{consumers, producers, produce})});
  return stmt.with(kernel);
}

bool gathers(const std::vector<Delivery>& deliveries) {
  return std::ranges::any_of(deliveries, [](const Delivery& each) { return !!each.by_threads; });
}

int64_t pipelined_bytes(const Fetches& fetches) {
  int64_t bytes = 0;
  for (const Fetch& fetch : fetches.all()) bytes += fetch.stages() > 0 ? fetch.bytes() : 0;
  return bytes;
}

// Of any pipelined loop.
int64_t most_trips(const Stmt& kernel, Site& site) {
  int64_t trips = 0;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    if (requested_stages(stmt) == 0) return;
    const auto* loop = stmt.as<For>();
    trips = std::max(trips, loop ? site.analyzer().bounds(loop->extent).max : INT64_MAX);
  });
  return trips;
}

// How much of a multiprocessor a kernel takes.
struct Residency {
  int stages = 1;        // Of the rings of pipelined loops.
  int outer_stages = 1;  // Of the others.
  int blocks = 1;        // That are resident.
  // Large tiles that no GEMM reads have one stage. Arithmetic is done with them in a moment.
  bool spares_side_tiles = false;
};

// Chooses the rings' depths: the author's or as near as fits, and then more where that costs no
// block. The consumers are scheduled for the registers that this leaves them.
class Specializer {
 public:
  Specializer(const Stmt& kernel, const Fetches& fetches, std::vector<Delivery> deliveries,
              Site& site, const PassContext& context)
      : kernel_(kernel),
        fields_(*kernel.as<Kernel>()),
        fetches_(fetches),
        deliveries_(std::move(deliveries)),
        function_(site.function()),
        context_(context),
        several_waves_(!site.analyzer().can_prove(is_one_wave(fields_, context.target))),
        most_trips_(most_trips(kernel, site)),
        consumer_prefetches_(find_consumer_prefetches(fetches, kernel, site, context.diagnostics)),
        least_registers_(
            schedule_gemms(fields_.body, kernel, {}, std::nullopt, function_).registers) {}

  Stmt run() {
    Residency residency{.stages = 0, .blocks = fields_.options.resident_blocks};
    if (!split(residency.blocks, least_registers_))
      return give_up("its registers would cost a block that must be resident");
    for (const Fetch& fetch : fetches_.all())
      residency.stages = std::max(residency.stages, fetch.stages());
    if (residency.stages == 0) return kernel_;
    const int requested = residency.stages;
    while (residency.stages > 0 && !fits(residency)) --residency.stages;
    if (residency.stages > 0) residency = grow(residency);
    if (residency.stages > 0 && residency.stages < requested)
      remark_on(kernel_, kernel_.location(),
                fmt::format("the loop has {} of the {} stages that it asks for: more do not fit in "
                            "shared memory",
                            residency.stages, requested),
                context_.diagnostics);
    // A GEMM in flight keeps its operands' bytes for longer, which only the schedule shows.
    for (; residency.stages > 0; --residency.stages)
      if (Stmt scheduled = schedule(residency)) return scheduled;
    return give_up("its barriers do not fit in shared memory");
  }

 private:
  Stmt give_up(std::string_view reason) const {
    remark_on(kernel_, kernel_.location(),
              fmt::format("the kernel has no producer warp: {}", reason), context_.diagnostics);
    return kernel_;
  }

  Residency grow(Residency residency) {
    const auto adopt = [&](const Residency& larger) {
      const bool does_fit = fits(larger);
      if (does_fit) residency = larger;
      return does_fit;
    };
    const auto adopt_sparing = [&](int blocks) {
      return has_side_tiles() && adopt({2, 1, blocks, true});
    };
    // A short loop hardly fills its rings, and the work around it is hidden only by other blocks.
    if (several_waves_ && fields_.threads[0] == kWarpgroupSize && most_trips_ <= kShortLoop)
      for (int blocks = kMostBlocks; blocks > std::max(2, residency.blocks); --blocks)
        for (int stages = std::min(residency.stages, 2); stages >= 1; --stages)
          if (split(blocks, least_registers_) && adopt({stages, 1, blocks})) return residency;
    if (residency.stages == 1) adopt_sparing(residency.blocks);
    // A lone warpgroup gains more from a second block than from deep rings, so long as it has
    // something besides GEMMs for that block to overlap.
    if (residency.blocks == 1 && several_waves_ && split(2, least_registers_) &&
        !adopt({residency.stages, 1, 2}) && fields_.threads[0] == kWarpgroupSize &&
        !only_multiplies()) {
      for (int fewer = residency.stages - 1; fewer >= 2 && !adopt({fewer, 1, 2});) --fewer;
      if (residency.blocks == 1) adopt_sparing(2);
    }
    // What a persistent block fetches once for each tile can then arrive during the tile before.
    const bool repeats = std::ranges::any_of(fetches_.all(), [](const Fetch& fetch) {
      return fetch.stages() == 0 && std::ranges::any_of(fetch.owners, is_sequential_loop);
    });
    if (repeats) adopt({residency.stages, 2, residency.blocks, residency.spares_side_tiles});
    if (residency.stages > 2 && passes_through_l1()) return residency;
    // So do spilled registers.
    if (least_registers_ > most_registers(kernel_, gathers(deliveries_), 1, context_.target))
      return residency;
    const int64_t stage_bytes = pipelined_bytes(fetches_);
    const int64_t wanted = std::min<int64_t>(
        kDeepestRing, (kBytesInFlightPerSm / residency.blocks + stage_bytes - 1) / stage_bytes);
    for (int deeper = wanted; deeper > residency.stages; --deeper)
      adopt({deeper, residency.outer_stages, residency.blocks});
    return residency;
  }

  std::optional<RegisterSplit> split(int blocks, int registers) const {
    return split_registers(kernel_, gathers(deliveries_), blocks, registers, context_.target);
  }

  bool only_multiplies() const {
    constexpr int kLongLoop = 64;
    return contains(kernel_, [](const Stmt& stmt) {
      return stmt.as<For>() && requested_stages(stmt) > 0 &&
             as_int(stmt.as<For>()->extent).value_or(0) >= kLongLoop && !contains_a<Parallel>(stmt);
    });
  }

  // cp.async of less than 16 bytes holds a line of L1 while it is in flight, and L1 has only the
  // bytes that shared memory leaves. A deeper ring would then keep less in flight, not more.
  bool passes_through_l1() const {
    for (size_t i = 0; i < deliveries_.size(); ++i)
      if (deliveries_[i].by_threads && fetches_.all()[i].bytes() >= kLargeTileBytes &&
          narrowest_async_copy(deliveries_[i].by_threads) < kWidestAccessBytes)
        return true;
    return false;
  }

  bool is_side_tile(const Fetch& fetch) const {
    return fetch.bytes() >= kLargeTileBytes && !contains(kernel_, [&](const Stmt& stmt) {
             return stmt.as<Gemm>() && touches(stmt, fetch.storage);
           });
  }

  // Beside large tiles that keep their stages, and so keep memory busy.
  bool has_side_tiles() const {
    int sides = 0, operands = 0;
    for (const Fetch& fetch : fetches_.all())
      if (fetch.stages() > 0 && fetch.bytes() >= kLargeTileBytes)
        ++(is_side_tile(fetch) ? sides : operands);
    return sides > 0 && operands > 0;
  }

  Channels open_channels(const Residency& residency) {
    for (size_t i = 0; i < deliveries_.size(); ++i) {
      const Fetch& fetch = fetches_.all()[i];
      deliveries_[i].depth = fetch.stages() > 0 ? residency.stages : residency.outer_stages;
      if (residency.spares_side_tiles && is_side_tile(fetch)) deliveries_[i].depth = 1;
    }
    return {kernel_, fetches_, deliveries_};
  }

  bool fits(const Stmt& specialized, int blocks) const {
    // Each resident block also takes 1 KB for the system.
    constexpr int64_t kReservedBytes = 1024;
    int64_t capacity = shared_memory_budget(kernel_, context_.target);
    if (fields_.options.resident_blocks == 1)
      capacity = (capacity + kReservedBytes) / blocks - kReservedBytes;
    return shared_bytes_needed(specialized, context_.target) <= capacity;
  }

  bool fits(const Residency& residency) {
    const Channels channels = open_channels(residency);
    return fits(specialize(kernel_, channels, channels.consumer(), {}, residency.blocks),
                residency.blocks);
  }

  // Null if it does not fit.
  Stmt schedule(const Residency& residency) {
    const Channels channels = open_channels(residency);
    const std::vector<Feed> feeds = channels.feeds();
    const int blocks = residency.blocks;
    const Resources resources{
        static_cast<int>(fields_.threads[0] / kWarpgroupSize), blocks,
        most_registers(kernel_, gathers(deliveries_), blocks, context_.target)};
    const Schedule schedule = schedule_gemms(channels.consumer(), kernel_, feeds, resources,
                                             function_, consumer_prefetches_);
    // What the consumers prefetch may have to wait in registers (see pipeline-loops).
    const int held = blocks == 1 && !consumer_prefetches_.empty() ? kHeldRegisters : 0;
    const RegisterSplit registers =
        split(blocks, std::min(schedule.registers + held, resources.registers)).value();
    Kernel kernel = *specialize(kernel_, channels, schedule.body, registers, blocks).as<Kernel>();
    // ptxas must not take more registers than the blocks leave it.
    if (blocks > 1) kernel.options.min_blocks_per_sm = blocks;
    std::vector<std::string>& plan = kernel.options.plan;
    plan.push_back(describe_roles(channels, registers, blocks));
    plan.push_back(describe_rings(feeds));
    plan.insert(plan.end(), schedule.lines.begin(), schedule.lines.end());
    Stmt specialized = kernel_.with(kernel);
    if (!fits(specialized, blocks)) return {};
    for (const Diagnostic& remark : schedule.remarks)
      remark_on(kernel_, remark.location, remark.message, context_.diagnostics);
    return specialized;
  }

  std::string describe_roles(const Channels& channels, RegisterSplit registers, int blocks) const {
    return fmt::format("roles: {} consumer threads with up to {} registers, and a producer {}{}",
                       fields_.threads[0], registers.consumer,
                       channels.producer_threads() > 1 ? "warpgroup" : "thread",
                       blocks > 1 ? fmt::format("; {} blocks on a multiprocessor", blocks) : "");
  }

  static std::string describe_rings(std::vector<Feed> feeds) {
    std::ranges::sort(feeds, {}, &Feed::rank);
    std::vector<std::string> rings;
    for (const Feed& feed : feeds) {
      std::vector<std::string> names;
      for (const Storage& tile : feed.tiles) names.push_back(tile->name);
      rings.push_back(fmt::format("{} of {}", feed.ring.depth(), fmt::join(names, " + ")));
    }
    return fmt::format("stages: {}", fmt::join(rings, ", "));
  }

  const Stmt& kernel_;
  const Kernel& fields_;
  const Fetches& fetches_;
  std::vector<Delivery> deliveries_;
  const Function& function_;
  const PassContext& context_;
  const bool several_waves_;
  const int64_t most_trips_;
  const IdSet consumer_prefetches_;
  const int least_registers_;  // With the statements in the source's order.
};

// An author who gave the threads roles, or uses no wgmma, expects none.
void explain_no_producer(const Stmt& kernel, const PassContext& context) {
  if (!calls(kernel, Op::TileWgmma) ||
      calls(kernel, [](const OpInfo& row) { return row.traits.mbarrier; }) ||
      !contains(kernel, [](const Stmt& stmt) { return requested_stages(stmt) > 0; }))
    return;
  const KernelOptions& options = kernel.as<Kernel>()->options;
  const int64_t threads = kernel.as<Kernel>()->threads[0];
  const char* reason = options.fixed_launch ? "foreign code in it sees its threads"
                       : threads % kWarpgroupSize == 0 && has_own_roles(kernel)
                           ? "it waits for its GEMMs, copies or threads by hand"
                           : "it needs whole warpgroups, and 512 threads at most";
  remark_on(kernel, kernel.location(), fmt::format("the kernel has no producer warp: {}", reason),
            context.diagnostics);
}

// The barrier of a split loop's blocks waits for the producer to end. It never would, if it stood
// at a gate that the consumers open after that barrier.
bool has_gate_behind_splits(const Stmt& kernel, const Fetches& fetches) {
  bool is_behind = false, found = false;
  visit(kernel, [&](const Stmt& stmt) {
    is_behind |= as_call(stmt, Op::SyncSplits) != nullptr;
    found |= fetches.is_gated(stmt) && (is_behind || calls(stmt, Op::SyncSplits));
  });
  return found;
}

}  // namespace

void specialize_warps(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const Kernel& fields = *kernel.as<Kernel>();
    if (!can_specialize(kernel, context.target) ||
        fields.threads[0] + kWarpgroupSize > context.target.limits.max_threads_per_block) {
      explain_no_producer(kernel, context);
      return kernel;
    }
    Fetches ungated(fields.body, kernel, site.function()),
        gated(fields.body, kernel, site.function(), true);
    // A gate waits for this block's writes, and not for those of the grid.
    Fetches& fetches = !fields.options.cooperative && !has_gate_behind_splits(kernel, gated) &&
                               pipelined_bytes(gated) > pipelined_bytes(ungated)
                           ? gated
                           : ungated;
    if (has_gate_behind_splits(kernel, fetches)) return kernel;
    const std::vector<Delivery> deliveries =
        choose_deliveries(fetches, kernel, site, context.diagnostics);
    if (deliveries.empty()) return kernel;
    return Specializer(kernel, fetches, deliveries, site, context).run();
  });
}

}  // namespace tirc::passes
