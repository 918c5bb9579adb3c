#include "passes/schedule/staged_loop.h"

namespace tirc::passes {

Stmt StagedLoop::build(const Location& location, const Target& target) const {
  const auto asynchronous = [&](Op op, const Exprs& args) {
    return target.has(Feature::AsyncCopy) ? perform(location, op, args) : Stmt();
  };
  const auto part_for = [&](const Stmt& part, const Expr& iteration) {
    return part ? when(lt(iteration, trips),
                       substitute(refresh_definitions(part), {{var.id(), iteration}}))
                : Stmt();
  };
  const auto fill_for = [&](const Expr& iteration) {
    return seq({part_for(fill, iteration), asynchronous(Op::CpAsyncCommit, {})});
  };
  // It also frees the version that the iteration before read, which is the next to fill.
  const Stmt barrier = perform(location, Op::SyncThreads);
  const Stmts stmts = statements(consume);
  const auto middle = stmts.begin() + static_cast<ptrdiff_t>(statements_before_fill);
  const Stmt step =
      seq({asynchronous(Op::CpAsyncWait, {int32(stages - 2)}),
           read_by_async_proxy ? perform(location, Op::FenceProxyAsync) : Stmt(), barrier,
           seq(Stmts(stmts.begin(), middle)), fill_for(var + (stages - 1)),
           seq(Stmts(middle, stmts.end())), part_for(finish_fill, var + (stages - 1))});
  const Var early("early", var.type());
  const Stmt start = seq({fill_for(early), part_for(finish_fill, early)});
  return seq({repeated ? barrier : Stmt(),
              {For{early, constant(var.type(), stages - 1), start, ForKind::Unrolled}, location},
              {For{var, trips, step}, location}});
}

}  // namespace tirc::passes
