// Sends each access to a tensor that has a layout to where the element lies. Such a layout is part
// of the program's meaning, since the caller sees it.
//
//   for i in range(4):
//       for j in range(8):
//           declare_layout(address(A[i, j]), address(view(A, shape=[8, 4])[j, i]))
//   A[r, c] = x     ->     if 0 <= r < 4 and 0 <= c < 8: view(A, shape=[8, 4])[c, r] = x
//
// Bounds are those of the tensor as declared, so they are checked before the indices are mapped.
#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/passes.h"
#include "passes/tiles/expand_copy.h"

namespace tirc::passes {
namespace {

// The element at `element.indices`, which are variables, lies at `place`.
struct TensorLayout {
  Address element;
  Address place;

  bool is_of(const View& view) const {
    return view.storage == place.view.storage && is_whole(view);
  }

  Exprs apply(const Exprs& indices) const {
    Substitution values;
    for (size_t dim = 0; dim < indices.size(); ++dim) {
      const Var var(element.indices[dim]);
      values[var.id()] = cast(var.type(), indices[dim]);
    }
    return substitute(place.indices, values);
  }
};

// Null unless `stmt` is a declaration, or a nest of loops around one.
std::optional<TensorLayout> read_declaration(Stmt stmt) {
  while (stmt.as<For>()) stmt = stmt.as<For>()->body;
  const Call* declaration = as_call(stmt, Op::DeclareLayout);
  if (!declaration) return std::nullopt;
  const Address *element = declaration->args[0].as<Address>(),
                *place = declaration->args[1].as<Address>();
  if (!element || !place || place->indices.empty() ||
      !std::ranges::all_of(element->indices,
                           [](const Expr& index) { return index.as<Variable>(); }))
    throw CompileError(stmt.location(), "this declares no layout");
  return TensorLayout{*element, *place};
}

class Relocator : public ScopedMutator {
 public:
  Relocator(const TensorLayout& layout, const Function& function)
      : layout_(layout), function_(function) {}

  Expr mutate_expr(const Expr& original) override {
    if (const auto* loaded = original.as<Load>(); loaded && layout_.is_of(loaded->view)) {
      const Exprs indices = mutate_exprs(loaded->indices);
      return if_then_else(in_bounds(loaded->view, indices, analyzer()),
                          load(physical_, layout_.apply(indices), original.type().lanes),
                          safe_value(loaded->view, function_));
    }
    // An atomic outside the tensor is sent outside the mapped one, where it is dropped.
    if (const auto* named = original.as<Address>(); named && layout_.is_of(named->view)) {
      const Exprs indices = mutate_exprs(named->indices);
      Exprs mapped = layout_.apply(indices);
      mapped[0] = select(in_bounds(named->view, indices, analyzer()), mapped[0],
                         constant(mapped[0].type(), -1));
      return address(physical_, mapped);
    }
    return ScopedMutator::mutate_expr(original);
  }

  Stmt mutate_stmt(const Stmt& stmt) override {
    location_ = stmt.location();
    const auto* store = stmt.as<Store>();
    if (!store || !layout_.is_of(store->view)) return ScopedMutator::mutate_stmt(stmt);
    const Exprs indices = mutate_exprs(store->indices);
    return when(in_bounds(store->view, indices, analyzer()),
                stmt.with(Store{physical_, layout_.apply(indices), mutate_expr(store->value)}));
  }

  View mutate_view(const View& view) override {
    if (view.storage != physical_.storage) return Mutator::mutate_view(view);
    throw CompileError(location_, fmt::format("`{}` has a layout, so it can be reached only by "
                                              "elements, T.copy and atomics, and through no view",
                                              view.name()));
  }

 private:
  const TensorLayout& layout_;
  const View& physical_ = layout_.place.view;
  const Function& function_;
  Location location_;
};

}  // namespace

void lay_out_tensors(Module& module, const PassContext& /*context*/) {
  if (!calls(module.host.body, Op::DeclareLayout)) return;
  std::vector<TensorLayout> layouts;
  Site::rewrite(module, [&](const Stmt& stmt, Site&) {
    const std::optional<TensorLayout> layout = read_declaration(stmt);
    if (layout) layouts.push_back(*layout);
    return layout ? seq({}) : Stmt();
  });
  expand_copies(module, [&](const Copy& copy, Site&) {
    return std::ranges::any_of(layouts, [&](const TensorLayout& layout) {
      return layout.is_of(copy.source.view) || layout.is_of(copy.destination.view);
    });
  });
  for (const TensorLayout& layout : layouts) Relocator(layout, module.host).run(module.host);
}

}  // namespace tirc::passes
