#include "frontend/dialects/tilelang/prim_func.h"

#include <algorithm>
#include <set>

#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/tilelang/empty_tiles.h"
#include "frontend/dialects/tilelang/rules.h"
#include "frontend/dialects/tilelang/survey.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/class.h"
#include "frontend/eval/module.h"

namespace tirc::tilelang {
namespace {

// A parameter of an eager function, above the line that gives its type.
class Undeclared final : public eval::Object {
 public:
  explicit Undeclared(std::string name) : name_(std::move(name)) {}

  std::string type_name() const override {
    return fmt::format("`{}`, which has no type yet", name_);
  }
  bool is_runtime_value() const override { return true; }
  Value missing_attribute(Interpreter& in, const std::string&) override { refuse(in); }
  MaybeValue item(Interpreter& in, const Value&) override { refuse(in); }
  bool set_item(Interpreter& in, const Value&, const Value&) override { refuse(in); }

 private:
  [[noreturn]] void refuse(Interpreter& in) const {
    in.fail(
        fmt::format("`{0}` has no type yet, and tirc sees no argument to take it from: "
                    "write `{0}: T.Tensor(shape, dtype)` first",
                    name_));
  }

  std::string name_;
};

// Makes `name` a parameter of the type that `annotation` evaluated to.
Value declare(Session& session, const std::string& name, const Value& annotation) {
  if (annotation.is_none())
    return annotation;  // As in `Bias: T.Tensor(...) if has_bias else None`.
  Builder& builder = session.builder();
  if (const auto* tensor = annotation.as<TensorType>()) {
    if (tensor->space != ir::Space::Global) session.refuse("a parameter must be in global memory");
    auto buffer = make_buffer(
        {name, tensor->space, tensor->type, tensor->shape, tensor->strides, session.location()});
    buffer->unnamed = nullptr;
    if (tensor->is_tfloat32) builder.tfloat32_storages.insert(buffer->view.storage->id);
    builder.add_parameter({.name = name, .tensor = buffer->view.storage});
    return buffer;
  }
  if (annotation.as_str() && *annotation.as_str() == "handle")
    return declare_pointer(session, name);
  const Scalar* size = annotation.as<Scalar>();
  const bool is_python_type = annotation.type_name() == "type";
  if (!annotation.as_str() && !is_python_type && !(size && session.is_size(size->expr)))
    session.wrong_type(annotation, fmt::format("the type of `{}`", name),
                       "T.Tensor(shape, dtype) or a dtype");
  const ir::Var scalar = size ? ir::Var(size->expr) : ir::Var(name, to_type(session, annotation));
  builder.add_parameter({.name = name, .scalar = scalar});
  return wrap(session, scalar);
}

class FunctionRules final : public BodyRules {
 public:
  FunctionRules(Session& session, const eval::NamedValues& parameters) : BodyRules(session) {
    for (const auto& [name, value] : parameters)
      if (value.as<Undeclared>()) undeclared_.insert(name);
  }

  bool annotated(Frame& frame, const ast::AnnAssign& node) override {
    const auto* name = node.target->as<ast::Name>();
    // The name may have served for something else above this line.
    if (!name || node.value || !undeclared_.erase(name->id))
      return BodyRules::annotated(frame, node);
    if (builder().current_kind() != BlockKind::Function)
      session().refuse("the type of `{}` must be given outside kernels, loops and device `if`s",
                       name->id);
    frame.set(name->id, declare(session(), name->id, frame.evaluate(*node.annotation)));
    return true;
  }

