#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/scheduling.h"
#include "passes/analysis/shared_plan.h"
#include "passes/analysis/tma.h"
#include "passes/declarations.h"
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

// Registers are dealt out by the warpgroup, so a whole one is added only to give its share away.
struct RegisterSplit {
  int producer = 0;  // 0 if nothing is given away.
  int consumer = 0;
  int blocks_per_sm = 1;
};

RegisterSplit split_registers(const Stmt& kernel) {
  const int groups = kernel.as<Kernel>()->threads[0] / kWarpgroupSize;
  const int needed = product_registers(kernel) + kWorkingRegisters;
  const int even_share = kRegistersPerSm / kWarpgroupSize / (groups + 1) / 8 * 8;
  if (groups == 1 || needed <= even_share) return {};
  const auto keeping = [&](int kept) {
    return RegisterSplit{kept, (even_share * (groups + 1) - kept) / groups / 8 * 8};
  };
  constexpr int kFewestRegisters = 24;
  const RegisterSplit roomy = keeping(56 - 8 * groups), tight = keeping(kFewestRegisters);
  return needed > roomy.consumer && tight.consumer > roomy.consumer ? tight : roomy;
}

// The split that lets two blocks be resident, if there is one.
std::optional<RegisterSplit> split_for_two_blocks(const Stmt& kernel) {
  const int threads = kernel.as<Kernel>()->threads[0], products = product_registers(kernel);
  // The estimate is generous, since not all fragments are live at once.
  constexpr int kSlack = 16;
  // Each quarter of a multiprocessor has its own registers, and whole warps.
  const int warps_per_quarter = (2 * (threads / kWarpSize + 1) + 3) / 4;
  if (products + kWorkingRegisters - kSlack <= kRegistersPerSm / kWarpgroupSize / warps_per_quarter)
    return RegisterSplit{.blocks_per_sm = 2};
  // One instruction must fit the 128 registers that a thread then starts with.
  constexpr int kWidestProduct = 192;
  constexpr RegisterSplit kHalves = {40, 216, 2};
  const bool wide = contains(kernel, [](const Stmt& stmt) {
    return stmt.as<Gemm>() && *as_int(stmt.as<Gemm>()->c.extents.back()) > kWidestProduct;
  });
  if (threads > kWarpgroupSize || wide || products + kSlack > kHalves.consumer) return std::nullopt;
  return kHalves;
}

Stmt specialize(const Stmt& stmt, const Channels& channels, RegisterSplit registers) {
  const Location& at = stmt.location();
  Kernel kernel = *stmt.as<Kernel>();
  const int consumers = kernel.threads[0],
            producers = registers.producer ? kWarpgroupSize : kWarpSize;
  Stmt consume = channels.consumer(),
       produce = stmt.with(ThreadSet{consumers, 1, channels.producer()});
  if (registers.producer) {
    produce = seq({perform(at, Op::LowerRegisters, {int32(registers.producer)}), produce});
    consume = seq({perform(at, Op::RaiseRegisters, {int32(registers.consumer)}), consume});
    kernel.options.min_blocks_per_sm = registers.blocks_per_sm;
  }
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

// Whether both blocks of a cluster fetch the same tile, as often and in the same order.
bool is_common(const Fetch& fetch, const Stmt& kernel) {
  const Kernel& fields = *kernel.as<Kernel>();
  IdSet differing = {fields.block_vars[0].id()};
  const Expr cluster_number = fields.block_vars[0] / fields.options.cluster;
  const auto differs = [&](const Stmt& stmt) {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& original) {
      const Expr expr = rewrite(original, [&](const Expr& each) {
        return equal(each, cluster_number) ? Expr(Var("cluster", kInt32)) : each;
      });
      found = found || !is_independent(expr, differing, {}) || contains(expr, [](const Expr& each) {
                return as_call(each, Op::ClusterRank) ||
                       (each.as<Load>() && each.as<Load>()->view.space() == Space::Local);
              });
    });
    return found;
  };
  visit(kernel, [&](const Stmt& stmt) {
    if (stmt.as<Let>() && differs(stmt)) differing.insert(stmt.as<Let>()->var.id());
  });
  return !differs(fetch.copy) && std::none_of(fetch.owners.begin(), fetch.owners.end(), differs);
}

