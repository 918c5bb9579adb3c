#include "passes/grid/cost_model.h"

#include <algorithm>
#include <cmath>

#include "passes/grid/stream_k.h"

namespace tirc::passes {
namespace {

// In nanoseconds, fitted as the rates of machine.cpp are.
constexpr double kLaunch = 1600;
constexpr double kClusterExchange = 1300;
constexpr double kEachSplit = 450;
constexpr double kWorkspace = 2000;       // Beyond a second launch.
constexpr double kWorkspaceCall = 10000;  // On the host, which may have to allocate it too.
constexpr double kShortestPipelinedStep = 100;
constexpr double kMemoryLatency = 900;

// In sixteenths, how much of the smaller of two overlapped times shows.
constexpr int kUnitOverlap = 4;
constexpr int kShallowOverlap = 9;  // With room for only two stages.
constexpr int kDramOverlap = 7;
// One in this many of the multiprocessors that a last wave leaves idle speeds up the others, which
// have more of L2 and of the power budget.
constexpr int kIdleRelief = 4;

constexpr int kMostRowsByMma = 32;
constexpr int kSmallTile = 128 * 128;

// Keeps the products below from overflowing. No tiling gains on another at such counts.
constexpr int64_t kLargestCount = 1 << 18;
constexpr int64_t kNever = int64_t{1} << 62;

Expr picoseconds(double ns) { return constant(kInt64, std::llround(ns * 1000)); }

Expr bounded(const Expr& count) { return minimum(maximum(cast(kInt64, count), 0), kLargestCount); }

Expr overlapped(const Expr& a, const Expr& b, int overlap) {
  return maximum(a, b) + minimum(a, b) / 16 * overlap;
}

}  // namespace

CostModel::CostModel(const Kernel& kernel, const Expr& trips, const GemmAxes& axes,
                     const Workload& work, const Target& target)
    : kernel_(kernel),
      trips_(trips),
      axes_(axes),
      work_(work),
      target_(target),
      machine_(machine_of(target)) {}

double CostModel::compute_ns(const Tiling& tiling) const {
  const auto rows = static_cast<double>(tiling.mma_rows()),
             columns = static_cast<double>(tiling.mma_columns());
  const bool is_by_warpgroup = machine_.tensor_rate > machine_.mma_rate &&
                               tiling.mma_rows() % machine_.tensor_rows == 0 &&
                               tiling.threads % kWarpgroupSize == 0;
  // A small tile does too little with each operand that it reads from shared memory.
  const double rate =
      is_by_warpgroup ? machine_.tensor_rate * std::min(1.0, 2 * columns / (34 + columns))
                      : machine_.mma_rate * std::min(1.0, rows * columns / (rows + columns) / 40);
  const double ns = work_.multiply_adds.at(tiling.sizes) / rate +
                    work_.operations.at(tiling.sizes) / machine_.alu_rate;
  // Not all fragments are live at once, but past this many registers some are likely to spill.
  const double registers = work_.register_bytes.at(tiling.sizes) / 4 / tiling.threads;
  const double most = std::min(255.0, 62000.0 / tiling.threads) * 0.9;
  return registers > most ? 2 * ns * registers / most : ns;
}

double CostModel::fetch_ns(const Tiling& tiling) const {
  return work_.fetched_bytes.at(tiling.sizes) / machine_.fetch_rate;
}

// In a single wave, order-blocks puts the tiles of the shorter axis side by side. They share their
// requests to L2, which saves about a quarter of the time.
Expr CostModel::shared_fetch_time(const Tiling& tiling) const {
  if (tiling.splits > 1 || !work_.is_plain_gemm || !target_.has(Feature::Hopper) ||
      tiling.sizes[0] < machine_.tensor_rows || !axes_.rows.is_free || !axes_.columns.is_free)
    return picoseconds(0);
  const Expr rows = bounded(axes_.rows.count_with(tiling.sizes[0], axes_.rows.count));
  const Expr columns = bounded(axes_.columns.count_with(tiling.sizes[1], axes_.columns.count));
  return select(logical_and(le(2, minimum(rows, columns)), le(rows * columns, machine_.sms)),
                picoseconds(fetch_ns(tiling) / 4), picoseconds(0));
}

// TMA makes the zeros outside a tensor more slowly than it fetches. A tile that can step back into
// its tensor has none, unless it is the only one.
Expr CostModel::step_time(const Tiling& tiling) const {
  Expr fetch = picoseconds(fetch_ns(tiling)) - shared_fetch_time(tiling);
  for (size_t index = 0; index < 2 && machine_.fill_rate > 0; ++index) {
    const TileAxis& axis = index == 0 ? axes_.rows : axes_.columns;
    if (!axis.length) continue;
    const int64_t size = tiling.sizes[index];
    TileSizes longer = tiling.sizes;
    ++longer[index];
    const double line = work_.fetched_bytes.at(longer) - work_.fetched_bytes.at(tiling.sizes);
    const Expr length = cast(kInt64, axis.length);
    const Expr outside = axis.may_step_back && tiling.may_overlap() ? maximum(size - length, 0)
                                                                    : (0 - length) % size;
    fetch =
        fetch + outside * picoseconds(line * (1 / machine_.fill_rate - 1 / machine_.fetch_rate));
  }
  const double room = static_cast<double>(target_.limits.max_shared_memory_per_block) -
                      work_.shared_bytes.at(tiling.sizes);
  const bool is_shallow = room < 3 * work_.stage_bytes.at(tiling.sizes);
  return overlapped(picoseconds(compute_ns(tiling)), fetch,
                    is_shallow ? kShallowOverlap : kUnitOverlap);
}

Exprs CostModel::grid(const Tiling& tiling) const {
  Exprs extents = kernel_.grid;
  for (const size_t index : resizing_order(axes_)) {
    const TileAxis& axis = index == 0 ? axes_.rows : axes_.columns;
    if (!axis.counter) continue;
    const size_t dim = std::ranges::find(kernel_.block_vars, axis.counter.id(), &Var::id) -
                       kernel_.block_vars.begin();
    Expr& extent = dim < kernel_.grid.size() ? extents[dim] : extents.emplace_back(int32(1));
    extent = axis.count_with(tiling.sizes[index], extent);
  }
  return extents;
}

// In the workspace, or in one wave, as the tiling needs.
Expr CostModel::has_room(const Tiling& tiling, const Exprs& extents) const {
  if (tiling.uses_workspace) return fits_workspace(extents, tiling.splits, target_);
  if (!tiling.is_one_wave) return boolean(true);
  Expr blocks = constant(kInt64, tiling.splits);
  for (const Expr& extent : extents) blocks = bounded(blocks * cast(kInt64, extent));
  return le(blocks, machine_.sms_for_clusters_of(tiling.splits));
}

Expr CostModel::time(const Tiling& tiling) const {
  const Exprs extents = grid(tiling);
  const std::optional<LastWave> last =
      tiling.splits_last_wave ? find_last_wave(extents, machine_.sms) : std::nullopt;
  // Most tilings that split are ruled out here, before the costly part.
  if ((tiling.splits_last_wave && !last) ||
      is_int(has_room(tiling, last ? last->cut(extents).second : extents), 0))
    return constant(kInt64, kNever);
  const Expr step = step_time(tiling), bytes = work_.tensor_bytes;
  if (!last) return launch_time(tiling, extents, step, bytes);
  // Each part reads its slices of one operand, and all of the other.
  const auto part_time = [&](const Tiling& part, const Exprs& cut) {
    const Expr own = bytes / 2 + bytes / 2 / extents[last->axis] * cut[last->axis];
    return minimum(launch_time(part, cut, step, own), kNever / 2);
  };
  const auto [whole_waves, rest] = last->cut(extents);
  const Expr overlap = picoseconds(target_.has(Feature::Hopper) ? kLaunch : 0);
  return part_time({tiling.sizes, tiling.threads}, whole_waves) + part_time(tiling, rest) - overlap;
}

// Of the kernel that adds up the shares of so many blocks.
Expr CostModel::finishing_time(const Tiling& tiling, const Expr& blocks) const {
  const double partial = work_.partial_bytes.at(tiling.sizes);
  const double stored = work_.stored_bytes.at(tiling.sizes);
  const Expr by_all = blocks * picoseconds((partial + stored / tiling.splits) / machine_.dram_rate);
  const int64_t pieces = axes_.rows.counter ? std::max<int64_t>(tiling.sizes[0] / 8, 1) : 1;
  const double by_one = (partial * tiling.splits + stored) / machine_.store_rate +
                        work_.epilogue_operations.at(tiling.sizes) / machine_.alu_rate;
  return picoseconds(kLaunch + kWorkspace) +
         maximum(by_all, picoseconds(by_one / static_cast<double>(pieces)));
}

Expr CostModel::launch_time(const Tiling& tiling, const Exprs& extents, const Expr& step,
                            const Expr& tensor_bytes) const {
  const Limits& limits = target_.limits;
  const std::array most = {limits.max_grid_x / tiling.splits, limits.max_grid_y, limits.max_grid_z};
  Expr blocks = constant(kInt64, tiling.splits), fits = boolean(true);
  for (size_t dim = 0; dim < extents.size(); ++dim) {
    blocks = bounded(blocks * cast(kInt64, extents[dim]));
    if (tiling.splits > 1 || dim >= kernel_.grid.size() || !equal(extents[dim], kernel_.grid[dim]))
      fits = logical_and(fits, le(extents[dim], most[dim]));
  }
  const Expr trips = axes_.depth.counter ? axes_.depth.count_with(tiling.sizes[2], trips_) : trips_;
  const Expr steps = ceildiv(bounded(trips), tiling.splits);

  double finish = work_.stored_bytes.at(tiling.sizes) / machine_.store_rate / tiling.splits +
                  work_.epilogue_operations.at(tiling.sizes) / machine_.alu_rate;
  if (tiling.uses_workspace)
    finish = work_.partial_bytes.at(tiling.sizes) / machine_.store_rate;
  else if (tiling.splits > 1)
    finish += kClusterExchange + kEachSplit * tiling.splits +
              work_.partial_bytes.at(tiling.sizes) / machine_.partial_rate * (tiling.splits - 1) /
                  tiling.splits;
  Expr block_time = steps * step + picoseconds(finish);
  // Boxes of less than a cache line, and a warpgroup with no other to fill its gaps.
  if (tiling.mma_columns() % 64 != 0) block_time = block_time + block_time / 40;
  if (tiling.mma_rows() == 64) block_time = block_time + block_time / 12;
  // The rates are fitted to tiles that do not swap, so one that does must gain clearly.
  if (tiling.swaps) block_time = block_time + block_time / 25;
  // Three warpgroups need two instructions for the widest tile, and so read their rows twice.
  if (tiling.threads > 2 * kWarpgroupSize && tiling.mma_columns() > 192)
    block_time = block_time + block_time / 20;

  const int64_t sms = machine_.sms_for_clusters_of(tiling.uses_workspace ? 1 : tiling.splits);
  const Expr waves = ceildiv(blocks, sms);
  // mma.sync was measured to gain only where most of a warpgroup's rows would be idle.
  if (tiling.sizes[0] < std::min(axes_.rows.size, machine_.tensor_rows) &&
      machine_.tensor_rate > machine_.mma_rate)
    fits = logical_and(fits,
                       axes_.rows.length ? le(axes_.rows.length, kMostRowsByMma) : boolean(false));
  fits = logical_and(fits, has_room(tiling, extents));
  // Small blocks of a grid that may be large are built to share a multiprocessor, and then do.
  const bool may_crowd = !tiling.is_one_wave && !as_int(blocks) && work_.is_plain_gemm &&
                         tiling.sizes[0] * tiling.sizes[1] <= kSmallTile;
  if (may_crowd) block_time = select(le(blocks, sms), block_time + block_time / 4, block_time);
  const Expr busy = block_time / sms * (waves * sms - (waves * sms - blocks) / kIdleRelief);
  // Neighbours that fetch the same lines share the request to L2, which split blocks never do.
  const Expr from_l2 =
      blocks * steps *
      picoseconds(tiling.splits > 1 ? work_.fetched_bytes.at(tiling.sizes) / machine_.l2_rate : 0);
  // Without a pipeline, only other resident blocks hide a load's latency.
  constexpr int kResidentThreads = 1024;
  const Expr waiting = work_.is_pipelined
                           ? waves * steps * picoseconds(kShortestPipelinedStep)
                           : ceildiv(waves, std::max(kResidentThreads / tiling.threads, 1)) *
                                 steps * picoseconds(kMemoryLatency);
  // A block that picks its data, as an expert's weights, may touch little of a large tensor.
  const Expr bytes =
      minimum(tensor_bytes, blocks * (steps * std::llround(work_.fetched_bytes.at(tiling.sizes)) +
                                      std::llround(work_.stored_bytes.at(tiling.sizes))));
  const Expr dram = bytes / std::llround(machine_.dram_rate) * 1000;
  Expr time = picoseconds(kLaunch) +
              overlapped(maximum(maximum(busy, waiting), from_l2), dram, kDramOverlap);
  // A workspace is a burden on the caller, and so must gain clearly.
  if (tiling.uses_workspace)
    time = maximum(time + time / 20 + finishing_time(tiling, blocks), picoseconds(kWorkspaceCall));
  return select(fits, time, constant(kInt64, kNever));
}

std::string_view CostModel::bottleneck(const Tiling& tiling) const {
  if (fetch_ns(tiling) > compute_ns(tiling))
    return work_.is_pipelined ? "fetches" : "the latency of loads";
  const double arithmetic = work_.operations.at(tiling.sizes) / machine_.alu_rate;
  return 2 * arithmetic > compute_ns(tiling) ? "arithmetic" : "tensor cores";
}

}  // namespace tirc::passes
