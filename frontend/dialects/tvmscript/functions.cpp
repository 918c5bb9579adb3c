#include "frontend/dialects/tvmscript/functions.h"

#include <algorithm>

#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "frontend/dialects/tvmscript/rules.h"
#include "frontend/dialects/tvmscript/signature.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::tvmscript {
namespace {

using ir::Stmt;

// An entry gives a status and no value. In a kernel, `return` ends the thread.
class EntryRules final : public ScriptRules {
 public:
  using ScriptRules::ScriptRules;

  MaybeFlow run_return(Frame&, const Value& value) override {
    if (!value.is_none() && !(is_number(value) && ir::is_int(to_expr(session(), value), 0)))
      session().refuse("an entry cannot return a value: store it to a buffer");
    if (!in_inner_scope()) return std::nullopt;
    if (!script().in_kernel())
      session().refuse("on the host, `return` must be the function's last statement");
    builder().perform(ir::Op::ThreadReturn);
    return eval::Flow::Next;
  }
};

void declare_parameters(Session& session, eval::Function& function, Signature& signature,
                        Values& handles) {
  for (const ast::Parameter& parameter : function.parameters()) {
    const MaybeValue known = signature.find(parameter.name);
    if (known && !as_run_time(*known)) continue;
    const Interpreter::At at(session, parameter.location);
    const Value type = signature.type_of(parameter);
    if (!type.as<BufferType>() && !type.as<HandleType>()) {
      const ir::Var scalar = signature.scalar(parameter, type);
      Script::of(session).add_parameter({.name = parameter.name, .scalar = scalar});
      signature.set(parameter.name, wrap(session, scalar));
      continue;
    }
    auto handle = eval::make<Handle>();
    handle->name = parameter.name;
    handle->location = session.location();
    if (const auto* pointer = type.as<HandleType>()) handle->dtype = pointer->dtype;
    handles.emplace_back(handle);
    const Value value = type.as<BufferType>()
                            ? Value(declare_parameter(session, *handle, *type.as<BufferType>()))
                            : handle;
    adopt_name(value, parameter.name);
    signature.set(parameter.name, value);
  }
}

// In the signature's order, however they were matched. A handle that never was is a tensor of
// nothing.
void complete_parameters(Session& session, const eval::Function& function, const Values& handles) {
  const Descriptor nothing = {.shape = 0, .dtype = "uint8"};
  for (const Value& handle : handles)
    if (!handle.as<Handle>()->data) declare_parameter(session, *handle.as<Handle>(), nothing);
  Script::of(session).sort_parameters(function.parameters());
}

// A declared integer that nothing binds is a size that the caller supplies.
void refuse_unbound_variables(Session& session, const ir::Function& function) {
  for (const ir::Parameter& parameter : function.parameters) {
    if (parameter.role != ir::ParameterRole::Size) continue;
    const ir::Type type = parameter.scalar.type();
    if (type != ir::kInt32 && type != ir::kInt64)
      session.refuse("nothing gives `{}` a value, and a dynamic size is int32 or int64, not {}",
                     parameter.name, type.name());
  }
}

Stmt with_final_allocations(const Script& script, const Stmt& body) {
  return ir::rewrite(body, [&](const Stmt& stmt) {
    if (!stmt.as<ir::Allocate>()) return stmt;
    ir::Allocate allocation = *stmt.as<ir::Allocate>();
    const uint64_t id = allocation.storage->id;
    allocation.compactable &= !script.pinned.contains(id);
    if (allocation.compactable && script.stride_alignments.contains(id))
      allocation.stride_alignments = script.stride_alignments.at(id);
    return stmt.with(allocation);
  });
}

Value trace_entry(Session& session, eval::Function& function, Generation generation,
                  const eval::NamedValues& constants) {
  auto traced = eval::make<PrimFunc>();
  const Interpreter::At at(session, function.location());
  Script script(session);
  script.function.location = function.location();
  script.callers = {&function};
  try {
    Signature signature(session, function, constants);
    Values handles;
    declare_parameters(session, function, signature, handles);
    {
      const Location nowhere;  // No line of the user's makes this call.
      const Interpreter::At call(session, nowhere);
      EntryRules rules(session, generation, function);
      signature.run(rules);
    }
    complete_parameters(session, function, handles);
    traced->function = script.finish();
    refuse_unbound_variables(session, *traced->function);
    traced->function->body = with_final_allocations(script, traced->function->body);
  } catch (const CompileError& error) {
    script.messages.report(error.diagnostic);
  }
  traced->messages = script.messages;
  return traced;
}

bool is_constexpr(const ast::Parameter& parameter) {
  const auto* annotation =
      parameter.annotation ? parameter.annotation->as<ast::Attribute>() : nullptr;
  return annotation && annotation->name == "constexpr";
}

class ScriptFunction final : public eval::Object {
 public:
  ScriptFunction(Value function, Generation generation, Bindings& bindings)
      : function_(std::move(function)), generation_(generation), bindings_(bindings) {}

  bool is_private = false;

  // Its closure is read as it is now.
  Value trace(Session& session) {
    if (traced_.is_none()) traced_ = trace_entry(session, function(), generation_, all_constants());
    return traced_;
  }

