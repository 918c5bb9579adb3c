// Whether the tensor memory accelerator can do a copy, and in which boxes.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Of a box in shared memory, in bytes.
inline constexpr int kTmaAlignment = 128;

// Whether nothing else in the kernel, and nobody whom it signals, can tell when the write of
// `store` to `tensor` lands.
bool may_land_late(const Stmt& store, const Storage& tensor, const Site& site);
// Why no tensor map can move boxes of `view` from `origin` on; empty if one can.
std::string tensor_map_obstacle(const View& view, const Exprs& origin, bool is_store, Site& site);
// The operands that name a box: int32, innermost first.
Exprs tma_coordinates(const Exprs& element);
// The `row_bytes` of a swizzled_layout, or 0 for any other.
int swizzle_bytes(const Layout* layout, Type type);

struct TmaPlan {
  std::string obstacle;  // Empty if the rest is valid.
  Shape box;             // By the global view's dimensions.
  int swizzle_bytes = 0;
  std::vector<Exprs> offsets;  // Of each box, along the spanned dimensions.
  int64_t bytes = 0;
};

// For a copy between global and shared memory, in either direction.
TmaPlan plan_tma(const Copy& copy, Site& site);

}  // namespace tirc::passes
