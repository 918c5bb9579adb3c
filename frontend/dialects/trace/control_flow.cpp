#include "frontend/dialects/trace/control_flow.h"

#include <algorithm>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/late_reads.h"
#include "frontend/dialects/trace/narrow_integers.h"
#include "frontend/dialects/trace/python_state.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/eval/at_exit.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/visitor.h"

namespace tirc::trace {
namespace {

using eval::Flow;
using eval::MaybeFlow;
using ir::Expr;
using ir::Stmt;

// A loop that is longer must keep what it carries in variables.
constexpr int64_t kLongestUnrolledLoop = 256;

// The values of the loop's variables in each iteration, if they are few and constant.
std::optional<std::vector<ir::Exprs>> list_iterations(Builder& builder, const Loop& loop) {
  if (loop.is_parallel || loop.coordinates || loop.kind > ir::ForKind::Vectorized) return {};
  std::vector<ir::Exprs> iterations(1);
  for (const Axis& axis : loop.axes) {
    const std::optional<int64_t> count = ir::as_int(trip_count(builder, axis));
    if (!count || !ir::is_pure(axis.start) || !ir::is_pure(axis.step) ||
        *count > kLongestUnrolledLoop / std::max<int64_t>(std::ssize(iterations), 1))
      return {};
    for (const ir::Exprs& outer : std::exchange(iterations, {}))
      for (int64_t i = 0; i < *count; ++i)
        iterations.emplace_back(outer).push_back(builder.simplify(axis.start + axis.step * i));
  }
  return iterations;
}

TracedLoop::Traits traits_of(Builder& builder, const Loop& loop) {
  const auto has_iterations = [&](const Axis& axis) {
    return ir::as_int(trip_count(builder, axis)) > 0;
  };
  return {.is_parallel = loop.is_parallel || loop.kind > ir::ForKind::Vectorized,
          .surely_runs = std::ranges::all_of(loop.axes, has_iterations)};
}

Stmt null_if_empty(const Stmt& body) { return body && ir::is_empty(body) ? Stmt() : body; }

bool can_end(const Stmt& body) {
  return leaves_iteration(body, ir::Op::Break) || ir::contains(body, [](const Stmt& stmt) {
           return ir::as_call(stmt, ir::Op::ThreadReturn) != nullptr;
         });
}

// Null unless `target` unpacks.
const ast::Exprs* parts_of(const ast::Expr& target) {
  if (const auto* tuple = target.as<ast::Tuple>()) return &tuple->items;
  return target.as<ast::List>() ? &target.as<ast::List>()->items : nullptr;
}

// An arm that gives None has a null value.
Arm trace_arm(Session& session, const Expr& condition, FunctionRef<Value()> evaluate) {
  Builder& builder = session.builder();
  Arm arm;
  arm.statements = builder.branch(condition.type().lanes > 1 ? ir::boolean(true) : condition, [&] {
    const Value value = evaluate();
    if (value.is_none()) return;
    arm.value =
        to_vector_or_scalar(session, as_made(session, value), "what a run-time condition chooses");
    builder.require_live(arm.value);
  });
  return arm;
}

class ExplicitIf final : public eval::Object {
 public:
  ExplicitIf(Expr condition, Location location)
      : condition_(std::move(condition)), location_(std::move(location)) {}
  std::string type_name() const override { return "T.If"; }

  MaybeValue enter(Interpreter& in) override {
    Builder& builder = Session::of(in).builder("T.If");
    builder.open_ifs.push_back({condition_, ir::seq({})});
    statements_before_ = builder.statement_count();
    return Value();
  }

  bool exit(Interpreter& in, const Value& exception) override {
    Builder& builder = Session::of(in).builder();
    const ir::If branches = builder.open_ifs.back();
    builder.open_ifs.pop_back();
    if (!exception.is_none()) return false;
    if (builder.statement_count() != statements_before_)
      throw CompileError(location_, "the statements of T.If must stand in its T.Then or T.Else");
    builder.add({branches, location_});
    return false;
  }

 private:
  Expr condition_;
  Location location_;
  size_t statements_before_ = 0;
};

class ExplicitBranch final : public eval::Object {
 public:
  explicit ExplicitBranch(bool is_else) : is_else_(is_else) {}
  std::string type_name() const override { return is_else_ ? "T.Else" : "T.Then"; }

  MaybeValue enter(Interpreter& in) override {
    Builder& builder = Session::of(in).builder(type_name());
    if (builder.open_ifs.empty()) in.fail(type_name() + " must stand inside `with T.If(...)`");
    const Expr& condition = builder.open_ifs.back().condition;
    builder.open_branch(is_else_ ? ir::logical_not(condition) : condition);
    return Value();
  }

