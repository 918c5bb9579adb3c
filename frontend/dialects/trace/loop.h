// Device loops: what a `for` statement of a kernel iterates over.
#pragma once

#include "frontend/dialects/trace/builder.h"

namespace tirc::trace {

struct Axis {
  ir::Expr start;
  ir::Expr stop;
  ir::Expr step;
};

// As range() reads them; `stop` and `step` may be None.
Axis to_axis(Session& session, const Value& start, const Value& stop = {}, const Value& step = {});
ir::Expr trip_count(Builder& builder, const Axis& axis);

// A nest of loops, outermost first.
struct Loop final : eval::Object {
  std::string type_name() const override { return "device loop"; }
  MaybeValue iterate(Interpreter& in) override;

  std::vector<Axis> axes;
  bool is_parallel = false;
  ir::ForKind kind = ir::ForKind::Serial;
  int stages = 0;
  int64_t unrolled_steps = 0;  // The loops in it that run no more statements are unrolled.
  // Threads that already exist run the iterations, one each, and this is the variable.
  ir::Expr thread;
  std::optional<ir::Layout> layout;  // The author's, of a parallel loop.
  // Where set, it turns the loop's one counter into the user's variables.
  std::function<ir::Exprs(Builder&, const ir::Expr&)> coordinates;
};

Value range_loop(Session& session, const Values& arguments);

// `body` gets the values of the user's variables; `names` suggests what to call them.
using LoopBody = FunctionRef<void(const ir::Exprs&)>;
void trace_loop(Session& session, const Loop& loop, const std::vector<std::string>& names,
                LoopBody body);
// Calls `body` with the indices of each element: spread over the threads, or all in each thread.
void trace_elements(Session& session, const ir::Region& region, bool in_parallel, LoopBody body);

// Op::Break or Op::Continue.
void leave_iteration(Session& session, ir::Op op);
// Whether `body` has such an operation for the loop around it.
bool leaves_iteration(const ir::Stmt& body, ir::Op op);

// The builder, unless `what` stands where a statement of all the threads cannot.
Builder& tile_builder(Session& session, std::string_view what);

}  // namespace tirc::trace
