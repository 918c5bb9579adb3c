#include "frontend/dialects/tvmscript/launches.h"

#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/loops.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;

Value make_env_thread(Session& session, const Value& tag, ir::Type type = ir::kInt32) {
  Script& script = Script::of(session, "T.env_thread");
  const ir::Var var(session.to_str(tag, "the thread axis"), ir::kInt32);
  script.thread_axes[var.id()] = to_thread_axis(session, tag);
  return script.introduce(ir::cast(type, var));
}

// Null unless `value` is a variable, perhaps widened.
ir::Var variable_of(const Value& value) {
  const auto* scalar = value.as<Scalar>();
  if (!scalar) return {};
  const ir::Call* widening = ir::as_call(scalar->expr, ir::Op::Cast);
  const Expr& expr = widening ? widening->args[0] : scalar->expr;
  return expr.as<ir::Variable>() ? ir::Var(expr) : ir::Var();
}

Value make_iter_var(Session& session, const Bound& args) {
  const Value &variable = args["v"], &tag = args["thread_tag"];
  if (!session.truth(tag)) return variable;
  if (variable.as_str()) return make_env_thread(session, tag);
  const ir::Var var = variable_of(variable);
  if (!var) session.refuse("T.iter_var needs a variable");
  Script::of(session).thread_axes[var.id()] = to_thread_axis(session, tag);
  return Script::of(session).introduce(to_expr(session, variable));
}

}  // namespace

Value launch_thread(Session& session, const Value& thread, const Value& count) {
  Script& script = Script::of(session, "T.launch_thread");
  const Expr written = to_index(session, count, "the extent");
  const Expr extent = narrowed(script.simplify(written));
  const auto bind_new = [&](ir::ForKind axis) {
    ir::Var var = script.counter("thread", extent);
    script.bind_rest(var, extent, axis);
    return var;
  };
  if (thread.as_str())
    return script.introduce(ir::cast(written.type(), bind_new(to_thread_axis(session, thread))));
  const ir::Var var = variable_of(thread);
  if (!var || !script.thread_axes.contains(var.id()))
    session.wrong_type(thread, "the thread", "the name of an axis, or a T.env_thread");
  const ir::ForKind axis = script.thread_axes.at(var.id());
  if (script.is_free(var)) {
    script.match(var, ir::cast(var.type(), bind_new(axis)));
  } else if (script.is_live(var)) {
    bind_new(axis);  // Launching it again only repeats its extent.
  } else {
    script.define(var);
    script.bind_rest(var, ir::cast(ir::kInt32, extent), axis);
  }
  return thread;
}

void define_launches(Vocabulary& words) {
  words.def("T.env_thread(thread_tag, dtype='int32')", [](Session& session, const Bound& args) {
    return make_env_thread(session, args[0], to_type(session, args[1]));
  });
  words.def("T.iter_var(v, dom, iter_type, thread_tag)", make_iter_var);
  words.def("T.launch_thread(thread, extent)", [](Session& session, const Bound& args) {
    return enclosure(session, [thread = args[0], extent = args[1]](Session& inside) {
      return launch_thread(inside, thread, extent);
    });
  });
}

}  // namespace tirc::tvmscript
