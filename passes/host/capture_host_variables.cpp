#include "passes/analysis/host_variables.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

Stmt with_captures(const Stmt& device_code, const IdSet& variables) {
  Stmts captures;
  const Stmt captured = rewrite_exprs(device_code, [&](const Expr& expr) -> Expr {
    const auto* loaded = expr.as<Load>();
    if (!loaded || !variables.contains(loaded->view.storage->id)) return expr;
    for (const Stmt& capture : captures)
      if (equal(capture.as<Let>()->value, expr)) return capture.as<Let>()->var;
    Var var(loaded->view.name(), expr.type());
    captures.push_back(device_code.with(Let{var, expr}));
    return var;
  });
  return seq({seq(captures), captured});
}

Stmt capture(const Stmt& stmt, const IdSet& variables) {
  if (is_device_code(stmt)) return with_captures(stmt, variables);
  return map_bodies(stmt, [&](const Stmt& body) { return capture(body, variables); });
}

}  // namespace

void capture_host_variables(Module& module, const PassContext& /*context*/) {
  const IdSet variables = host_variables(module.host.body);
  if (!variables.empty()) module.host.body = capture(module.host.body, variables);
}

}  // namespace tirc::passes
