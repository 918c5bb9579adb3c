#include "frontend/dialects/tvmscript/launches.h"

#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/loops.h"
#include "frontend/eval/module.h"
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

// `launch` is what read_launch in library/_tvmscript_launches.py gives.
void open_configured_entry(Session& session, const Value& launch) {
  Script& script = Script::of(session, "T.device_entry");
  if (script.in_kernel()) session.refuse("T.device_entry cannot stand inside a kernel");
  for (const Value& axis : session.to_values(session.attribute(launch, "axes")))
    launch_thread(session, items_of(axis)[0], items_of(axis)[1]);
  if (const Value bytes = session.attribute(launch, "shared_bytes"); !bytes.is_none())
    script.dynamic_shared_bytes = to_index(session, bytes, "`dynamic_smem_bytes`");
}

Value device_entry(Session& session, const Bound& args) {
  const Value launch = session.call_method(
      session.find_module("_tvmscript_launches")->self(), "read_launch",
      {Value::tuple(args.rest()), args["launch"], args["backend_config"], args["attrs"]});
  return enclosure(session, [launch](Session& inside) {
    if (launch.is_none())
      open_device_entry(inside);
    else
      open_configured_entry(inside, launch);
    return Value();
  });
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
    return make_env_thread(session, args["thread_tag"], to_type(session, args["dtype"]));
  });
  words.def("T.iter_var(v, dom, iter_type, thread_tag)", make_iter_var);
  words.def("T.launch_thread(thread=None, extent=None, *, thread_tag=None, attrs=None)",
            [](Session& session, const Bound& args) {
              check_hints(session, args["attrs"]);
              const Value& thread = args[args.given("thread_tag") ? "thread_tag" : "thread"];
              return enclosure(session, [thread, extent = args["extent"]](Session& inside) {
                return launch_thread(inside, thread, extent);
              });
            });
  words.def(
      "T.device_entry(*launch_values, launch=None, kernel_attrs=None, backend_config=None, "
      "attrs=None)",
      device_entry);
}

}  // namespace tirc::tvmscript
