#include "frontend/dialects/tilelang/rules.h"

#include "frontend/dialects/tilelang/survey.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/late_reads.h"
#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/trace/narrow_integers.h"
#include "frontend/dialects/trace/python_state.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

void adopt_name(std::shared_ptr<ir::StorageFields>& unnamed, const std::string& name) {
  if (unnamed && name != "_") std::exchange(unnamed, nullptr)->name = name;
}

ir::Exprs snapshots(Builder& builder, ir::Exprs exprs) {
  for (ir::Expr& expr : exprs) expr = builder.snapshot(expr, "index");
  return exprs;
}

// The same element, wherever its indices point later.
ir::Expr pinned(Builder& builder, const ir::Load& element) {
  return ir::load(element.view, snapshots(builder, element.indices), element.view.type.lanes);
}

Value freeze_scalar(Session& session, const std::string& name, Scalar& scalar) {
  Builder& builder = session.builder();
  const ir::Expr& expr = scalar.expr;
  adopt_name(scalar.unnamed, name);
  if (const auto number = ir::as_int(expr)) {
    if (expr.type() == ir::kInt32) return *number;
    if (expr.type().is_bool()) return *number != 0;
  }
  // On the host a name may stand in a parameter's shape, which no Let reaches.
  const bool is_host_formula = builder.current_kind() == BlockKind::Function && ir::is_pure(expr);
  if (scalar.is_reference || is_constant(expr) || expr.as<ir::Variable>() || is_host_formula)
    return scalar.self();
  // TileLang puts such a formula in the place of its name, where nothing wraps it.
  if (is_unwrapped(expr) && expr.type().is_signed() && ir::is_pure(expr))
    return wrap(session, let_unwrapped(session, name, expr));
  const ir::Expr element = expr.as<ir::Load>() ? pinned(builder, *expr.as<ir::Load>()) : ir::Expr();
  auto frozen = eval::make<Scalar>(builder.let(name, element ? element : expr));
  frozen->element = element;
  return frozen;
}

// What a name keeps of `value`: nothing that later stores could change.
Value freeze(Session& session, const std::string& name, const Value& value) {
  if (value.as<Scalar>())
    return freeze_scalar(session, name, *as_made(session, value).as<Scalar>());
  if (const Values* items = value.as_sequence())
    for (const Value& item : *items)
      if (auto* scalar = item.as<Scalar>(); scalar && scalar->is_variable && !scalar->made.block)
        scalar->made = session.builder().here();
  if (auto* buffer = value.as<Buffer>()) adopt_name(buffer->unnamed, name);
  if (const auto* loop = value.as<Loop>(); loop && loop->thread) return wrap(session, loop->thread);
  const auto* slice = value.as<BufferSlice>();
  if (!slice) return value;
  Builder& builder = session.builder();
  Subscript box = slice->box;
  for (ir::Exprs* part : {&box.origin, &box.extents}) *part = snapshots(builder, *part);
  return eval::make<BufferSlice>(slice->buffer, box);
}

// Reads now whatever `value`, or a tuple of such, would read when it is used.
Value read_now(Session& session, const Value& value) {
  if (const Scalar* scalar = as_run_time(value)) {
    if (ir::is_pure(scalar->expr) || scalar->is_reference) return value;
    return is_unwrapped(scalar->expr) ? wrap(session, let_unwrapped(session, "value", scalar->expr))
                                      : freeze(session, "value", value);
  }
  if (!dynamic_cast<eval::Tuple*>(value.object())) return value;
  Values items = *value.as_sequence();
  for (Value& item : items) item = read_now(session, item);
  return Value::tuple(items);
}

// A short slice that is stored is a vector.
bool is_storable(Session& session, const Value& value) {
  return is_number(value) || !lanes_of(session, value).empty();
}

class Macro final : public eval::Object {
 public:
  explicit Macro(Value function) : function_(std::move(function)) {}

