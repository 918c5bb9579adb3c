#include "passes/tiles/agree_on_guards.h"

#include "ir/builder.h"
#include "ir/visitor.h"
#include "passes/analysis/accesses.h"
#include "passes/analysis/uniformity.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// Changes the outermost such guards.
class GuardAgreement {
 public:
  explicit GuardAgreement(const Stmt& kernel)
      : uniformity_(kernel), thread_(kernel.as<Kernel>()->thread_vars[0]) {}

  bool changed = false;

  Stmt walk(const Stmt& stmt, int first_thread, bool in_tile_loop) {
    const auto* set = stmt.as<ThreadSet>();
    if (is_collective(stmt) || (set && set->count == 1)) return stmt;
    const bool has_tiles = contains(stmt, [](const Stmt& each) { return is_collective(each); });
    const bool breaks = in_tile_loop && stmt.as<If>() && can_leave(stmt) &&
                        (calls(stmt, Op::Break) || calls(stmt, Op::Continue));
    if (const Expr guard = guard_of(stmt);
        guard && (has_tiles || breaks) && !uniformity_.is_uniform(guard))
      return rests_on_thread_alone(guard) ? stmt : with_agreed_guard(stmt, first_thread);
    const bool repeats = is_sequential_loop(stmt);
    return map_bodies(stmt, [&](const Stmt& body) {
      return walk(body, set ? set->first : first_thread, repeats ? has_tiles : in_tile_loop);
    });
  }

 private:
  static Expr guard_of(const Stmt& stmt) {
    if (const auto* branch = stmt.as<If>()) return branch->condition;
    if (const auto* loop = stmt.as<While>()) return loop->condition;
    return stmt.as<For>() ? stmt.as<For>()->extent : Expr();
  }

  bool rests_on_thread_alone(const Expr& guard) const {
    return uniformity_.is_uniform(substitute(guard, {{thread_.id(), int32(0)}}));
  }

  Stmt with_agreed_guard(const Stmt& stmt, int first_thread) {
    changed = true;
    const Expr guard = guard_of(stmt);
    const Var own("own", guard.type()), agreed("agreed", guard.type());
    Stmts stmts = {stmt.with(Let{own, guard})};
    const View slot =
        allocate_temporary(stmts, "guard", Space::Shared, guard.type(), {1}, stmt.location());
    const Stmt agree = seq(
        {seq(stmts), stmt.with(ThreadSet{first_thread, 1, stmt.with(Store{slot, {int32(0)}, own})}),
         stmt.with(Let{agreed, load(slot, {int32(0)})}),
         stmt.with(Assert{eq(own, agreed), "threads differ on a guard around tile statements"})});
    if (const auto* branch = stmt.as<If>())
      return seq({agree, stmt.with(If{agreed, branch->then_body, branch->else_body})});
    if (const auto* loop = stmt.as<While>()) {
      const Stmt leave = when(logical_not(agreed), perform(stmt.location(), Op::Break));
      return stmt.with(While{boolean(true), seq({agree, leave, loop->body})});
    }
    For loop = *stmt.as<For>();
    loop.extent = agreed;
    return seq({agree, stmt.with(loop)});
  }

  const Uniformity uniformity_;
  const Var thread_;
};

}  // namespace

Stmt agree_on_guards(const Stmt& kernel) {
  if (!calls(kernel, [](const OpInfo& row) { return row.traits.varying; })) return kernel;
  GuardAgreement agreement(kernel);
  const Stmt result = agreement.walk(kernel, 0, false);
  return agreement.changed ? agree_on_guards(result) : kernel;
}

}  // namespace tirc::passes
