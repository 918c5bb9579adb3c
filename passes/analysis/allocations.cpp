#include "passes/analysis/allocations.h"

#include <algorithm>

namespace tirc::passes {

int64_t tile_bytes(const Storage& storage) {
  return element_count(as_ints(storage->shape).value_or(Shape{0})) * storage->type.bytes();
}

Stmt edit_allocations(const Stmt& stmt, FunctionRef<void(Allocate&)> edit) {
  return rewrite(stmt, [&](const Stmt& each) {
    if (!each.as<Allocate>()) return each;
    Allocate allocate = *each.as<Allocate>();
    edit(allocate);
    return each.with(allocate);
  });
}

Stmt with_layouts(const Stmt& stmt, const LayoutMap& layouts) {
  return edit_allocations(stmt, [&](Allocate& allocate) {
    if (layouts.contains(allocate.storage->id)) allocate.layout = layouts.at(allocate.storage->id);
    if (!allocate.layout || allocate.layout->swizzle.bits == 0) return;
    const Swizzle& swizzle = allocate.layout->swizzle;
    const int period = 8 * allocate.storage->type.bytes() << (swizzle.base + swizzle.bits);
    allocate.alignment = std::max(allocate.alignment, period);
  });
}

}  // namespace tirc::passes