  std::string type_name() const override { return "macro"; }
  bool is_callable() const override { return true; }
  bool binds_self() const override { return true; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (name == "__wrapped__" || name == "orig_func") return function_;
    return in.find_attribute(function_, name);
  }

  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    Session& session = Session::of(in);
    eval::Function& function = *function_.as<eval::Function>();
    session.builder(fmt::format("the macro `{}`", function.name()));
    const Values values = function.bind(in, arguments);
    eval::NamedValues locals;
    for (size_t index = 0; index < values.size(); ++index) {
      const ast::Parameter& parameter = function.parameters()[index];
      locals.emplace_back(parameter.name, pass(session, parameter, values[index]));
    }
    BodyRules rules(session);
    return read_now(session, function.run(in, locals, &rules));
  }

 private:
  static Value pass(Session& session, const ast::Parameter& parameter, const Value& value) {
    const std::string annotation = parameter.annotation ? last_name(*parameter.annotation) : "";
    const bool by_reference = annotation == "Ref" || (annotation == "Var" && as_element(value));
    if (!by_reference || !is_number(value)) {
      const Value copy = is_reference(value) ? wrap(session, value.as<Scalar>()->expr) : value;
      return freeze(session, parameter.name, copy);
    }
    const auto* element = value.as<Scalar>() ? value.as<Scalar>()->place() : nullptr;
    if (!element)
      session.refuse("`{}` is a T.Ref, so it takes an element or a T.alloc_var, not a value",
                     parameter.name);
    auto reference = eval::make<Scalar>(pinned(session.builder(), *element));
    reference->is_reference = true;
    return reference;
  }

  Value function_;
};

}  // namespace

eval::MaybeFlow BodyRules::statement(Frame& frame, const ast::Stmt& statement) {
  if (const MaybeFlow flow = ControlFlow::statement(frame, statement)) return flow;
  const auto* assignment = statement.as<ast::Assign>();
  if (!assignment || !has_several_targets(*assignment)) return std::nullopt;
  const auto read = [&](const ast::Expr& target, const Value& part) {
    const bool is_vector =
        target.as<ast::Subscript>() && part.as<BufferSlice>() && is_storable(session(), part);
    return read_now(session(),
                    is_vector ? wrap(session(), to_vector_or_scalar(session(), part)) : part);
  };
  const Value value = read_now(session(), frame.evaluate(*assignment->value));
  Values values;
  for (const ast::ExprPtr& target : assignment->targets)
    values.push_back(read_parts(session(), *target, value, read));
  for (size_t index = 0; index < values.size(); ++index)
    frame.assign(*assignment->targets[index], values[index]);
  return eval::Flow::Next;
}

Value BodyRules::keep_item(const Value& item) {
  const auto* scalar = item.as<Scalar>();
  return scalar && !scalar->is_variable ? freeze(session(), "item", item) : item;
}

Value BodyRules::bind(Frame& frame, const std::string& name, const Value& value) {
  const MaybeValue old = frame.find_local(name);
  if (!old && outer_variables_.contains(name))
    session().refuse(
        "this would hide the variable `{0}` of an enclosing body, not store to it; "
        "pass it as a T.Ref, or declare `nonlocal {0}`",
        name);
  if (old && is_reference(*old) && is_usable(builder(), *old) && is_storable(session(), value) &&
      !is_reference(value)) {
    store(session(), old->as<Scalar>()->expr, value);
    return *old;
  }
  return freeze(session(), name, value);
}

Value BodyRules::read(Frame& frame, const std::string& name, const Value& value) {
  if (!is_usable(builder(), value))
    session().refuse("`{}` is used after the block that defines it has ended{}", name,
                     as_run_time(value) && !is_reference(value)
                         ? "; make it a T.alloc_var before that block"
                         : "");
  if (!is_reference(value)) return value;
  if (!frame.find_local(name)) outer_variables_.insert(name);
  auto variable = eval::make<Scalar>(value.as<Scalar>()->expr);
  variable->is_variable = true;
  return variable;
}

// `x: T.float32 = 0` gives the value that type.
bool BodyRules::annotated(Frame& frame, const ast::AnnAssign& node) {
  if (!node.value || !node.annotation->as<ast::Attribute>()) return false;
  Value value = frame.evaluate(*node.value);
  if (is_number(value) && !is_reference(value))
    if (const Value type = frame.evaluate(*node.annotation); type.as<DType>())
      value = wrap(session(), cast_to(session(), type, value));
  frame.assign(*node.target, value);
  return true;
}

void define_macros(Vocabulary& words) {
  words.def("T.macro(func=None)", [](Session& session, const Bound& args) -> Value {
    return decorator(session, args[0], [](Session& session, const Value& function) -> Value {
      if (!function.as<eval::Function>()) session.wrong_type(function, "a macro", "a function");
      return eval::make<Macro>(function);
    });
  });
}

}  // namespace tirc::tilelang
