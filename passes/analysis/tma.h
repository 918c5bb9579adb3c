// Whether the tensor memory accelerator can do a copy, and in which boxes.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Of a box in shared memory, in bytes.
inline constexpr int kTmaAlignment = 128;

// Whether nothing else in the kernel, and nobody whom it signals, can tell when the write of
// `store` to `tensor` lands.
bool may_land_late(const Stmt& store, const Storage& tensor, const Site& site);
// Why no tensor map can move boxes of `view` from `origin` on; empty if one can. With `checks`,
// what only the call can tell goes there instead.
std::string tensor_map_obstacle(const View& view, const Exprs& origin, bool is_store, Site& site,
                                std::vector<Assert>* checks = nullptr);
Expr is_empty_tensor(const View& view, Analyzer& analyzer);
// The start of a box that loads the same as the one at `element`, and that a tensor map can name.
// The map of an empty tensor has one element, which the box must miss.
Exprs within_reach(const View& view, Exprs element, Analyzer& analyzer);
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
  std::vector<Assert> checks;  // For the host, of a copy that the author gave to TMA.
};

// For a copy between global and shared memory, in either direction.
TmaPlan plan_tma(const Copy& copy, Site& site);

}  // namespace tirc::passes
