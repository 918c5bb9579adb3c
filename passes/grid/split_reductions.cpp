// Shares each block's main loop among the blocks of a cluster (split-K), where plan-grid asked.
//
//   for k in range(64):               if rank != 0: total = 0
//       gemm(a, b, total)             for k in range(16 * rank, 16 * rank + 16):
//   epilogue(total)           ->          gemm(a, b, total)
//                                     if not finishes: partial[thread] = total
//                                     sync_splits()
//                                     if finishes:
//                                         total += the other blocks' partial[thread]
//                                         epilogue(total)
//                                     sync_splits()        # `partial` must outlast its readers
//
// A thread holds the same elements in every block, so it needs only its own counterparts' values,
// and adds them in a fixed order. Where warps need nothing of each other in the epilogue, each
// block finishes some of the warps; else the first block finishes them all. The partial results lie
// in the bytes of the loop's tiles, so no memory is needed beyond the blocks' own.
#include <algorithm>
#include <numeric>

#include "passes/analysis/addressing.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/shared_budget.h"
#include "passes/grid/main_loop.h"
#include "passes/tiles/combining.h"

namespace tirc::passes {
namespace {

constexpr int kMostLoadsInFlight = 16;

// What a thread moves at once: consecutive slots of an accumulator.
struct Packet {
  const Accumulator* accumulator;
  std::vector<Exprs> elements;
  View partial;
  Exprs place;
};

class Splitter {
 public:
  Splitter(const Stmt& kernel, MainLoop main)
      : stmt_(kernel),
        kernel_(*kernel.as<Kernel>()),
        main_(std::move(main)),
        splits_(kernel_.options.splits),
        thread_(kernel_.thread_vars[0]),
        at_(main_.loop.location()) {
    visit(kernel, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>())
        allocations_[allocate->storage->id] = *allocate;
    });
  }

  bool has_plain_layouts() const {
    return std::ranges::all_of(main_.accumulators, [&](const Accumulator& each) {
      const Layout& layout = layout_of(each);
      const Shape last = layout.coordinates(0, layout.slots() - 1);
      return each.storage->type.bits() >= 8 && std::ranges::equal(last, layout.shape, std::less());
    });
  }

  Stmt run() {
    const Expr finishes =
        has_independent_warps() ? eq(thread_ / kWarpSize % splits_, rank_) : eq(rank_, 0);
    const Stmt buffers = make_packets();
    const Stmt sync = perform(at_, Op::SyncSplits);
    const Stmt split = seq({when(ne(rank_, 0), clear_sums()), main_.share(rank_, splits_), buffers,
                            perform(at_, Op::SyncThreads), when(logical_not(finishes), send()),
                            sync, when(finishes, seq({receive(), seq(main_.epilogue)})), sync});

    Kernel kernel = kernel_;
    const Var block("block", kInt32);
    const Stmt body = main_.replaced_in(kernel.body, split);
    kernel.body = substitute(
        body, {{kernel.block_vars[0].id(), block / splits_}, {rank_.id(), block % splits_}});
    kernel.block_vars[0] = block;
    kernel.grid[0] = kernel.grid[0] * splits_;
    kernel.options.cluster = splits_;
    return stmt_.with(kernel);
  }

 private:
  const Layout& layout_of(const Accumulator& accumulator) const {
    return allocations_.at(accumulator.storage->id).layout.value();
  }

  bool has_independent_warps() const {
    const Stmt epilogue = seq(main_.epilogue);
    const auto joins_warps = [](const Stmt& stmt) {
      return (is_collective(stmt) && !stmt.as<Parallel>()) || as_call(stmt, Op::SyncThreads);
    };
    return !contains(epilogue, joins_warps) && !any_access(epilogue, [&](const Access& access) {
      const Storage& storage = access.view.storage;
      if (!access.writes) return false;
      if (storage->space == Space::Shared) return !allocations_.at(storage->id).self_ordered;
      return storage->space == Space::Global && count_accesses(epilogue, storage) > 1;
    });
  }

  // The other operations give the same with their first value counted once or many times.
  Stmt clear_sums() const {
    Stmts stmts;
    for (const Packet& packet : packets_) {
      const Storage& sum = packet.accumulator->storage;
      if (packet.accumulator->combine != Op::Add) continue;
      for (const Exprs& element : packet.elements)
        stmts.emplace_back(Store{whole(sum), element, identity_of(Op::Add, sum->type)}, at_);
    }
    return seq(stmts);
  }

