#include "passes/grid/tilings.h"

#include <algorithm>

#include "passes/analysis/matrix_operand.h"

namespace tirc::passes {
namespace {

constexpr int64_t kSwizzleBytes = 128;
constexpr int kMostClusterSplits = 8;
constexpr std::array kWorkspaceSplits = {2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32};
constexpr double kEpilogueBytes = 34 * 1024;  // That its stores are staged in.

// Each warpgroup takes 64 rows, or 128 of a tile of 256.
int threads_for(int64_t rows) {
  return rows == 4 * kWarpgroupRows
             ? 2 * kWarpgroupSize
             : static_cast<int>(std::max<int64_t>(rows / kWarpgroupRows, 1)) * kWarpgroupSize;
}

class TilingList {
 public:
  TilingList(const Tiling& given, const GemmAxes& axes, const Workload& work, TilingRules rules,
             const Target& target)
      : given_(given),
        axes_(axes),
        work_(work),
        rules_(rules),
        target_(target),
        takes_any_size_(work.is_plain_gemm &&
                        (target.has(Feature::Wgmma) || target.has(Feature::TensorMemory))) {}

  std::vector<Tiling> list() {
    add_with_sharing(given_);
    if (!rules_.may_resize) return tilings_;
    for (const int64_t rows : sizes_along(axes_.rows, 0)) {
      if (rules_.keeps_instruction && (rows < kWarpgroupRows) != (given_.sizes[0] < kWarpgroupRows))
        continue;
      for (const int64_t columns : sizes_along(axes_.columns, 1)) {
        Tiling tiling = {{rows, columns, given_.sizes[2]}, given_.threads};
        if (takes_any_size_ || rows < given_.sizes[0])
          tiling.threads =
              takes_any_size_ ? threads_for(rows) : std::min(given_.threads, threads_for(rows));
        tiling.sizes[2] = depth_for(tiling.sizes);
        if (tiling != given_ && divides_among_warps(tiling) && fits(tiling))
          add_with_sharing(tiling);
      }
    }
    if (may_swap()) add_swapped();
    return tilings_;
  }

 private:
  // The result is then transposed on its way out, which is fast only for a plain 16-bit store.
  bool may_swap() const {
    const TileSizes& sizes = given_.sizes;
    return takes_any_size_ && target_.has(Feature::Wgmma) && !work_.turns_operand &&
           !rules_.keeps_instruction && !work_.loads_in_epilogue &&
           work_.stored_bytes.at(sizes) == static_cast<double>(2 * sizes[0] * sizes[1]);
  }

  // With the operands swapped, a tile's rows are wgmma's N, which comes in small steps.
  void add_swapped() {
    for (int64_t rows = kWarpgroupRows + 16; rows < 256; rows += 16) {
      if (rows % kWarpgroupRows == 0 || !axes_.rows.allows(rows) ||
          rows * work_.contiguous_bytes[0] % kSwizzleBytes != 0)
        continue;
      for (const int64_t columns : sizes_along(axes_.columns, 1)) {
        Tiling tiling = {{rows, columns, given_.sizes[2]}, threads_for(columns)};
        tiling.sizes[2] = depth_for(tiling.sizes);
        tiling.swaps = true;
        if (columns % kWarpgroupRows == 0 && columns <= 256 && fits(tiling))
          add_with_sharing(tiling);
      }
    }
  }

  // Other work than a plain GEMM's is laid out for powers of two, and may need every register.
  Shape sizes_along(const TileAxis& axis, size_t index) const {
    Shape sizes = {axis.size};
    const int64_t smallest = index == 0 ? 16 : 32;
    for (int64_t size = smallest; size <= 256; size += 16) {
      const bool is_power = (size & (size - 1)) == 0;
      const bool suits = !takes_any_size_ ? is_power && size < axis.size
                         : work_.turns_operand || target_.has(Feature::TensorMemory)
                             ? is_power
                             : index == 1 || is_power || size % kWarpgroupRows == 0;
      // Narrower boxes fetch parts of cache lines.
      const bool has_whole_lines = size * work_.contiguous_bytes[index] % kSwizzleBytes == 0;
      if (size != axis.size && suits && has_whole_lines && axis.allows(size)) sizes.push_back(size);
    }
    return sizes;
  }

