// Makes an election a plain test of the thread's number, which find-thread-sets can read.
//
//   if shuffle_elect(128):      ->      if thread % 128 == 0:
#include "passes/analysis/site.h"
#include "passes/passes.h"

namespace tirc::passes {

void elect_threads(Module& module, const PassContext& /*context*/) {
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    const auto* kernel = stmt.as<Kernel>();
    if (!kernel) return stmt;
    const Expr thread = flat_thread(*kernel);
    return rewrite_exprs(stmt, [&](const Expr& expr) {
      const Call* elect = as_call(expr, Op::ShuffleElect);
      if (!elect) return expr;
      return eq(is_int(elect->args[0], 0) ? thread : thread % elect->args[0], 0);
    });
  });
}

}  // namespace tirc::passes
