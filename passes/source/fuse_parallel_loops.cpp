// Leaves no Parallel loop inside another. A nest becomes one loop where it can:
//
//   for i in parallel([8]):                  for i, j in parallel([8, 32]):
//       row: int32 = i * 2                       row: int32 = i * 2
//       for j in parallel([32]):       ->        A[row, j] = 0
//           A[row, j] = 0
//
// Otherwise one thread runs an outer iteration, so it runs all of the inner loop, in order.
#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Takes in the Parallel that is the whole body, but for pure values named before it.
void fuse_inner(Parallel& outer) {
  Stmts stmts = statements(outer.body);
  if (stmts.empty() || !stmts.back().as<Parallel>() || stmts.back().as<Parallel>()->layout) return;
  const Parallel inner = *stmts.back().as<Parallel>();
  stmts.pop_back();
  std::vector<Var> bound = outer.vars;
  for (const Stmt& stmt : stmts) {
    const auto* let = stmt.as<Let>();
    if (!let || !is_pure(let->value)) return;
    bound.push_back(let->var);
  }
  for (const Var& var : bound)
    if (any_uses(inner.extents, var)) return;
  outer.vars.insert(outer.vars.end(), inner.vars.begin(), inner.vars.end());
  outer.extents.insert(outer.extents.end(), inner.extents.begin(), inner.extents.end());
  stmts.push_back(inner.body);
  outer.body = seq(stmts);
}

Stmt serialize(const Stmt& body) {
  return rewrite(body, [](const Stmt& stmt) {
    const auto* loop = stmt.as<Parallel>();
    if (!loop) return stmt;
    Stmt nest = loop->body;
    for (size_t axis = loop->vars.size(); axis-- > 0;)
      nest = stmt.with(For{loop->vars[axis], loop->extents[axis], nest});
    return nest;
  });
}

}  // namespace

void fuse_parallel_loops(Module& module, const PassContext& /*context*/) {
  module.host.body = rewrite(module.host.body, [](const Stmt& stmt) {
    if (!stmt.as<Parallel>() || !contains_a<Parallel>(stmt.as<Parallel>()->body)) return stmt;
    Parallel loop = *stmt.as<Parallel>();
    if (!loop.layout) fuse_inner(loop);
    loop.body = serialize(loop.body);
    return stmt.with(loop);
  });
}

}  // namespace tirc::passes