  std::string type_name() const override { return "PrimFunc"; }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    return inline_call(Session::of(in), function(), generation_, constants_, arguments);
  }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (name == "__prim_func__") return trace(Session::of(in));
    if (name == "is_private") return is_private;
    if (name == "__name__") return function().name();
    if (name != "specialize") return harmless_method(name, self());
    return eval::native("specialize(**constants)",
                        [generic = self()](Interpreter& inside, const Bound& args) {
                          return generic.as<ScriptFunction>()->specialize(
                              Session::of(inside), args.arguments().keywords);
                        });
  }

 private:
  eval::Function& function() const { return *function_.as<eval::Function>(); }

  Value specialize(Session& session, const eval::NamedValues& constants) const {
    auto special = eval::make<ScriptFunction>(function_, generation_, bindings_);
    special->constants_ = constants_;
    for (const auto& constant : constants) {
      const auto& parameters = function().parameters();
      if (std::none_of(parameters.begin(), parameters.end(), [&](const ast::Parameter& each) {
            return each.name == constant.first && (is_constexpr(each) || constant.second.is_none());
          }))
        session.refuse("`{}` has no T.constexpr parameter `{}`", function().name(), constant.first);
      special->constants_.push_back(constant);
    }
    return special;
  }

  // From specialize(), then the command line, then the defaults.
  eval::NamedValues all_constants() const {
    eval::NamedValues constants = constants_;
    std::vector<std::string> unbound;
    for (size_t index = 0; index < function().parameters().size(); ++index) {
      const std::string& name = function().parameters()[index].name;
      const auto is_it = [&](const auto& constant) { return constant.first == name; };
      if (!is_constexpr(function().parameters()[index]) ||
          std::any_of(constants.begin(), constants.end(), is_it))
        continue;
      const MaybeValue bound = bindings_.find(name);
      if (const MaybeValue& value = bound ? bound : function().defaults[index])
        constants.emplace_back(name, *value);
      else
        unbound.push_back(name);
    }
    if (!unbound.empty()) bindings_.refuse_unbound(unbound, function().location());
    return constants;
  }

  Value function_;
  Generation generation_;
  Bindings& bindings_;
  eval::NamedValues constants_;
  Value traced_;
};

bool holds_method(const ast::Body& body, const ast::FunctionDef* function, bool in_class) {
  return std::any_of(body.begin(), body.end(), [&](const ast::StmtPtr& stmt) {
    if (const auto* node = stmt->as<ast::ClassDef>())
      return holds_method(node->body, function, true);
    if (const auto* node = stmt->as<ast::If>())
      return holds_method(node->body, function, in_class) ||
             holds_method(node->else_body, function, in_class);
    const auto* node = stmt->as<ast::FunctionDef>();
    return node && (node == function ? in_class : holds_method(node->body, function, false));
  });
}

// A function is traced where it is defined, unless it waits for constants or for its module's name.
bool can_trace_now(const eval::Function& function) {
  const auto& parameters = function.parameters();
  return std::none_of(parameters.begin(), parameters.end(), is_constexpr) &&
         !holds_method(function.module().tree()->body, function.definition(), false);
}

Value note_attributes(Session& session, const Bound& args) {
  const auto* attributes = args["attrs"].as<eval::Dict>();
  if (!attributes) session.wrong_type(args["attrs"], "a function's attributes", "a dict");
  Script& script = Script::of(session, "T.func_attr");
  check_hints(session, args["attrs"]);
  for (const char* key : {"tir.noalias", "tirx.noalias"})
    if (const MaybeValue apart = attributes->find(session, key); apart && !session.truth(*apart))
      script.allow_overlaps();
  return {};
}

}  // namespace

MaybeValue harmless_method(const std::string& name, const Value& self) {
  if (name == "show" || name == "script")
    return eval::native(name + "(*args, **kwargs)",
                        [self](Interpreter&, const Bound&) { return self; });
  if (name != "with_attr" && name != "with_attrs") return std::nullopt;
  return eval::native(name + "(key, value=None)", [self](Interpreter& in, const Bound& args) {
    const auto check = [&](const Value& key, const Value& value) {
      check_hint(Session::of(in), in.to_str(key, "an attribute's name"), value);
      if (key.as_str()->ends_with(".noalias") && !in.truth(value))
        in.fail("tirc reads noalias only from T.func_attr");
    };
    if (const auto* table = args[0].as<eval::Dict>())
      for (const auto& [key, value] : table->entries()) check(key, value);
    else
      check(args[0], args[1]);
    return self;
  });
}

void define_functions(Generation generation, Bindings& bindings, Vocabulary& words) {
  words.def(
      "T.prim_func(func=None, *, private=False, check_well_formed=True, s_tir=False, "
      "is_stir=False, persistent=False)",
      [generation, &bindings](Session& session, const Bound& args) {
        const bool is_private = session.truth(args["private"]);
        return decorator(session, args[0],
                         [=, &bindings](Session& inside, const Value& value) -> Value {
                           const auto* function = value.as<eval::Function>();
                           if (!function || !function->definition())
                             inside.wrong_type(value, "a T.prim_func", "a function");
                           auto script = eval::make<ScriptFunction>(value, generation, bindings);
                           script->is_private = is_private;
                           if (can_trace_now(*function)) script->trace(inside);
                           return script;
                         });
      });
  words.alias("function", "prim_func");
  words.alias("jit", "prim_func");
  words.def("T.func_attr(attrs)", note_attributes);
}

}  // namespace tirc::tvmscript
