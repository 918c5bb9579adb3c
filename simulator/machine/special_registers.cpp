#include "simulator/machine/grid.h"

namespace tirc::simulator {
namespace {

struct Entry {
  std::string_view name;
  decltype(SpecialRegister::value) value;
};

// The arguments are the warp, the lane and the axis.
#define SPECIAL(name, expression)                                   \
  {name,                                                            \
   []([[maybe_unused]] const Warp& warp, [[maybe_unused]] int lane, \
      [[maybe_unused]] int axis) -> uint64_t { return expression; }}

const Entry kEntries[] = {
    SPECIAL("%tid", unflatten(warp.index* kWarpSize + lane, warp.grid.block_size)[axis]),
    SPECIAL("%ntid", warp.grid.block_size[axis]),
    SPECIAL("%ctaid", warp.block.index[axis]),
    SPECIAL("%nctaid", warp.grid.grid_size[axis]),
    SPECIAL("%clusterid", unflatten(warp.cluster.index, warp.grid.cluster_counts())[axis]),
    SPECIAL("%nclusterid", warp.grid.cluster_counts()[axis]),
    SPECIAL("%cluster_ctaid", unflatten(warp.block.rank, warp.grid.cluster_size)[axis]),
    SPECIAL("%cluster_nctaid", warp.grid.cluster_size[axis]),
    SPECIAL("%cluster_ctarank", warp.block.rank),
    SPECIAL("%cluster_nctarank", volume(warp.grid.cluster_size)),
    SPECIAL("%laneid", lane),
    SPECIAL("%warpid", warp.index),
    SPECIAL("%smid", warp.cluster.index % warp.grid.options.multiprocessors),
    SPECIAL("%nsmid", warp.grid.options.multiprocessors),
    SPECIAL("%lanemask_eq", only(lane)),
    SPECIAL("%lanemask_lt", low_mask(lane)),
    SPECIAL("%lanemask_le", low_mask(lane + 1)),
    SPECIAL("%lanemask_gt", kAllLanes & ~low_mask(lane + 1)),
    SPECIAL("%lanemask_ge", kAllLanes & ~low_mask(lane)),
    SPECIAL("%dynamic_smem_size", warp.grid.dynamic_shared_bytes),
    SPECIAL("%envreg1", warp.grid.barrier_workspace.address() >> 32),
    SPECIAL("%envreg2", warp.grid.barrier_workspace.address() & low_mask(32)),
    SPECIAL("WARP_SZ", kWarpSize),
};

#undef SPECIAL

}  // namespace

std::optional<SpecialRegister> find_special_register(std::string_view name) {
  int axis = 0;
  if (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z")) {
    axis = name.back() - 'x';
    name.remove_suffix(2);
  }
  for (const Entry& entry : kEntries) {
    if (entry.name == name) return SpecialRegister{0, axis, entry.value};
  }
  return std::nullopt;
}

}  // namespace tirc::simulator
