// Facts about the elements that an access reaches.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

inline constexpr int kWidestAccessBytes = 16;

// Whether `indices` lie inside the view's shape, without the parts that are proved.
Expr in_bounds(const View& view, const Exprs& indices, Analyzer& analyzer);
// What a load outside the view gives.
Expr safe_value(const View& view, const Function& function);

// Whether one step of `var` moves to the next logical element.
bool has_unit_stride(const View& view, const Exprs& indices, const Var& var, Analyzer& analyzer);
// The most elements, a power of two that divides `count`, that one aligned instruction can move at
// `start` and at every such step after it.
int access_width(const View& view, const Exprs& start, int64_t count, Site& site);

// The dimensions of a region whose extent is not the constant 1.
std::vector<int> spanned_dims(const Region& region);
// The element that lies `offsets` from the origin, along the spanned dimensions.
Exprs element_of(const Region& region, const Exprs& offsets);
// Throws at `location` unless every extent is a constant. `what` names the region for the message.
Shape constant_shape(const Exprs& extents, const Location& location, const std::string& what);

}  // namespace tirc::passes
