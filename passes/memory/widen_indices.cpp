// Authors index in int32 whatever a tensor's size. Where an extent may pass 2^31, its indices are
// computed in int64 from their leaves on, before they can wrap.
//
//   A[block * 1024 + i]      ->      A[int64(block) * 1024 + int64(i)]
#include <algorithm>
#include <limits>

#include "ir/printer.h"
#include "ir/wide_indices.h"
#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int64_t kLargestNarrow = std::numeric_limits<int32_t>::max();

// Those that may not fit int32, and all of a view that is known to have more elements than that.
Exprs long_extents(const Stmt& kernel, Analyzer& analyzer) {
  Exprs found;
  for_each_access(kernel, [&](const Access& access) {
    double elements = 1;
    for (const Expr& extent : access.view.shape)
      elements *= static_cast<double>(as_int(extent).value_or(1));
    for (const Expr& extent : access.view.shape)
      if (elements > kLargestNarrow ||
          (extent.type() == kInt64 && analyzer.bounds(extent).max > kLargestNarrow))
        add_once(found, extent);
  });
  return found;
}

// Each size fits its type, but the kernel's int32 products of them need not.
Stmt check_products(const Stmt& kernel, const Function& function) {
  const auto is_other_variable = [&](const Expr& expr) {
    if (const auto* called = expr.as<Call>()) return called->args.empty() || has_effect(expr);
    return expr.as<Variable>() &&
           std::none_of(function.parameters.begin(), function.parameters.end(),
                        [&](const Parameter& each) {
                          return each.role == ParameterRole::Size && each.scalar.same_as(expr);
                        });
  };
  Exprs checked;
  Stmts checks;
  visit_exprs(kernel.as<Kernel>()->body, [&](const Expr& expr) {
    if (!as_call(expr, Op::Mul) || expr.type() != kInt32 || contains(expr, is_other_variable))
      return;
    const Expr wide = as_wide_position(expr);
    if (!wide || !add_once(checked, expr)) return;
    checks.push_back(kernel.with(
        Assert{le(wide, kLargestNarrow),
               fmt::format("{} must be below 2^31; declare its sizes as int64", to_string(expr))}));
  });
  return seq(checks);
}

}  // namespace

void widen_indices(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    const Exprs extents = long_extents(kernel, site.analyzer());
    const Stmt wide = extents.empty() ? kernel : with_wide_indices(kernel, extents);
    return seq({check_products(wide, site.function()), wide});
  });
}

}  // namespace tirc::passes
