#include <algorithm>

#include "ir/occupancy.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_plan.h"
#include "passes/passes.h"
#include "passes/schedule/channels.h"

namespace tirc::passes {
namespace {

constexpr int kRegistersPerSm = 64 * 1024;
// Beyond the products' fragments, for addresses and temporaries.
constexpr int kWorkingRegisters = 56;
// Enough to cover the latency of memory at the rate that tensor cores consume it.
constexpr int64_t kBytesInFlightPerSm = 160 * 1024;
constexpr int kDeepestRing = 8;

int product_registers(const Stmt& kernel) {
  IdSet operands;
  visit(kernel, [&](const Stmt& stmt) {
    if (const auto* gemm = stmt.as<Gemm>())
      operands.insert({gemm->c.view.storage->id, gemm->a.view.storage->id});
  });
  int64_t bytes = 0;
  visit(kernel, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate && allocate->storage->space == Space::Fragment &&
        operands.contains(allocate->storage->id))
      bytes += allocate->layout->slots() * allocate->storage->type.bytes();
  });
  return bytes / 4;
}

int producer_size(bool gathers) { return gathers ? kWarpgroupSize : kWarpSize; }

// Registers are dealt out by the warpgroup, so a whole one is added only to give its share away.
struct RegisterSplit {
  int producer = 0;  // 0 if nothing is given away.
  int consumer = 0;
  int blocks_per_sm = 1;
};

// `gathers` says whether the producer is a warpgroup that loads tiles itself.
RegisterSplit split_registers(const Stmt& kernel, bool gathers) {
  const int groups = kernel.as<Kernel>()->threads[0] / kWarpgroupSize;
  const int needed = product_registers(kernel) + kWorkingRegisters;
  const int even_share = kRegistersPerSm / kWarpgroupSize / (groups + 1) / 8 * 8;
  if (groups == 1 || needed <= even_share) return {};
  const auto keeping = [&](int kept) {
    return RegisterSplit{kept, (even_share * (groups + 1) - kept) / groups / 8 * 8};
  };
  if (gathers) {
    RegisterSplit split;
    for (int kept = 88; kept >= (groups == 2 ? 40 : 32) && split.consumer < needed; kept -= 8)
      if (kept < even_share && keeping(kept).consumer > split.consumer) split = keeping(kept);
    return split;
  }
  constexpr int kFewestRegisters = 24;
  const RegisterSplit roomy = keeping(56 - 8 * groups), tight = keeping(kFewestRegisters);
  return needed > roomy.consumer && tight.consumer > roomy.consumer ? tight : roomy;
}

// The split that lets two blocks be resident, if there is one.
std::optional<RegisterSplit> split_for_two_blocks(const Stmt& kernel, bool gathers) {
  const int threads = kernel.as<Kernel>()->threads[0], products = product_registers(kernel);
  // The estimate is generous, since not all fragments are live at once.
  constexpr int kSlack = 16;
  // Each quarter of a multiprocessor has its own registers, and whole warps.
  const int warps_per_quarter = (2 * (threads + producer_size(gathers)) / kWarpSize + 3) / 4;
  if (products + kWorkingRegisters - kSlack <= kRegistersPerSm / kWarpgroupSize / warps_per_quarter)
    return RegisterSplit{.blocks_per_sm = 2};
  // One instruction must fit the 128 registers that a thread then starts with.
  constexpr int kWidestProduct = 192;
  const RegisterSplit halves = gathers ? RegisterSplit{56, 200, 2} : RegisterSplit{40, 216, 2};
  const bool wide = contains(kernel, [](const Stmt& stmt) {
    return stmt.as<Gemm>() && *as_int(stmt.as<Gemm>()->c.extents.back()) > kWidestProduct;
  });
  if (threads > kWarpgroupSize || wide || products + kSlack > halves.consumer) return std::nullopt;
  return halves;
}

// Null if a producer would cost one of the blocks that must be resident.
std::optional<RegisterSplit> split_for_resident_blocks(const Stmt& kernel, bool gathers,
                                                       const Target& target) {
  const int blocks = kernel.as<Kernel>()->options.resident_blocks;
  if (blocks <= 2)
    return blocks == 1 ? split_registers(kernel, gathers) : split_for_two_blocks(kernel, gathers);
  const Occupancy occupancy =
      find_occupancy(target, kernel.as<Kernel>()->threads[0] + producer_size(gathers),
                     product_registers(kernel) + kWorkingRegisters, 0);
  if (occupancy.blocks < blocks) return std::nullopt;
  return RegisterSplit{.blocks_per_sm = blocks};
}