  // Outside a parallel loop, an element of a fragment names the same slot in every thread.
  Stmt make_packets() {
    Stmts buffers;
    for (const Accumulator& accumulator : main_.accumulators) {
      const Layout& layout = layout_of(accumulator);
      const Type type = accumulator.storage->type;
      const int64_t lanes = std::gcd<int64_t>(layout.slots(), kWidestAccessBytes / type.bytes());
      const Storage partial =
          make_storage(accumulator.storage->name + "_partial", Space::Shared, type,
                       index_constants({layout.slots() / lanes, kernel_.threads[0], lanes}), at_);
      buffers.emplace_back(Allocate{.storage = partial, .self_ordered = true}, at_);
      for (int64_t first = 0; first < layout.slots(); first += lanes) {
        Packet& packet = packets_.emplace_back(
            Packet{&accumulator, {}, whole(partial), {int32(first / lanes), thread_, int32(0)}});
        for (int64_t slot = first; slot < first + lanes; ++slot)
          packet.elements.push_back(index_constants(layout.coordinates(0, slot)));
      }
    }
    return seq(buffers);
  }

  Stmt send() const {
    Stmts stmts;
    for (const Packet& packet : packets_) {
      Exprs values;
      for (const Exprs& element : packet.elements)
        values.push_back(load(whole(packet.accumulator->storage), element));
      stmts.emplace_back(Store{packet.partial, packet.place, make_vector(values)}, at_);
    }
    return seq(stmts);
  }

  Stmt receive() const {
    const size_t batches = (packets_.size() + kMostLoadsInFlight - 1) / kMostLoadsInFlight;
    Stmts stmts;
    for (size_t batch = 0; batch < batches; ++batch)
      stmts.push_back(receive({packets_.begin() + packets_.size() * batch / batches,
                               packets_.begin() + packets_.size() * (batch + 1) / batches}));
    return seq(stmts);
  }

  Stmt receive(std::span<const Packet> batch) const {
    const Var step("step", kInt32);
    Stmts stmts;
    for (const Packet& packet : batch) {
      const View total = whole(packet.accumulator->storage);
      const int lanes = static_cast<int>(packet.elements.size());
      const Var values("values", total.type.with_lanes(lanes));
      stmts.emplace_back(
          Let{values, call(values.type(), Op::LoadRemote,
                           {address(packet.partial, packet.place), (rank_ + step + 1) % splits_})},
          at_);
      for (int lane = 0; lane < lanes; ++lane) {
        const Exprs& element = packet.elements[lane];
        const Expr value = lanes == 1 ? Expr(values) : extract_lane(values, lane);
        stmts.emplace_back(
            Store{total, element, call(packet.accumulator->combine, {load(total, element), value})},
            at_);
      }
    }
    if (std::ssize(packets_) * (splits_ - 1) <= kMostLoadsInFlight)
      return {For{step, int32(splits_ - 1), seq(stmts), ForKind::Unrolled}, at_};
    // Out of a loop, LLVM sinks each sum to its use, and all that was loaded waits in registers. It
    // cannot unroll this one, not knowing that the grid has at least `splits_` blocks.
    return {For{step, minimum(call(Op::GridSize), splits_) - 1, seq(stmts)}, at_};
  }

  const Stmt& stmt_;
  const Kernel& kernel_;
  const MainLoop main_;
  const int splits_;
  const Var thread_;
  const Var rank_{"rank", kInt32};
  const Location at_;
  std::map<uint64_t, Allocate> allocations_;
  std::vector<Packet> packets_;
};

}  // namespace

void split_reductions(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& stmt, Site& site) {
    Kernel kernel = *stmt.as<Kernel>();
    if (kernel.options.splits == 1) return stmt;
    const std::optional<MainLoop> main = find_main_loop(stmt, site.function());
    std::string obstacle = main ? main->split_obstacle : "it has no main loop";
    if (obstacle.empty()) {
      Splitter splitter(stmt, *main);
      Stmt split = splitter.has_plain_layouts() ? splitter.run() : Stmt();
      if (split && fits_shared_memory(split, context)) return split;
      obstacle = split ? "the partial results do not fit in shared memory"
                       : "an accumulator does not divide evenly among the threads";
    }
    context.diagnostics.remark(stmt.location(), "blocks do not share the main loop: " + obstacle);
    kernel.options.splits = 1;
    return stmt.with(kernel);
  });
}

}  // namespace tirc::passes
