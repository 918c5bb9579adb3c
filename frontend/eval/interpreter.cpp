// The interpreter's state: modules, locations, errors and limits.
#include "frontend/eval/interpreter.h"

#include "frontend/eval/builtins.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/importer.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/name_uses.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/top_level.h"
#include "frontend/eval/unordered.h"
#include "frontend/syntax/parser.h"

namespace tirc::eval {
namespace {

uintptr_t stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

}  // namespace

Interpreter::Interpreter(Options options)
    : options_(std::move(options)),
      steps_left_(options_.limits.steps),
      stack_base_(stack_position()),
      journal_(std::make_unique<Journal>()),
      run_order_(std::make_unique<RunOrder>()),
      importer_(std::make_unique<Importer>(*this)),
      ellipsis_(make<Singleton>("Ellipsis", "ellipsis")),
      not_implemented_(make<Singleton>("NotImplemented", "NotImplementedType")) {
  add_native_module("_native", [](Interpreter& in, Module& module) {
    add_builtin_functions(in, module);
    add_builtin_types(in, module);
  });
  add_native_module("_math", add_math_functions);
  for (const EmbeddedModule& module : library_modules()) add_python_module(module);
  add_module_alias("typing_extensions", "typing");
  find_module("_native");  // It gives the builtin types their constructors and methods.
}

Interpreter::~Interpreter() {
  for (const std::weak_ptr<Object>& each : tracked_)
    if (const std::shared_ptr<Object> object = each.lock()) object->drop_references();
}

void Interpreter::add_native_module(std::string name,
                                    std::function<void(Interpreter&, Module&)> fill) {
  importer_->provide(std::move(name), {.fill = std::move(fill)});
}

void Interpreter::add_python_module(const EmbeddedModule& module) {
  importer_->provide(std::string(module.name), {.python = module});
}

void Interpreter::add_module_alias(std::string name, std::string target) {
  importer_->provide(std::move(name), {.alias = std::move(target)});
}

Module* Interpreter::find_module(const std::string& name) { return importer_->find(name); }

Module& Interpreter::load(const std::shared_ptr<const SourceFile>& file) {
  return importer_->load_main(file);
}

const std::vector<std::string>& Interpreter::files_read() const { return importer_->files_read(); }

const ast::Expr& Interpreter::parse_and_keep(const std::string& text, const std::string& origin) {
  kept_expressions_.push_back(syntax::parse_expression(syntax::make_source(origin, text)));
  return *kept_expressions_.back();
}

Value Interpreter::evaluate_text(Module& module, const std::string& text, const std::string& origin,
                                 const NamedValues& extra) {
  const ast::Expr& expr = parse_and_keep(text, origin);
  auto scope = make<Scope>(Scope::Kind::Function, nullptr);
  for (const auto& [name, value] : extra) scope->variables.set(name, value);
  const Activation activation(*this, "", module);
  return Frame(*this, module, std::move(scope)).evaluate(expr);
}

const NameUses& Interpreter::name_uses(const ast::Body& body) {
  std::unique_ptr<NameUses>& uses = name_uses_[&body];
  if (!uses) uses = std::make_unique<NameUses>(find_name_uses(body));
  return *uses;
}

void Interpreter::track(Object& object) {
  if (std::exchange(object.is_tracked, true)) return;
  if (tracked_.size() >= next_sweep_) {
    std::erase_if(tracked_, [](const std::weak_ptr<Object>& each) { return each.expired(); });
    next_sweep_ = 2 * tracked_.size() + 256;
  }
  tracked_.push_back(object.weak_from_this());
}

Interpreter::Activation::Activation(Interpreter& in, std::string_view callee, const Module& module)
    : in_(in),
      outer_(in.activation_),
      call_place_(in.place_),
      callee_(callee),
      is_users_(module.is_users),
      depth_((outer_ ? outer_->depth_ : 0) + !callee.empty()) {
  if (depth_ > in.options_.limits.call_depth)
    in.fail(fmt::format("calls nest more than {} deep; is this an endless recursion?",
                        in.options_.limits.call_depth));
  in.activation_ = this;
}

Interpreter::Activation::~Activation() { in_.activation_ = outer_; }

std::shared_ptr<const CallSite> Interpreter::chain_of(const Activation* activation) {
  if (!activation || activation->callee_.empty()) return nullptr;
  if (!activation->chain_) {
    Location call = users_place(activation->call_place_, activation->outer_);
    activation->chain_ =
        call.file ? std::make_shared<CallSite>(CallSite{call, std::string(activation->callee_)})
                  : nullptr;
  }
  return *activation->chain_;
}

Location Interpreter::users_place(const Location* place, const Activation* activation) {
  for (; activation && !activation->is_users_; activation = activation->outer_)
    place = activation->call_place_;
  if (!place) return {};
  Location location = *place;
  if (!location.caller) location.caller = chain_of(activation);
  return location;
}

Location Interpreter::location() const { return users_place(place_, activation_); }
Location Interpreter::locate(const Location& place) const {
  return users_place(&place, activation_);
}

void Interpreter::fail(std::string message, std::vector<Note> notes) const {
  throw CompileError(location(), std::move(message), std::move(notes));
}

void Interpreter::refuse_doubted(const Object& object) const {
  const Diagnostic& doubt = *object.doubt;
  throw CompileError(doubt.location.file ? doubt.location : location(), doubt.message, doubt.notes);
}

void Interpreter::postpone_if_possible() const {
  if (run_order_->can_postpone) throw Postponed();
}

void Interpreter::raise(const std::string& type, const std::string& message) {
  raise(call(builtin(type), {{message}}));
}

void Interpreter::raise(const Value& exception) {
  const Value raised = exception.as<Class>() ? call(exception) : exception;
  if (!is_instance(raised, builtin("BaseException")))
    wrong_type(raised, "what is raised", "an exception");
  // It may unwind every call, and the C++ runtime is slow at that.
  constexpr int kStepsPerCall = 100;
  spend(int64_t{kStepsPerCall} * (activation_ ? activation_->depth_ : 0));
  const std::string text = str(raised);
  throw PythonError(location(), raised.type_name() + (text.empty() ? "" : ": " + text), raised);
}

bool Interpreter::is_error(const PythonError& error, const std::string& type) {
  return is_instance(error.exception, builtin(type));
}

void Interpreter::wrong_type(const Value& value, std::string_view what, std::string_view wanted) {
  Opaque::check_known(*this, value);
  if (is_unordered(value)) refuse_unknown_order(*this);
  if (value.object() && value.object()->is_runtime_value())
    raise("TypeError", fmt::format("{} must be {} known at compile time, but {} is known only "
                                   "when the kernel runs",
                                   what, wanted, repr(value)));
  raise("TypeError", fmt::format("{} must be {}, not '{}'", what, wanted, value.type_name()));
}

Class& Interpreter::native_type(const std::string& name) {
  std::shared_ptr<Class>& type = native_types_[name];
  if (!type) {
    Class* base = name == "object" ? nullptr : &native_type(name == "bool" ? "int" : "object");
    type = make<Class>(name, base, true);
    track(*type);
  }
  return *type;
}

MaybeValue Interpreter::find_builtin(const std::string& name) {
  if (const auto known = builtins_.find(name); known != builtins_.end()) return known->second;
  MaybeValue found = find_module("_native")->find(*this, name);
  if (!found) found = find_module("builtins")->find(*this, name);
  if (found) builtins_.emplace(name, *found);
  return found;
}

Value Interpreter::builtin(const std::string& name) {
  const MaybeValue found = find_builtin(name);
  TIRC_CHECK(found, "there is no builtin '{}'", name);
  return *found;
}

void Interpreter::fail_out_of_steps() const {
  postpone_if_possible();
  fail(fmt::format("compile-time evaluation takes more than {} steps; is this an endless loop?",
                   options_.limits.steps));
}

void Interpreter::check_size(int64_t items) const {
  if (items > options_.limits.items)
    fail(fmt::format("this compile-time value would have more than {} items",
                     options_.limits.items));
}

void Interpreter::check_stack() const {
  if (stack_position() + options_.limits.stack_bytes < stack_base_)
    fail("compile-time evaluation nests too deeply");
}

}  // namespace tirc::eval
