#include "passes/analysis/addressing.h"

#include "ir/printer.h"

namespace tirc::passes {

Expr in_bounds(const View& view, const Exprs& indices, Analyzer& analyzer) {
  Expr inside = boolean(true);
  for (size_t dim = 0; dim < indices.size(); ++dim)
    for (const Expr& side : {le(0, indices[dim]), lt(indices[dim], view.shape[dim])})
      if (!analyzer.can_prove(side)) inside = logical_and(inside, side);
  return inside;
}

Expr safe_value(const View& view, const Function& function) {
  for (const Parameter& parameter : function.parameters)
    if (parameter.tensor == view.storage && parameter.safe_value)
      return cast(view.type, parameter.safe_value);
  return constant(view.type, 0);
}

bool has_unit_stride(const View& view, const Exprs& indices, const Var& var, Analyzer& analyzer) {
  // Dimension by dimension, so that no product of unknowns has to cancel.
  const Exprs strides = strides_of(view, kInt64);
  Expr distance = constant(kInt64, 0);
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    if (!uses(indices[dim], var)) continue;
    const Expr first = substitute(indices[dim], {{var.id(), int32(0)}});
    distance = distance + cast(kInt64, analyzer.simplify(indices[dim] - first)) * strides[dim];
  }
  return is_int(analyzer.simplify(distance - cast(kInt64, var)), 0);
}

int access_width(const View& view, const Exprs& start, int64_t count, Site& site) {
  if (view.type.lanes > 1) return 1;
  const Layout* layout = site.layout(view.storage);
  if (layout && (view.type != view.storage->type || layout->shape.empty())) return 1;
  const Expr offset = logical_offset(view, start, kInt64);
  int width = kWidestAccessBytes / view.type.bytes();
  for (; width > 1; width /= 2) {
    if (layout && (layout->contiguous_run(layout->shape.size() - 1) % width != 0 ||
                   (layout->shape.back() % width != 0 && layout->shape.size() > 1)))
      continue;
    if (count % width == 0 && site.analyzer().is_multiple(offset, width)) break;
  }
  return width;
}

std::vector<int> spanned_dims(const Region& region) {
  std::vector<int> dims;
  for (int dim = 0; dim < region.extents.size(); ++dim)
    if (!is_int(region.extents[dim], 1)) dims.push_back(dim);
  return dims;
}

Exprs element_of(const Region& region, const Exprs& offsets) {
  const std::vector<int> dims = spanned_dims(region);
  TIRC_CHECK(dims.size() == offsets.size(), "regions of '{}' do not pair up", region.view.name());
  Exprs element = region.origin;
  for (size_t i = 0; i < dims.size(); ++i) element[dims[i]] = element[dims[i]] + offsets[i];
  return element;
}

Shape constant_shape(const Exprs& extents, const Location& location, const std::string& what) {
  for (const Expr& extent : extents)
    if (!as_int(extent))
      throw CompileError(location,
                         fmt::format("the extent '{}' of {} must be known while compiling",
                                     to_string(extent), what));
  return as_ints(extents).value();
}

}  // namespace tirc::passes
