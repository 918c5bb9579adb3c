#include <bit>

#include "passes/analysis/accesses.h"
#include "passes/analysis/allocations.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// The rows between the first eight threads of a warp, which share a wavefront; 0 if they keep to
// one.
int64_t row_step(const Parallel& loop, const Access& access) {
  int64_t place = 1;
  for (const Digit& digit : loop.layout->thread) {
    if (place >= 8) break;
    place *= digit.extent;
    for (size_t dim = 0; digit.dim != Digit::kReplica && dim + 1 < access.indices.size(); ++dim)
      if (uses(access.indices[dim], loop.vars[digit.dim])) return digit.stride;
  }
  return 0;
}

}  // namespace

void swizzle_shared_tiles(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    LayoutMap layouts;
    IdSet fixed;
    site.visit_inside(kernel, [&](const Stmt& stmt) {
      for_each_own_access(stmt, [&](const Access& access) {
        const Storage& storage = access.view.storage;
        if (storage->space != Space::Shared) return;
        const std::optional<Shape> shape = as_ints(storage->shape);
        const int row_bytes = shape ? widest_swizzle(*shape, storage->type) : 0;
        if (row_bytes == 0 || (*shape)[shape->size() - 2] % 8 != 0 || site.layout(storage) ||
            !is_whole(access.view) ||
            (access.form == Access::Form::Address && !access.traits.atomic)) {
          fixed.insert(storage->id);
          return;
        }
        const auto* loop = site.enclosing<Parallel>();
        const uint64_t step = loop && loop->layout ? row_step(*loop, access) : 0;
        if (step == 0) return;
        // The pattern changes with the bits of the row in which those threads differ.
        Layout& layout = layouts[storage->id] = swizzled_layout(*shape, storage->type, row_bytes);
        layout.swizzle.shift += std::countr_zero(step);
      });
    });
    for (const uint64_t id : fixed) layouts.erase(id);
    return with_layouts(kernel, layouts);
  });
}

}  // namespace tirc::passes
