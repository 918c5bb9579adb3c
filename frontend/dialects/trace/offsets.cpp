#include "frontend/dialects/trace/offsets.h"

#include "ir/builder.h"

namespace tirc::trace {

using ir::Expr;

Expr count_elements(const ir::Exprs& shape) {
  Expr count = ir::constant(ir::kInt64, 1);
  for (const Expr& extent : shape) count = count * extent;
  return count;
}

Expr elements_spanned(const ir::View& view) {
  ir::Exprs last;
  for (const Expr& extent : view.shape) last.push_back(extent - 1);
  const ir::View from_start{view.storage, view.type, view.shape, view.strides};
  return ir::logical_offset(from_start, last, ir::kInt64) + 1;
}

Expr flat_offset(const ir::Address& element) {
  const bool is_global = element.view.space() == ir::Space::Global;
  return ir::logical_offset(element.view, element.indices, is_global ? ir::kInt64 : ir::kInt32);
}

Expr compacted_offset(const ir::Address& element) {
  return ir::call(ir::Op::OffsetOf, {Expr(ir::kPointer, element)});
}

}  // namespace tirc::trace
