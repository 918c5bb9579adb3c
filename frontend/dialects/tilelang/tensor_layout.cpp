// A layout on a global tensor is part of the program's meaning: the caller sees where elements go.
#include "frontend/dialects/tilelang/tensor_layout.h"

#include "frontend/dialects/tilelang/layouts.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/element_copy.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using namespace ir;
using trace::contains_element;

Expr product(const Exprs& extents) {
  Expr count = constant(kInt64, 1);
  for (const Expr& extent : extents) count = count * extent;
  return count;
}

// Bounds are those of the tensor as declared, so they are checked before the indices are mapped.
class Relocator : public Mutator {
 public:
  Relocator(const IndexMap& map, View physical, const Function& function)
      : map_(map), physical_(std::move(physical)), function_(function) {}

  Expr mutate_expr(const Expr& original) override {
    if (const auto* loaded = original.as<Load>(); loaded && is_tensor(loaded->view)) {
      const Exprs indices = mutate_exprs(loaded->indices);
      return if_then_else(contains_element(loaded->view, indices),
                          load(physical_, map_.apply(indices)),
                          trace::safe_value(loaded->view, function_));
    }
    // An atomic outside the tensor is sent outside the mapped one, where it is dropped.
    if (const auto* named = original.as<Address>(); named && is_tensor(named->view)) {
      const Exprs indices = mutate_exprs(named->indices);
      Exprs mapped = map_.apply(indices);
      mapped[0] =
          select(contains_element(named->view, indices), mapped[0], constant(mapped[0].type(), -1));
      return address(physical_, mapped);
    }
    return Mutator::mutate_expr(original);
  }

  Stmt mutate_stmt(const Stmt& stmt) override {
    location_ = stmt.location();
    if (const auto* store = stmt.as<Store>(); store && is_tensor(store->view)) {
      const Exprs indices = mutate_exprs(store->indices);
      return when(contains_element(store->view, indices),
                  stmt.with(Store{physical_, map_.apply(indices), mutate_expr(store->value)}));
    }
    const auto* copy = stmt.as<Copy>();
    if (trace::is_synchronous_copy(stmt) &&
        (is_tensor(copy->source.view) || is_tensor(copy->destination.view)))
      return mutate_stmt(trace::copy_by_elements(stmt, function_));
    return Mutator::mutate_stmt(stmt);
  }

  View mutate_view(const View& view) override {
    if (view.storage != physical_.storage) return Mutator::mutate_view(view);
    throw CompileError(location_, fmt::format("`{}` has a layout, so it can be reached only by "
                                              "elements, T.copy and atomics, and through no view",
                                              view.name()));
  }

 private:
  bool is_tensor(const View& view) const {
    return view.storage == physical_.storage && is_whole(view);
  }

  const IndexMap& map_;
  const View physical_;
  const Function& function_;
  Location location_;
};

}  // namespace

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
  const View physical{tensor.storage, tensor.type,
                      mapped_shape(session, *layout.as<LayoutObject>())};
  const Expr fits = le(product(physical.shape), product(tensor.shape));
  const std::string message =
      fmt::format("the layout spreads `{}` over {}, which is more than its {}", tensor.name(),
                  trace::describe(physical.shape), trace::describe(tensor.shape));
  if (is_int(fits, 0)) session.fail(message);
  const Stmt check =
      builder.can_prove(fits) ? Stmt() : Stmt(Assert{fits, message}, session.location());
  builder.finishers.emplace_back([layout, physical, check](Function& function) {
    Relocator relocator(*layout.as<LayoutObject>(), physical, function);
    function.body = seq({check, relocator.mutate_stmt(function.body)});
  });
}

}  // namespace tirc::tilelang
