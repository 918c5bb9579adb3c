// Wide accesses and TMA need rows of whole 16-byte pieces, which a dynamic size does not promise.
// So the kernel is compiled twice, and the stub chooses:
//
//   kernel(A: float16[m, k])      ->      if k % 8 == 0 and 0 < k: kernel(A)   # May assume so.
//                                         else:                    kernel(A)
#include <algorithm>
#include <limits>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/variants.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Whether each thread walks a short run of a row, whose accesses merge-accesses could join.
bool walks_run(const For& loop, const Var& thread, Analyzer& analyzer) {
  const int64_t length = as_int(loop.extent).value_or(0);
  return length >= 2 && length <= kWidestAccessBytes &&
         any_access(loop.body, [&](const Access& access) {
           return access.view.space() == Space::Global && access.form == Access::Form::Element &&
                  access.indices.size() > 1 && uses(access.indices.back(), thread) &&
                  has_unit_stride(access.view, access.indices, loop.var, analyzer);
         });
}

// What wide accesses and tensor maps would like to know of the kernel's global views.
Exprs useful_assumptions(const Stmt& kernel, Analyzer& analyzer, const Target& target) {
  const IdSet device_vars = defined_vars(kernel);
  const bool may_use_tma = target.has(Feature::Hopper) && calls(kernel, Op::TileGemm);
  Exprs found;
  const auto add = [&](const Expr& condition) {
    const Expr simple = analyzer.simplify(condition);
    if (!as_int(simple) && is_pure(simple) && is_independent(simple, device_vars, {}))
      add_once(found, simple);
  };
  visit(kernel, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (!stmt.as<Copy>() && !stmt.as<Parallel>() &&
        !(loop && (loop->loop_kind == ForKind::Vectorized ||
                   walks_run(*loop, kernel.as<Kernel>()->thread_vars[0], analyzer))))
      return;
    for_each_access(stmt, [&](const Access& access) {
      const View& view = access.view;
      if (view.space() != Space::Global || view.shape.size() < 2) return;
      const int unit = std::max(1, kWidestAccessBytes / view.type.bytes());
      add(eq(view.shape.back() % unit, 0));
      for (size_t dim = 0; dim + 1 < view.strides.size(); ++dim)
        add(eq(view.strides[dim] % unit, 0));
      for (size_t dim = 0; may_use_tma && dim < view.shape.size(); ++dim) {
        add(lt(0, view.shape[dim]));
        add(le(view.shape[dim], std::numeric_limits<int32_t>::max()));
      }
    });
  });
  return found;
}

bool launches_nothing_unless(const Expr& condition, const Kernel& kernel, Analyzer& analyzer) {
  const Analyzer::Scope scope(analyzer);
  analyzer.assume(analyzer.simplify(logical_not(condition)));
  return std::any_of(kernel.grid.begin(), kernel.grid.end(),
                     [&](const Expr& extent) { return analyzer.can_prove(le(extent, 0)); });
}

}  // namespace

void add_fast_variants(Module& module, const PassContext& context) {
  Site::rewrite_kernels(module, [&](const Stmt& kernel, Site& site) {
    Expr needed = boolean(true), assumed = boolean(true);
    for (const Expr& condition : useful_assumptions(kernel, site.analyzer(), context.target)) {
      Expr& conjunction = launches_nothing_unless(condition, *kernel.as<Kernel>(), site.analyzer())
                              ? needed
                              : assumed;
      conjunction = logical_and(conjunction, condition);
    }
    return when(needed, is_int(assumed, 1) ? kernel : with_fallback(kernel, assumed));
  });
}

}  // namespace tirc::passes