Stmt specialize(const Stmt& stmt, const Channels& channels, RegisterSplit registers) {
  const Location& at = stmt.location();
  Kernel kernel = *stmt.as<Kernel>();
  const int consumers = kernel.threads[0],
            producers = producer_size(registers.producer || channels.producer_threads() > 1);
  Stmt consume = channels.consumer(), produce = channels.producer();
  if (channels.producer_threads() == 1) produce = stmt.with(ThreadSet{consumers, 1, produce});
  if (registers.producer) {
    produce = seq({perform(at, Op::LowerRegisters, {int32(registers.producer)}), produce});
    consume = seq({perform(at, Op::RaiseRegisters, {int32(registers.consumer)}), consume});
  }
  // The author's request was for a smaller block.
  if (registers.producer || kernel.options.min_blocks_per_sm > 0 || producers > kWarpSize)
    kernel.options.min_blocks_per_sm = registers.blocks_per_sm;
  // A block's barriers must exist for as long as its partner may signal them.
  const Stmt meet = kernel.options.cluster > 1
                        ? seq({perform(at, Op::ClusterArriveRelaxed), perform(at, Op::ClusterWait)})
                        : Stmt();
  kernel.threads = {consumers + producers};
  kernel.body =
      seq({channels.allocate(),
           when(eq(kernel.thread_vars[0], 0),
                seq({channels.initialize(), perform(at, Op::FenceMbarrierInit)})),
           perform(at, Op::SyncThreads), meet, stmt.with(ThreadSet{0, consumers, consume}),
           stmt.with(ThreadSet{consumers, producers, produce}), meet});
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

// Chooses the rings' depths: the author's or as near as fits, and then more where that costs no
// block.
class DepthSearch {
 public:
  DepthSearch(const Stmt& kernel, const Fetches& fetches, std::vector<Delivery> deliveries,
              RegisterSplit registers, Site& site, const PassContext& context)
      : kernel_(kernel),
        fetches_(fetches),
        deliveries_(std::move(deliveries)),
        function_(site.function()),
        registers_(registers),
        several_waves_(
            !site.analyzer().can_prove(is_one_wave(*kernel.as<Kernel>(), context.target))),
        can_move_registers_(context.target.has(Feature::RegisterResizing)),
        capacity_(shared_memory_budget(kernel, context.target)) {}

  Stmt run() {
    int stages = 0;
    for (const Fetch& fetch : fetches_.all()) stages = std::max(stages, fetch.stages());
    while (stages > 0 && !attempt(stages, 1)) --stages;
    if (stages == 0) return kernel_;

    // Each resident block also takes 1 KB for the system.
    constexpr int64_t kReservedBytes = 1024;
    const int resident = kernel_.as<Kernel>()->options.resident_blocks;
    if (resident == 1 && several_waves_ && 2 * used_ + kReservedBytes <= capacity_) {
      const std::optional<RegisterSplit> halves =
          split_for_two_blocks(kernel_, gathers(deliveries_));
      if (halves && (!halves->producer || can_move_registers_)) registers_ = *halves;
      if (registers_.blocks_per_sm > 1) attempt(stages, 1);
    }
    const int blocks = registers_.blocks_per_sm;
    if (resident == 1) capacity_ = (capacity_ + kReservedBytes) / blocks - kReservedBytes;
    // What a persistent block fetches once for each tile can then arrive during the tile before.
    const bool repeats = std::ranges::any_of(fetches_.all(), [](const Fetch& fetch) {
      return fetch.stages() == 0 && std::ranges::any_of(fetch.owners, is_sequential_loop);
    });
    const int outer = repeats && attempt(stages, 2) ? 2 : 1;
    const int64_t stage_bytes = pipelined_bytes(fetches_);
    const int64_t wanted = std::min<int64_t>(
        kDeepestRing, (kBytesInFlightPerSm / blocks + stage_bytes - 1) / stage_bytes);
    for (int deeper = wanted; deeper > stages && !attempt(deeper, outer);) --deeper;
    return best_;
  }

 private:
  bool attempt(int stages, int outer_stages) {
    for (size_t i = 0; i < deliveries_.size(); ++i)
      deliveries_[i].depth = fetches_.all()[i].stages() > 0 ? stages : outer_stages;
    Stmt specialized =
        specialize(kernel_, Channels(kernel_, fetches_, deliveries_, function_), registers_);
    const int64_t bytes = plan_shared(specialized, true).static_bytes;
    if (bytes > capacity_) return false;
    best_ = std::move(specialized);
    used_ = bytes;
    return true;
  }

  const Stmt& kernel_;
  const Fetches& fetches_;
  std::vector<Delivery> deliveries_;
  const Function& function_;
  RegisterSplit registers_;
  const bool several_waves_;
  const bool can_move_registers_;
  int64_t capacity_;
  Stmt best_;
  int64_t used_ = 0;
};

}  // namespace

void specialize_warps(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const Kernel& fields = *kernel.as<Kernel>();
    if (!can_specialize(kernel, context.target) ||
        fields.threads[0] + kWarpgroupSize > context.target.limits.max_threads_per_block)
      return kernel;
    Fetches ungated(fields.body, kernel, site.function()),
        gated(fields.body, kernel, site.function(), true);
    Fetches& fetches = pipelined_bytes(gated) > pipelined_bytes(ungated) ? gated : ungated;
    const std::vector<Delivery> deliveries =
        choose_deliveries(fetches, kernel, site, context.diagnostics);
    const std::optional<RegisterSplit> registers =
        split_for_resident_blocks(kernel, gathers(deliveries), context.target);
    if (!registers || (registers->producer && !context.target.has(Feature::RegisterResizing)))
      return kernel;
    return DepthSearch(kernel, fetches, deliveries, *registers, site, context).run();
  });
}

}  // namespace tirc::passes
