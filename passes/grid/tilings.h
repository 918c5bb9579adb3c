// The tilings that a kernel may take in place of its author's.
#pragma once

#include "passes/grid/cost_model.h"

namespace tirc::passes {

struct TilingRules {
  bool may_resize = true;
  bool may_split = true;
  bool keeps_instruction = false;  // A tile of whole warpgroups' rows stays one.
  bool has_dynamic_grid = false;
  bool may_add_kernels = true;
};

// The author's comes first. Each of the others fits the registers and the shared memory.
std::vector<Tiling> list_tilings(const Tiling& given, const GemmAxes& axes, const Workload& work,
                                 TilingRules rules, const Target& target);

}  // namespace tirc::passes