// Of the ways to cut a copy between the blocks of a cluster, the one with the fewest boxes.
std::optional<Copy> multicast_part(const Copy& copy, int blocks, Site& site) {
  const std::vector<int> from = spanned_dims(copy.source), to = spanned_dims(copy.destination);
  std::optional<Copy> best;
  size_t fewest = 0;
  for (size_t i = 0; i < to.size(); ++i) {
    const int64_t extent = *as_int(copy.destination.extents[to[i]]);
    if (extent % blocks != 0 || extent == blocks) continue;
    Copy part = copy;
    part.multicast = int32((1 << blocks) - 1);
    for (const auto& [region, dim] :
         {std::pair(&part.source, from[i]), std::pair(&part.destination, to[i])}) {
      region->origin[dim] =
          region->origin[dim] + call(Op::ClusterRank) % blocks * (extent / blocks);
      region->extents[dim] = int32(extent / blocks);
    }
    const TmaPlan plan = plan_tma(part, site);
    if (plan.obstacle.empty() && (!best || plan.offsets.size() < fewest))
      best = part, fewest = plan.offsets.size();
  }
  return best;
}

// Chooses the rings' depths: the author's or as near as fits, and then more where that costs no
// block.
class DepthSearch {
 public:
  DepthSearch(const Stmt& kernel, const Fetches& fetches, std::vector<Delivery> deliveries,
              Site& site, const PassContext& context)
      : kernel_(kernel),
        fetches_(fetches),
        deliveries_(std::move(deliveries)),
        function_(site.function()),
        registers_(split_registers(kernel)),
        several_waves_(
            !site.analyzer().can_prove(is_one_wave(*kernel.as<Kernel>(), context.target))),
        capacity_(context.target.limits.max_shared_memory_per_block) {}

  Stmt run() {
    int stages = 0;
    int64_t stage_bytes = 0;
    for (const Fetch& fetch : fetches_.all()) {
      stages = std::max(stages, fetch.stages());
      if (fetch.stages() > 0) stage_bytes += fetch.bytes();
    }
    while (stages > 0 && !attempt(stages, 1)) --stages;
    if (stages == 0) return kernel_;

    // Each resident block also takes 1 KB for the system.
    constexpr int64_t kReservedBytes = 1024;
    if (several_waves_ && 2 * used_ + kReservedBytes <= capacity_) {
      registers_ = split_for_two_blocks(kernel_).value_or(registers_);
      if (registers_.blocks_per_sm > 1) attempt(stages, 1);
    }
    const int blocks = registers_.blocks_per_sm;
    capacity_ = (capacity_ + kReservedBytes) / blocks - kReservedBytes;
    // What a persistent block fetches once for each tile can then arrive during the tile before.
    const int outer = kernel_.as<Kernel>()->options.persistent && attempt(stages, 2) ? 2 : 1;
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
  int64_t capacity_;
  Stmt best_;
  int64_t used_ = 0;
};

}  // namespace

void specialize_warps(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    const Kernel& fields = *kernel.as<Kernel>();
    if (!can_specialize(kernel) ||
        fields.threads[0] + kWarpgroupSize > context.target.limits.max_threads_per_block)
      return kernel;
    Fetches fetches(fields.body, kernel, site.function());
    fetches.keep_if([](const Fetch& fetch) { return fetch.copy.as<Copy>() != nullptr; });
    std::set<const void*> unfit;
    std::vector<Delivery> deliveries;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      const Fetch* fetch = fetches.find(stmt);
      if (!fetch) return;
      if (const std::string obstacle = plan_tma(*stmt.as<Copy>(), site).obstacle;
          !obstacle.empty()) {
        unfit.insert(stmt.identity());
        context.diagnostics.remark(stmt.location(), "the copy does not use TMA: " + obstacle);
        return;
      }
      deliveries.emplace_back();
      if (fields.options.cluster > 1 && is_common(*fetch, kernel))
        deliveries.back().half = multicast_part(*stmt.as<Copy>(), fields.options.cluster, site);
    });
    fetches.keep_if([&](const Fetch& fetch) { return !unfit.contains(fetch.copy.identity()); });
    return DepthSearch(kernel, fetches, deliveries, site, context).run();
  });
}

}  // namespace tirc::passes
