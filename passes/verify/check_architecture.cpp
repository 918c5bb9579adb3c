#include "passes/analysis/site.h"
#include "passes/declarations.h"

namespace tirc::passes {

void check_architecture(Module& module, const PassContext& context) {
  visit(module.host.body, [&](const Stmt& stmt) {
    const auto check = [&](Op op) {
      const OpInfo& row = info(op);
      if (context.target.has(row.feature)) return;
      context.diagnostics.error(stmt.location(),
                                fmt::format("'{}' needs {}, and the target is {}", row.name,
                                            architectures_with(row.feature), context.target.name));
    };
    if (const auto* copy = stmt.as<Copy>()) check(copy->op);
    if (const auto* gemm = stmt.as<Gemm>()) check(gemm->op);
    for_each_expr(stmt, [&](const Expr& root) {
      visit(root, [&](const Expr& expr) {
        if (const auto* called = expr.as<Call>()) check(called->op);
      });
    });
  });
}

}  // namespace tirc::passes
