// Floor division of signed values needs a correction after the hardware's, which rounds towards
// zero. Where neither operand can be negative the two agree, and unsigned division is cheaper
// still.
//
//   thread // 3      ->      int32(uint32(thread) // 3)
#include <bit>

#include "passes/analysis/site.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

class DivisionCheapener : public ScopedMutator {
 public:
  Expr mutate_expr(const Expr& original) override {
    Expr expr = ScopedMutator::mutate_expr(original);
    const Call* division =
        as_call(original, Op::FloorDiv) ? original.as<Call>() : as_call(original, Op::FloorMod);
    if (!division || !as_call(expr, division->op) ||
        (expr.type() != kInt32 && expr.type() != kInt64))
      return expr;
    // A power of two is a shift or a mask whatever the sign.
    if (std::has_single_bit<uint64_t>(as_int(division->args[1]).value_or(0))) return expr;
    if (analyzer().bounds(division->args[0]).min < 0 ||
        analyzer().bounds(division->args[1]).min < 0)
      return expr;
    const Type type = expr.type() == kInt32 ? kUInt32 : kUInt64;
    const Exprs& args = expr.as<Call>()->args;
    return cast(expr.type(), call(division->op, {cast(type, args[0]), cast(type, args[1])}));
  }

  View mutate_view(const View& view) override { return view; }
};

}  // namespace

void cheapen_division(Module& module, const PassContext& /*context*/) {
  DivisionCheapener().run(module.host);
}

}  // namespace tirc::passes