  bool exit(Interpreter& in, const Value&) override {
    Builder& builder = Session::of(in).builder();
    Stmt& body = is_else_ ? builder.open_ifs.back().else_body : builder.open_ifs.back().then_body;
    body = ir::seq({body, builder.close()});
    return false;
  }

 private:
  bool is_else_;
};

}  // namespace

Flow ControlFlow::in_scope(Frame&, const ast::Body&, FunctionRef<Flow()> run) { return run(); }

MaybeFlow ControlFlow::statement(Frame& frame, const ast::Stmt& statement) {
  builder_.start_python_statement();
  const auto* with = statement.as<ast::With>();
  if (!with) return std::nullopt;
  // It may be a device branch, so what follows a `break` or `continue` in it can still run.
  const Flow flow = in_scope(frame, with->body, [&] { return frame.execute_with(*with, 0); });
  return flow == Flow::Return || in_python_loop() ? flow : Flow::Next;
}

MaybeFlow ControlFlow::run_with(Frame&, const ast::With&, size_t, const Value& context) {
  eval::Opaque::check_known(session_, context);  // It may have been meant to guard the body.
  return std::nullopt;
}

void ControlFlow::discard(Frame&, const Value& value) {
  // It may have been meant to emit code.
  eval::Opaque::check_known(session_, value);
  if (value.as<Loop>()) session_.refuse("a loop does nothing outside a `for` statement");
}

// A `break` or `continue` ends the tracing of its own block alone, so the flows that device blocks
// give are dropped.
MaybeFlow ControlFlow::run_if(Frame& frame, const ast::If& node, const Value& condition) {
  if (!as_run_time(condition)) return std::nullopt;
  const Expr test = to_condition(session_, condition);
  const auto trace = [&](const Expr& holds, const ast::Body& body) {
    try {
      return TracedArm(session_, holds,
                       [&] { in_scope(frame, body, [&] { return frame.execute(body); }); });
    } catch (const eval::PythonError& error) {
      // An `except` around the `if` would run whatever the condition.
      throw CompileError(error.diagnostic.location, error.diagnostic.message,
                         error.diagnostic.notes);
    }
  };
  TracedArm if_true = trace(test, node.body);
  TracedArm if_false = trace(ir::logical_not(test), node.else_body);
  TracedArm::emit_if(session_, test, if_true, if_false);
  after_scope();
  return Flow::Next;
}

void ControlFlow::emit_loop(const Loop& loop, const std::vector<std::string>& names,
                            LoopBody body) {
  trace_loop(session_, loop, names, body);
}

void ControlFlow::assign_indices(Frame& frame, const ast::Expr& target, const ir::Exprs& indices) {
  const Values values = wrap_indices(session_, indices);
  frame.assign(target, values.size() == 1 ? values[0] : Value::list(values), true);
}

MaybeFlow ControlFlow::run_for(Frame& frame, const ast::For& node, const Value& iterable) {
  const auto* range = iterable.as<eval::Range>();
  const Value loop =
      range ? range_loop(session_, {range->start, range->stop, range->step}) : iterable;
  if (!loop.as<Loop>()) return run_python_loop(frame, node, iterable);
  if (!node.else_body.empty()) session_.refuse("a device loop cannot have an `else`");
  run_device_loop(frame, node, *loop.as<Loop>());
  after_scope();
  return Flow::Next;
}

void ControlFlow::run_device_loop(Frame& frame, const ast::For& node, const Loop& loop) {
  const auto iterate = [&](const ir::Exprs& indices) {
    in_scope(frame, node.body, [&] {
      assign_indices(frame, *node.target, indices);
      return frame.execute(node.body);
    });
  };
  // Each thread runs just one iteration of this.
  if (loop.thread) return iterate({loop.thread});
  TracedLoop::Traits traits = traits_of(builder_, loop);
  std::optional<std::vector<ir::Exprs>> iterations;
  traits.can_unroll = [&] { return (iterations = list_iterations(builder_, loop)).has_value(); };
  TracedLoop traced(session_, traits);
  TracedLoop::Next next = TracedLoop::Next::TraceAgain;
  for (; next == TracedLoop::Next::TraceAgain; next = traced.finish())
    emit_loop(loop, target_names(*node.target),
              [&](const ir::Exprs& indices) { traced.trace_body([&] { iterate(indices); }); });
  if (next == TracedLoop::Next::Unroll && iterations) std::ranges::for_each(*iterations, iterate);
}

// The body is traced once for each item.
Flow ControlFlow::run_python_loop(Frame& frame, const ast::For& node, const Value& iterable) {
  if (eval::is_runtime_value(iterable))
    session_.refuse("`for` cannot run over a {}; use range or a loop such as T.serial",
                    iterable.as<Scalar>() ? "number" : iterable.type_name());
  {
    const eval::AtExit restore(
        [&, outer = std::exchange(python_loop_, builder_.now())] { python_loop_ = outer; });
    const Value iterator = session_.iterate(iterable);
    while (const MaybeValue item = session_.next(iterator)) {
      const auto keep = [&](const ast::Expr&, const Value& part) { return keep_item(part); };
      frame.assign(*node.target, read_parts(session_, *node.target, *item, keep), true);
      const Flow flow = frame.execute(node.body);
      if (flow == Flow::Break) return Flow::Next;
      if (flow == Flow::Return) return flow;
    }
  }
  return frame.execute(node.else_body);
}

MaybeFlow ControlFlow::run_while(Frame& frame, const ast::While& node) {
  if (!node.else_body.empty()) session_.refuse("a device loop cannot have an `else`");
  const Location location = session_.location();
  TracedLoop traced(session_, {});
  Expr test;
  Stmt body;
  bool is_endless = false;
  const auto iterate = [&] {
    test = to_condition(session_, frame.evaluate(*node.condition));
    if (ir::is_int(test, 0)) return;
    session_.kernel_builder("`while`");
    is_endless = ir::is_int(test, 1);
    if (!is_endless && builder_.statement_count() > 0) {
      // The condition's statements run before every test.
      builder_.emit(ir::If{ir::logical_not(test), ir::perform(location, ir::Op::Break)});
      test = ir::boolean(true);
    }
    in_scope(frame, node.body, [&] { return frame.execute(node.body); });
  };
  do {
    body = builder_.nest(BlockKind::Loop, [&] { traced.trace_body(iterate); });
    builder_.add(ir::is_int(test, 0) ? body : Stmt(ir::While{test, body}, location));
  } while (traced.finish() == TracedLoop::Next::TraceAgain);
  if (is_endless && !can_end(body))
    throw CompileError(
        location, fmt::format("this `while` is a device loop, and its condition is always true; "
                              "a variable that changes must {}",
                              changeable_scalar()));
  after_scope();
  return Flow::Next;
}

bool ControlFlow::in_python_loop() const {
  return python_loop_ >
         std::max(builder_.innermost(BlockKind::Loop), builder_.innermost(BlockKind::Parallel));
}

void ControlFlow::leave_loop_body(ir::Op op) {
  if (!in_python_loop()) return leave_iteration(session_, op);
  if (builder_.innermost(BlockKind::Branch) > python_loop_)
    session_.refuse(
        "a loop over a Python value is unrolled, so a device `if` cannot leave it; put the rest "
        "of the body under the opposite condition, or loop with T.serial");
}

MaybeFlow ControlFlow::run_break(Frame&) {
  leave_loop_body(ir::Op::Break);
  return Flow::Break;
}

MaybeFlow ControlFlow::run_continue(Frame&) {
  leave_loop_body(ir::Op::Continue);
  return Flow::Continue;
}

MaybeFlow ControlFlow::run_return(Frame&, const Value&) {
  for (const BlockKind kind : {BlockKind::Branch, BlockKind::Loop, BlockKind::Parallel})
    if (builder_.innermost(kind) > started_)
      session_.refuse(
          "`return` cannot stand in a device `if` or loop; keep a result in a T.alloc_var, "
          "or end the thread with T.thread_return()");
  return std::nullopt;
}

bool ControlFlow::run_assert(Frame& frame, const ast::Assert& node, const Value& condition) {
  if (!as_run_time(condition)) return false;
  emit_assert(session_, to_condition(session_, condition),
              node.message ? session_.str(frame.evaluate(*node.message)) : "");
  return true;
}

MaybeValue ControlFlow::logical(Frame&, ast::LogicalOp op, const Value& left, const Lazy& right) {
  if (!as_run_time(left) && !is_mask(session_, left)) return std::nullopt;
  const bool is_and = op == ast::LogicalOp::And;
  const Expr first = to_conditions(session_, left);
  const Expr goes_on = is_and ? first : negated(session_, first);
  // Of numbers, the result is one of the operands.
  const Arm second = trace_arm(session_, goes_on, [&] {
    const Value value = right();
    return is_number(value) || value.as<BufferSlice>() ? value : Value(session_.truth(value));
  });
  if (const Expr number = to_vector_or_scalar(session_, as_made(session_, left));
      !number.type().is_bool() || !second.value.type().is_bool())
    return wrap(session_, choose(session_, goes_on, second, {ir::seq({}), number}));
  if (ir::is_empty(second.statements))
    return wrap(session_,
                map_lanes(session_, ir::Exprs{first, second.value}, [&](const ir::Exprs& lane) {
                  return ir::call(is_and ? ir::Op::And : ir::Op::Or, lane);
                }));
  return wrap(session_, choose(session_, goes_on, second, {ir::seq({}), ir::boolean(!is_and)}));
}

MaybeValue ControlFlow::logical_not(Frame&, const Value& operand) {
  if (!as_run_time(operand) && !is_mask(session_, operand)) return std::nullopt;
  return wrap(session_, negated(session_, to_conditions(session_, operand)));
}

MaybeValue ControlFlow::conditional(Frame& frame, const ast::Conditional& node,
                                    const Value& condition) {
  if (!as_run_time(condition) && !is_mask(session_, condition)) return std::nullopt;
  const Expr test = to_conditions(session_, condition);
  const Arm if_true = trace_arm(session_, test, [&] { return frame.evaluate(*node.if_true); });
  const Arm if_false =
      trace_arm(session_, negated(session_, test), [&] { return frame.evaluate(*node.if_false); });
  if (if_true.value && if_false.value)
    return wrap(session_, choose(session_, test, if_true, if_false));
  if (if_true.value || if_false.value || test.type().lanes > 1)
    session_.refuse("a run-time condition cannot choose between a number and None");
  builder_.emit(ir::If{test, if_true.statements, null_if_empty(if_false.statements)});
  return Value();
}

std::vector<std::string> target_names(const ast::Expr& target) {
  if (const auto* name = target.as<ast::Name>()) return {name->id};
  std::vector<std::string> names;
  if (const auto* tuple = target.as<ast::Tuple>())
    for (const ast::ExprPtr& item : tuple->items)
      names.push_back(item->as<ast::Name>() ? item->as<ast::Name>()->id : "i");
  return names;
}

Value read_parts(Session& session, const ast::Expr& target, const Value& value, ReadPart read) {
  const ast::Exprs* targets = parts_of(target);
  if (!targets) return read(target, value);
  if (!value.as_sequence() && !(value.object() && value.object()->is_iterator())) return value;
  Values parts = session.to_values(value);
  const bool pair_up = parts.size() == targets->size();  // Otherwise a target is starred.
  for (size_t index = 0; index < parts.size(); ++index)
    parts[index] = pair_up ? read_parts(session, *(*targets)[index], parts[index], read)
                           : read(target, parts[index]);
  return Value::tuple(parts);
}

bool has_several_targets(const ast::Assign& node) {
  return node.targets.size() > 1 || parts_of(*node.targets[0]);
}

Expr choose(Session& session, const Expr& condition, const Arm& if_true, const Arm& if_false) {
  const ir::Type type = promote(if_true.value.type().element(), if_false.value.type().element());
  const ir::Exprs operands = {condition, if_true.value, if_false.value};
  if (ir::is_empty(if_true.statements) && ir::is_empty(if_false.statements))
    return map_lanes(session, operands, [&](const ir::Exprs& lane) {
      return ir::if_then_else(lane[0], wrapped(convert(type, lane[1])),
                              wrapped(convert(type, lane[2])));
    });
  if (std::ranges::any_of(operands, [](const Expr& each) { return each.type().lanes > 1; }))
    session.refuse("a choice between vectors cannot skip statements; name the operands first");

  Builder& builder = session.kernel_builder("a conditional operand with statements in it");
  const Location location = session.location();
  const ir::View chosen =
      ir::whole(ir::make_storage("chosen", ir::Space::Local, type, {ir::int32(1)}, location));
  const auto body = [&](const Arm& arm) {
    const ir::Store store{chosen, {ir::int32(0)}, convert(type, arm.value)};
    return ir::seq({arm.statements, Stmt(store, location)});
  };
  builder.allocate({chosen.storage});
  builder.emit(ir::If{condition, body(if_true), body(if_false)});
  return ir::load(chosen, {ir::int32(0)});
}

void emit_assert(Session& session, const Expr& condition, std::string message) {
  if (ir::is_int(condition, 1)) return;
  if (message.empty()) message = ir::to_string(condition);
  const ir::Stmt check(ir::Assert{condition, std::move(message)}, session.location());
  if (session.tracing)
    session.tracing->add(check);
  else
    session.preconditions.push_back(check);
}

void define_explicit_branches(Vocabulary& words) {
  words.def("T.If(condition)", [](Session& session, const Bound& args) -> Value {
    return eval::make<ExplicitIf>(to_condition(session, args[0]), session.location());
  });
  words.def("T.Then()",
            [](Session&, const Bound&) -> Value { return eval::make<ExplicitBranch>(false); });
  words.def("T.Else()",
            [](Session&, const Bound&) -> Value { return eval::make<ExplicitBranch>(true); });
}

}  // namespace tirc::trace
