#include "frontend/dialects/trace/element_copy.h"

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/loop.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

using namespace ir;

Exprs element_at(const Region& region, const std::vector<Var>& steps) {
  Exprs indices = region.origin;
  auto step = steps.begin();
  for (size_t dim = 0; dim < indices.size(); ++dim)
    if (!is_int(region.extents[dim], 1)) indices[dim] = indices[dim] + *step++;
  return indices;
}

}  // namespace

Expr contains_element(const View& view, const Exprs& indices) {
  Expr inside = boolean(true);
  for (size_t dim = 0; dim < indices.size(); ++dim)
    inside =
        logical_and(inside, logical_and(le(0, indices[dim]), lt(indices[dim], view.shape[dim])));
  return inside;
}

Expr safe_value(const View& view, const Function& function) {
  for (const Parameter& parameter : function.parameters)
    if (parameter.tensor == view.storage && parameter.safe_value)
      return convert(view.type, parameter.safe_value);
  return convert(view.type, int32(0));
}

bool is_synchronous_copy(const Stmt& stmt) {
  const auto* copy = stmt.as<Copy>();
  return copy && (copy->op == Op::TileCopy || info(copy->op).traits.atomic);
}

Stmt copy_by_elements(const Stmt& stmt, const Function& function) {
  const Copy& copy = *stmt.as<Copy>();
  Parallel loop;
  for (const Expr& extent : without_ones(copy.source.extents))
    loop.extents.push_back(cast(kInt32, extent));
  if (loop.extents.empty()) loop.extents = {int32(1)};
  while (loop.vars.size() < loop.extents.size()) loop.vars.emplace_back("i", kInt32);
  const View &source = copy.source.view, &destination = copy.destination.view;
  const Exprs from = element_at(copy.source, loop.vars);
  const Exprs to = element_at(copy.destination, loop.vars);
  const Expr value = convert(destination.type, if_then_else(contains_element(source, from),
                                                            load(source, from, source.type.lanes),
                                                            safe_value(source, function)));
  const Expr relaxed = int32(static_cast<int>(MemoryOrder::Relaxed));
  loop.body = when(contains_element(destination, to),
                   copy.op == Op::TileCopy ? stmt.with(Store{destination, to, value})
                                           : perform(stmt.location(), copy.op,
                                                     {address(destination, to), value, relaxed}));
  const bool in_each_thread = source.space() == Space::Local || destination.space() == Space::Local;
  return in_each_thread ? serialize_parallel_loops(stmt.with(loop)) : stmt.with(loop);
}

}  // namespace tirc::trace
