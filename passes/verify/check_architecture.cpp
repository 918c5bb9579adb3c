// Refuses each operation whose row in ir/ops.def names a feature that the target lacks.
#include "passes/analysis/site.h"
#include "passes/passes.h"

namespace tirc::passes {

void check_architecture(Module& module, const PassContext& context) {
  visit(module.host.body, [&](const Stmt& stmt) {
    const auto require = [&](std::string_view what, Feature feature) {
      if (context.target.has(feature)) return;
      context.diagnostics.error(stmt.location(),
                                fmt::format("{} needs {}, and the target is {}", what,
                                            architectures_with(feature), context.target.name));
    };
    const auto check = [&](Op op) {
      if (info(op).feature != Feature::Any)
        require(fmt::format("'{}'", info(op).name), info(op).feature);
    };
    if (const auto* kernel = stmt.as<Kernel>(); kernel && kernel->options.cluster > 1)
      require("a cluster of blocks", Feature::Hopper);
    if (const auto* allocate = stmt.as<Allocate>();
        allocate && allocate->storage->space == Space::Tensor)
      require("'alloc_tmem'", Feature::TensorMemory);
    if (const auto* copy = stmt.as<Copy>()) {
      check(copy->op);
      if (copy->source.view.space() == Space::Tensor ||
          copy->destination.view.space() == Space::Tensor)
        require("a copy of tensor memory", Feature::TensorMemory);
    }
    if (const auto* gemm = stmt.as<Gemm>()) check(gemm->op);
    for_each_expr(stmt, [&](const Expr& root) {
      visit(root, [&](const Expr& expr) {
        if (const auto* called = expr.as<Call>()) check(called->op);
      });
    });
  });
}

}  // namespace tirc::passes
