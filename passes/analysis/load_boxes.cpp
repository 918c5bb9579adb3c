#include "passes/analysis/load_boxes.h"

#include <algorithm>

#include "passes/analysis/addressing.h"
#include "passes/analysis/effects.h"

namespace tirc::passes {
namespace {

constexpr int64_t kFarthestStep = 1 << 16;

}  // namespace

bool is_variable_division(const Expr& expr) {
  const auto* called = expr.as<Call>();
  return called && !expr.type().is_float() &&
         (called->op == Op::Div || called->op == Op::Mod || called->op == Op::FloorDiv ||
          called->op == Op::FloorMod) &&
         as_int(called->args[1]).value_or(0) <= 0;
}

bool may_fault(const Expr& index, const Function& function) {
  return contains(index, [&](const Expr& each) {
    if (const auto* loaded = each.as<Load>())
      return loaded->view.space() == Space::Global ? !function.options.guard_bounds
                                                   : !is_scalar_variable(*loaded->view.storage);
    return is_variable_division(each);
  });
}

LoadBoxes::LoadBoxes(const Stmt& loop, Site& site)
    : site_(site),
      scope_(site.analyzer()),
      changed_(changed_storages(effects_of(loop, site.function()), loop, site.function())) {
  const auto add_axis = [&](const Var& var, const Expr& extent) {
    const std::optional<int64_t> length = as_int(extent);
    if (!length || *length < 1) return;
    axes_.emplace_back(var, *length);
    site.analyzer().bind_range(var, extent);
  };
  visit(loop, [&](const Stmt& stmt) {
    // One variable may be bound in several places, to different values.
    for (const Var& var : bound_vars(stmt)) is_understood_ &= inner_vars_.insert(var.id()).second;
    if (const auto* let = stmt.as<Let>()) bindings_[let->var.id()] = inlined(let->value);
    if (const auto* serial = stmt.as<For>()) add_axis(serial->var, serial->extent);
    if (const auto* parallel = stmt.as<Parallel>())
      for (size_t axis = 0; axis < parallel->vars.size(); ++axis)
        add_axis(parallel->vars[axis], parallel->extents[axis]);
  });
}

std::optional<LoadBox> LoadBoxes::of(const Load& load) const {
  Analyzer& analyzer = site_.analyzer();
  if (!is_understood_ || changed_.contains(load.view.storage->id) ||
      !is_independent(address(load.view, {}), inner_vars_, changed_))
    return std::nullopt;
  Substitution first_iteration;
  for (const auto& [var, extent] : axes_) first_iteration[var.id()] = constant(var.type(), 0);
  const auto is_foreign = [&](const Expr& each) {
    return each.as<Variable>() && !first_iteration.contains(each.as<Variable>()->id);
  };

  LoadBox reach;
  Exprs indices;
  for (const Expr& written : load.indices) {
    if (!is_independent(inlined(written), {}, changed_)) return std::nullopt;
    const Expr& index = indices.emplace_back(analyzer.simplify(inlined(written)));
    const Expr base = analyzer.simplify(substitute(index, first_iteration));
    const Expr step =
        is_independent(index, inner_vars_, {}) ? int32(0) : analyzer.simplify(index - base);
    if (!is_independent(base, inner_vars_, {}) || may_fault(base, site_.function()) ||
        !is_pure(step) || contains(step, is_foreign))
      return std::nullopt;
    const Interval range = analyzer.bounds(step);
    if (range.min < -kFarthestStep || range.max > kFarthestStep) return std::nullopt;
    reach.base.push_back(base);
    reach.steps.push_back(analyzer.simplify(cast(kInt32, step)));
    reach.least.push_back(range.min);
    reach.most.push_back(range.max);
  }
  // With no guards, an index past the end of a row reaches into the next.
  if (!site_.function().options.guard_bounds && !is_int(in_bounds(load.view, indices, analyzer), 1))
    return std::nullopt;
  for (const auto& [var, extent] : axes_)
    if (any_uses(reach.steps, var)) reach.iterations *= extent;
  return reach;
}

}  // namespace tirc::passes