  // Whole cache lines, and twice that for a small tile, whose iterations are too short otherwise.
  int64_t depth_for(TileSizes sizes) const {
    if (!takes_any_size_ || !axes_.depth.counter) return sizes[2];
    const bool is_small = sizes[0] <= kWarpgroupRows && sizes[1] <= 128;
    const int64_t bytes = work_.contiguous_bytes[2] > 0 ? work_.contiguous_bytes[2] : 2;
    const int64_t depth = kSwizzleBytes / bytes * (is_small ? 2 : 1);
    return axes_.depth.allows(depth) ? depth : sizes[2];
  }

  static bool divides_among_warps(const Tiling& tiling) {
    const auto [rows, columns, depth] = tiling.sizes;
    if (rows < kWarpgroupRows) return (columns & (columns - 1)) == 0;
    return tiling.threads < kWarpgroupSize || rows * columns >= int64_t{16} * tiling.threads;
  }

  double registers(const Tiling& tiling) const {
    return work_.register_bytes.at(tiling.sizes) / 4 / tiling.threads;
  }

  double shared_bytes(const Tiling& tiling) const {
    constexpr int kFewestStages = 3;
    return kFewestStages * work_.stage_bytes.at(tiling.sizes) + work_.shared_bytes.at(tiling.sizes);
  }

  bool fits(const Tiling& tiling) const {
    // What a thread of one, two or three warpgroups can give to fragments, beside a producer.
    // There is room for the largest tiles only if they are stored much as they are.
    const bool only_stores =
        !work_.loads_in_epilogue && work_.epilogue_operations.at(tiling.sizes) <=
                                        static_cast<double>(tiling.sizes[0] * tiling.sizes[1]);
    const std::array most = only_stores ? std::array{128, 176, 128} : std::array{96, 128, 80};
    const size_t groups = std::clamp(tiling.threads / kWarpgroupSize, 1, 3);
    const auto room = static_cast<double>(target_.limits.max_shared_memory_per_block);
    return tiling.threads + kWarpgroupSize <= target_.limits.max_threads_per_block &&
           (registers(tiling) <= most[groups - 1] ||
            (tiling.threads <= given_.threads && registers(tiling) <= registers(given_))) &&
           shared_bytes(tiling) <= std::max(shared_bytes(given_), room - kEpilogueBytes);
  }

  void add_with_sharing(Tiling tiling) {
    tilings_.push_back(tiling);
    if (rules_.has_dynamic_grid && takes_any_size_)
      tilings_.emplace_back(tiling).is_one_wave = true;
    if (!rules_.may_split || tiling.swaps) return;
    add_cluster_splits(tiling);
    // A function with a workspace costs the host more at every size, so one for any size has a
    // workspace only on a GPU without clusters.
    if (!rules_.may_add_kernels ||
        (rules_.has_dynamic_grid && target_.limits.max_blocks_per_cluster > 1))
      return;
    tiling.uses_workspace = true;
    for (const int splits : kWorkspaceSplits)
      if (!rules_.has_dynamic_grid || (splits & (splits - 1)) == 0) add_split(tiling, splits);
  }

  void add_cluster_splits(Tiling tiling) {
    const double bytes =
        kEpilogueBytes + work_.partial_bytes.at(tiling.sizes) + work_.shared_bytes.at(tiling.sizes);
    if (bytes >= static_cast<double>(target_.limits.max_shared_memory_per_block) ||
        (tiling.threads > 2 * kWarpgroupSize && registers(tiling) > 80))
      return;
    const int64_t most =
        std::min<int64_t>(kMostClusterSplits, target_.limits.max_blocks_per_cluster);
    tiling.is_one_wave = work_.is_pipelined;
    for (int splits = 2; splits <= most; ++splits) add_split(tiling, splits);
  }

  void add_split(Tiling tiling, int splits) {
    tiling.splits = splits;
    tilings_.push_back(tiling);
    tiling.splits_last_wave = true;
    if (rules_.may_add_kernels && !rules_.has_dynamic_grid) tilings_.push_back(tiling);
  }

  const Tiling given_;
  const GemmAxes& axes_;
  const Workload& work_;
  const TilingRules rules_;
  const Target& target_;
  const bool takes_any_size_;
  std::vector<Tiling> tilings_;
};

}  // namespace

std::vector<Tiling> list_tilings(const Tiling& given, const GemmAxes& axes, const Workload& work,
                                 TilingRules rules, const Target& target) {
  return TilingList(given, axes, work, rules, target).list();
}

}  // namespace tirc::passes
