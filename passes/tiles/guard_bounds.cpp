// Keeps global accesses inside their tensors, wherever that is not proved:
//
//   B[i] = A[i + 1]        if i < n: B[i] = if_then_else(i + 1 < n, A[i + 1], 0)
#include <fmt/format.h>

#include "passes/analysis/addressing.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// A guard repeats its index, so each load inside another's index triples the code.
constexpr int kDeepestGather = 6;

bool is_atomic(const Expr& expr) {
  return expr.as<Call>() && info(expr.as<Call>()->op).traits.atomic;
}

const Address& target_of(const Expr& atomic) { return *atomic.as<Call>()->args[0].as<Address>(); }

class BoundsGuard : public ScopedMutator {
 public:
  BoundsGuard(const Function& function, bool warns) : function_(function), warns_(warns) {}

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
                          dropped("a load from", loaded->view, loaded->indices,
                                  safe_value(loaded->view, function_)));
    if (!is_atomic(original) || expr.type() == kVoid || original.same_as(discarded_)) return expr;
    const Address& target = target_of(expr);
    return if_then_else(
        inside(target.view, target.indices), expr,
        dropped("an atomic on", target.view, target.indices, constant(expr.type(), 0)));
  }

  Stmt mutate_stmt(const Stmt& original) override {
    location_ = original.location();
    if (const auto* evaluate = original.as<Evaluate>()) discarded_ = evaluate->value;
    Stmt stmt = ScopedMutator::mutate_stmt(original);
    if (original.as<Store>())
      return guard(stmt, "a store to", stmt.as<Store>()->view, stmt.as<Store>()->indices);
    if (!original.as<Evaluate>() || !is_atomic(original.as<Evaluate>()->value)) return stmt;
    const Address& target = target_of(stmt.as<Evaluate>()->value);
    return guard(stmt, "an atomic on", target.view, target.indices);
  }

 private:
  Expr inside(const View& view, const Exprs& indices) {
    return view.space() == Space::Global ? in_bounds(view, indices, analyzer()) : boolean(true);
  }

  Stmt guard(const Stmt& stmt, std::string_view what, const View& view, const Exprs& indices) {
    const Expr allowed = inside(view, indices);
    if (!warns_ || is_int(allowed, 1)) return when(allowed, stmt);
    return stmt.with(
        If{allowed, stmt, stmt.with(Evaluate{dropped(what, view, indices, int32(0))})});
  }

  // What stands in for an access that is out of range.
  Expr dropped(std::string_view what, const View& view, const Exprs& indices, const Expr& value) {
    if (!warns_ || view.space() != Space::Global) return value;
    const std::vector<std::string_view> numbers(indices.size(), "%lld");
    const std::string format =
        fmt::format("a bounds guard dropped {0} '{1}' at [{2}], outside its shape [{2}]", what,
                    view.name(), fmt::join(numbers, ", "));
    Exprs operands = {Expr(kPointer, StringImm{format}), value};
    for (const Exprs* list : {&indices, &view.shape})
      for (const Expr& number : *list) operands.push_back(cast(kInt64, number));
    return call(Op::DroppedAccess, operands);
  }

  const Function& function_;
  const bool warns_;
  Location location_;
  int open_loads_ = 0;
  Expr discarded_;  // The value of the current Evaluate, which is guarded as a statement.
};

}  // namespace

void guard_bounds(Module& module, const PassContext& context) {
  if (module.host.options.guard_bounds)
    BoundsGuard(module.host, context.warns_of_dropped_accesses).run(module.host);
}

}  // namespace tirc::passes
