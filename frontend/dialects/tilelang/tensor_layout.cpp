// A layout on a global tensor is part of the program's meaning: the caller sees where elements go.
#include "frontend/dialects/tilelang/tensor_layout.h"

#include "frontend/dialects/tilelang/layouts.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using namespace ir;

Expr product(const Exprs& extents) {
  Expr count = constant(kInt64, 1);
  for (const Expr& extent : extents) count = count * extent;
  return count;
}

}  // namespace

Expr layout_fits(trace::Session& session, const View& buffer, const IndexMap& map) {
  return le(product(mapped_shape(session, map)), product(buffer.shape));
}

Stmt declare_layout(trace::Session& session, const View& buffer, const IndexMap& map) {
  const View physical{buffer.storage, buffer.type, mapped_shape(session, map)};
  Stmt declaration = perform(
      session.location(), Op::DeclareLayout,
      {address(buffer, {map.vars.begin(), map.vars.end()}), address(physical, map.indices)});
  for (size_t dim = map.vars.size(); dim-- > 0;)
    declaration = declaration.with(
        For{map.vars[dim], cast(map.vars[dim].type(), buffer.shape[dim]), declaration});
  return declaration;
}

void lay_out_tensor(trace::Session& session, const View& tensor, const eval::Value& layout) {
  if (!is_whole(tensor) || !tensor.strides.empty())
    session.refuse("`{}` is a view or has strides, so it can have no layout", tensor.name());
  trace::Builder& builder = session.builder();
  // Each kernel of a function may repeat it.
  if (const auto [earlier, is_first] = builder.tensor_layouts.emplace(tensor.storage->id, layout);
      !is_first) {
    const IndexMap& map = *layout.as<LayoutObject>();
    const Exprs element(map.vars.begin(), map.vars.end());
    if (!equal(earlier->second.as<LayoutObject>()->apply(element), map.apply(element)))
      session.refuse("`{}` already has another layout, which holds for the whole function",
                     tensor.name());
    return;
  }
  const IndexMap& map = *layout.as<LayoutObject>();
  const Expr fits = layout_fits(session, tensor, map);
  const std::string message =
      fmt::format("the layout spreads `{}` over {}, which is more than its {}", tensor.name(),
                  trace::describe(mapped_shape(session, map)), trace::describe(tensor.shape));
  if (is_int(fits, 0)) session.fail(message);
  const Stmt check =
      builder.can_prove(fits) ? Stmt() : Stmt(Assert{fits, message}, session.location());
  builder.finishers.emplace_back(
      [check](Function& function) { function.body = seq({check, function.body}); });
  builder.add(declare_layout(session, tensor, map));
}

}  // namespace tirc::tilelang
