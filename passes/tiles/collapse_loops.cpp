// A thread's accesses run along the last axis of a parallel loop. Where that is short, and only
// counts the low digits of one index, the last two axes become one, so that runs can be longer:
//
//   for i, j in parallel(256, 4):           for k in parallel(1024):
//       Y[i * 4 + j] = X[i * 4 + j]   ->        Y[k] = X[k]
#include "passes/analysis/addressing.h"
#include "passes/analysis/thread_values.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Null if the body needs the two axes apart.
Stmt collapse(const Stmt& stmt, Analyzer& analyzer) {
  Parallel loop = *stmt.as<Parallel>();
  const Var joined("k", kInt32);
  const Expr length = loop.extents.back();
  const Substitution digits = {{loop.vars.end()[-2].id(), joined / length},
                               {loop.vars.back().id(), joined % length}};
  loop.vars.pop_back();
  loop.extents.pop_back();
  loop.vars.back() = joined;
  loop.extents.back() = loop.extents.back() * length;
  const Analyzer::Scope scope(analyzer);
  analyzer.bind_range(joined, loop.extents.back());
  const auto is_digit = [&](const Expr& expr) {
    return (as_call(expr, Op::FloorDiv) || as_call(expr, Op::FloorMod)) && uses(expr, joined);
  };
  loop.body = rewrite_exprs(substitute(loop.body, digits), [&](const Expr& expr) {
    const bool is_sum = as_call(expr, Op::Add) && expr.type().is_signed() && is_pure(expr);
    return is_sum && contains(expr, is_digit) ? analyzer.simplify(expr) : expr;
  });
  return contains_expr(loop.body, is_digit) ? Stmt() : stmt.with(loop);
}

}  // namespace

void collapse_loops(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    const auto* loop = stmt.as<Parallel>();
    const std::optional<Shape> shape = loop ? as_ints(loop->extents) : std::nullopt;
    // What a local gets from the loop depends on which iterations its thread has.
    if (!shape || shape->size() < 2 || shape->back() < 2 || shape->back() >= kWidestAccessBytes ||
        element_count(*shape) > INT32_MAX || loop->layout ||
        any_access(stmt,
                   [](const Access& access) { return access.view.space() != Space::Global; }) ||
        ThreadValues(site.kernel()).knows_its_thread(stmt))
      return Stmt();
    return collapse(stmt, site.analyzer());
  });
}

}  // namespace tirc::passes