 private:
  std::set<std::string> undeclared_;
};

eval::NamedValues declare_parameters(Session& session, const eval::Function& function,
                                     eval::NamedValues locals, bool is_eager) {
  for (const ast::Parameter& parameter : function.parameters()) {
    const auto is_it = [&](const auto& local) { return local.first == parameter.name; };
    if (std::any_of(locals.begin(), locals.end(), is_it)) continue;
    const Interpreter::At at(session, parameter.location);
    if (parameter.is_variadic())
      session.refuse("a kernel function cannot take `*` or `**` arguments");
    const ast::Expr* annotation = parameter.annotation.get();
    if (annotation)
      if (const auto* text = annotation->as<ast::StringLiteral>();
          text && text->value.find_first_of(".([") != std::string::npos)
        annotation = &session.parse_and_keep(text->value, "<annotation>");
    const bool has_shape =
        annotation && (annotation->as<ast::Call>() || annotation->as<ast::Subscript>());
    const bool is_typed_later =
        is_eager || (function.definition() && is_run_time(*function.definition(), parameter));
    if ((function.definition() && has_typing_line(*function.definition(), parameter)) ||
        (is_typed_later &&
         (!annotation || (!has_shape && last_name(*annotation).ends_with("Tensor"))))) {
      locals.emplace_back(parameter.name, eval::make<Undeclared>(parameter.name));
      continue;
    }
    if (!annotation)
      session.refuse("`{0}` needs a type, as in `{0}: T.Tensor(shape, dtype)`", parameter.name);
    const Value type = function.evaluate_annotation(session, *annotation, locals);
    locals.emplace_back(parameter.name, declare(session, parameter.name, type));
  }
  return locals;
}

// No line of the user's calls a kernel function, so it starts the chain of calls.
Value run_body(Session& session, eval::Function& function, const eval::NamedValues& locals) {
  const Location nowhere;
  const Interpreter::At at(session, nowhere);
  FunctionRules rules(session, locals);
  return function.run(session, locals, &rules);
}

void check_result(Session& session, const Value& result) {
  const Values items = items_of(result);
  for (const Value& item : items)
    if (!item.is_none() && !item.as<Buffer>())
      session.wrong_type(item, "what a kernel function returns", "tensors from T.empty");
  for (const ir::Parameter& parameter : session.builder().function.parameters) {
    const auto is_it = [&](const Value& item) {
      return item.as<Buffer>() && item.as<Buffer>()->view.storage == parameter.tensor;
    };
    if (parameter.role == ir::ParameterRole::Returned &&
        std::none_of(items.begin(), items.end(), is_it))
      throw CompileError(parameter.tensor->location,
                         fmt::format("`{}` comes from T.empty and must be returned; a temporary "
                                     "comes from T.alloc_global",
                                     parameter.tensor->name));
  }
}

// A placeholder such as `T.float32()` that nothing binds would become a size.
void check_sizes(const ir::Function& function) {
  for (const ir::Parameter& parameter : function.parameters)
    if (parameter.role == ir::ParameterRole::Size && parameter.scalar.type() != ir::kInt32 &&
        parameter.scalar.type() != ir::kInt64)
      throw CompileError(
          function.location,
          fmt::format("a dynamic size is int32 or int64, and nothing gives this {} a value",
                      parameter.scalar.type().name()));
}

// Its module is read only if it is called.
class LibraryMethod final : public eval::Object {
 public:
  explicit LibraryMethod(std::string name) : name_(std::move(name)) {}
  std::string type_name() const override { return "function"; }
  bool is_callable() const override { return true; }
  bool binds_self() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    return in.call(in.attribute(in.find_module("_tilelang_nodes")->self(), name_), arguments);
  }

 private:
  std::string name_;
};

Value trace_decorated(Session& session, const Value& function) {
  if (!function.as<eval::Function>()) session.wrong_type(function, "a T.prim_func", "a function");
  return trace_function(session, *function.as<eval::Function>());
}

Value one_or_tuple(const Values& values) {
  return values.size() == 1 ? values[0] : Value::tuple(values);
}

std::vector<std::string> to_names(Session& session, const Value& text) {
  std::vector<std::string> names = split_names(session.to_str(text, "the name"));
  if (names.empty()) session.refuse("a size needs a name");
  return names;
}

Value make_sizes(Session& session, const Bound& args) {
  const ir::Type type = to_type(session, args["dtype"]);
  if (type != ir::kInt32 && type != ir::kInt64)
    session.refuse("a dynamic size is int32 or int64, not {}", type.name());
  Values sizes;
  for (const std::string& name : to_names(session, args["name"]))
    sizes.push_back(wrap(session, session.make_size(name, type)));
  return one_or_tuple(sizes);
}

Value look_up_constants(Session& session, const Bound& args) {
  const ConstLookup& lookup = session.builder("T.const").constants;
  if (!lookup) session.refuse("T.const can be used only in the body of a @tilelang.jit function");
  const std::vector<std::string> names = to_names(session, args["name"]);
  const Values values = lookup(names);
  for (size_t index = 0; index < names.size(); ++index)
    to_index(session, values[index], fmt::format("the T.const `{}`", names[index]));
  return one_or_tuple(values);
}

}  // namespace

std::shared_ptr<PrimFunc> trace_function(Session& session, eval::Function& function,
                                         const eval::NamedValues& compile_time,
                                         const ConstLookup& constants) {
  auto traced = eval::make<PrimFunc>();
  const Interpreter::At at(session, function.location());
  Builder builder(session, kTileLang);
  builder.constants = constants;
  builder.function.location = function.location();
  try {
    const eval::NamedValues locals =
        declare_parameters(session, function, compile_time, static_cast<bool>(constants));

    check_result(session, run_body(session, function, locals));
    builder.sort_parameters(function.parameters());
    builder.finishers.emplace_back(drop_empty_tiles);
    builder.finishers.emplace_back(check_sizes);
    traced->function = builder.finish();
  } catch (const CompileError& error) {
    builder.messages.report(error.diagnostic);
  }
  traced->messages = builder.messages;
  return traced;
}

void add_function_methods(Session& session) {
  eval::Class& type = session.native_type("PrimFunc");
  for (const char* name : {"with_attr", "with_attrs", "script", "get_kernel_source"})
    type.members.set(name, eval::make<LibraryMethod>(name));
}

void define_functions(Vocabulary& words) {
  words.def("T.prim_func(func=None, *, private=False, check_well_formed=False, eager_jit=False)",
            [](Session& session, const Bound& args) -> Value {
              if (session.truth(args["eager_jit"]))
                session.refuse("`eager_jit=True` is not supported; use @tilelang.jit");
              return decorator(session, args[0], trace_decorated);
            });
  words.def("T.const(name, dtype='int32')", look_up_constants);
  words.def("T.dynamic(name, dtype='int32')", make_sizes);
  words.alias("symbolic", "dynamic");
}

}  // namespace tirc::tilelang
