#include "frontend/dialects/tvmscript/arithmetic.h"

#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/dialects/tvmscript/signature.h"
#include "frontend/eval/module.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

// TVM evaluates just one arm of a T.Select where the other might load out of range.
Value without_unsafe_loads(Session& session, const Value& chosen) {
  const ir::Call* select = ir::as_call(to_expr(session, chosen), ir::Op::Select);
  if (!select) return chosen;
  const auto is_unsafe = [&](const ir::Expr& part) {
    return part.as<ir::Load>() &&
           (part.as<ir::Load>()->view.space() != ir::Space::Local ||
            !ir::as_ints(part.as<ir::Load>()->indices)) &&
           !ir::contains(select->args[0],
                         [&](const ir::Expr& read) { return ir::equal(read, part); });
  };
  const ir::Exprs& operands = select->args;
  if (!ir::contains(operands[1], is_unsafe) && !ir::contains(operands[2], is_unsafe)) return chosen;
  return wrap(session, ir::if_then_else(operands[0], operands[1], operands[2]));
}

}  // namespace

void adapt_arithmetic(Generation generation, Session& session, eval::Module& module) {
  module.def(
      "T.if_then_else(cond, t, f, *, dtype=None)",
      [choose = module.find(session, "if_then_else").value()](Interpreter& in, const Bound& args) {
        for (const int arm : {1, 2}) check_lazy(Session::of(in), args[arm]);
        return in.call(choose, args.arguments());
      });
  module.def("T.Select(condition, true_value, false_value)",
             [select = module.find(session, "Select").value()](Interpreter& in, const Bound& args) {
               Session& session = Session::of(in);
               return map_lanes(
                   session, Values{in.call(select, args.arguments())},
                   [&](const Values& lane) { return without_unsafe_loads(session, lane[0]); });
             });
  module.def("T.likely(cond, *, dtype=None)",
             [](Interpreter&, const Bound& args) { return args["cond"]; });
  const char* ties = generation == Generation::Classic ? "ties-away-from-zero" : "ties-to-even";
  module.def("T.round(x, *, dtype=None)", [ties, round = module.find(session, "round").value()](
                                              Interpreter& in, const Bound& args) {
    return in.call(round, {{args["x"], ties}});
  });
}

}  // namespace tirc::tvmscript
