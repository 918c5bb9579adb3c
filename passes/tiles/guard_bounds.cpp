#include "passes/analysis/addressing.h"
#include "passes/declarations.h"

namespace tirc::passes {
namespace {

// A guard repeats its index, so each load inside another's index triples the code.
constexpr int kDeepestGather = 6;

class BoundsGuard : public ScopedMutator {
 public:
  explicit BoundsGuard(const Function& function) : function_(function) {}

  Expr mutate_expr(const Expr& original) override {
    const bool is_global =
        original.as<Load>() && original.as<Load>()->view.space() == Space::Global;
    open_loads_ += is_global;
    if (open_loads_ > kDeepestGather)
      throw CompileError(location_, fmt::format("loads nest more than {} deep inside indices; give "
                                                "an inner one a name",
                                                kDeepestGather));
    Expr expr = ScopedMutator::mutate_expr(original);
    open_loads_ -= is_global;
    if (const auto* loaded = original.as<Load>() ? expr.as<Load>() : nullptr;
        loaded && expr.type().lanes == 1)
      return if_then_else(inside(loaded->view, loaded->indices), expr,
                          safe_value(loaded->view, function_));
    if (expr.type() == kVoid || original.same_as(discarded_)) return expr;
    const Expr allowed = atomic_inside(original, expr);
    return is_int(allowed, 1) ? expr : if_then_else(allowed, expr, constant(expr.type(), 0));
  }

  Stmt mutate_stmt(const Stmt& original) override {
    location_ = original.location();
    if (const auto* evaluate = original.as<Evaluate>()) discarded_ = evaluate->value;
    Stmt stmt = ScopedMutator::mutate_stmt(original);
    if (original.as<Store>())
      return when(inside(stmt.as<Store>()->view, stmt.as<Store>()->indices), stmt);
    const auto* evaluate = original.as<Evaluate>();
    return evaluate ? when(atomic_inside(evaluate->value, stmt.as<Evaluate>()->value), stmt) : stmt;
  }

 private:
  Expr inside(const View& view, const Exprs& indices) {
    return view.space() == Space::Global ? in_bounds(view, indices, analyzer()) : boolean(true);
  }

  Expr atomic_inside(const Expr& original, const Expr& expr) {
    if (!original.as<Call>() || !info(original.as<Call>()->op).traits.atomic) return boolean(true);
    const Address& target = *expr.as<Call>()->args[0].as<Address>();
    return inside(target.view, target.indices);
  }

  const Function& function_;
  Location location_;
  int open_loads_ = 0;
  Expr discarded_;  // The value of the current Evaluate, which is guarded as a statement.
};

}  // namespace

void guard_bounds(Module& module, const PassContext& /*context*/) {
  if (module.host.options.guard_bounds) BoundsGuard(module.host).run(module.host);
}

}  // namespace tirc::passes
