#include <limits>

#include "ir/wide_indices.h"
#include "passes/analysis/accesses.h"
#include "passes/declarations.h"

namespace tirc::passes {

void widen_indices(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    Exprs long_extents;
    IdSet seen;
    for_each_access(kernel, [&](const Access& access) {
      const View& view = access.view;
      if (is_whole(view) && !seen.insert(view.storage->id).second) return;
      for (const Expr& extent : view.shape)
        if (extent.type() == kInt64 &&
            site.analyzer().bounds(extent).max > std::numeric_limits<int32_t>::max())
          long_extents.push_back(extent);
    });
    return long_extents.empty() ? kernel : with_wide_indices(kernel, long_extents);
  });
}

}  // namespace tirc::passes
