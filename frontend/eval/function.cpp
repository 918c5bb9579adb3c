#include "frontend/eval/function.h"

#include <algorithm>
#include <utility>

#include "frontend/eval/at_exit.h"
#include "frontend/eval/builtins.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/generator.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/journal.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/eval/possible_changes.h"

namespace tirc::eval {
namespace {

using ast::ParameterKind;
using Parameters = std::vector<ast::Parameter>;

bool takes_keyword(const ast::Parameter& parameter) {
  return parameter.kind == ParameterKind::Ordinary || parameter.kind == ParameterKind::KeywordOnly;
}

// Matches the arguments of one call with a function's parameters.
class Binder {
 public:
  Binder(Interpreter& in, std::string_view name, const Parameters& parameters)
      : in_(in), name_(name), parameters_(parameters), slots_(parameters.size()) {}

  Values bind(const Arguments& arguments, const std::vector<MaybeValue>& defaults) {
    take_positional(arguments.positional);
    take_keywords(arguments.keywords);
    Values values;
    values.reserve(slots_.size());
    std::string missing;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (slots_[i] || defaults[i])
        values.push_back(slots_[i] ? slots_[i].value() : defaults[i].value());
      else
        missing += fmt::format("{}'{}'", missing.empty() ? "" : ", ", parameters_[i].name);
    }
    if (!missing.empty()) refuse("is missing a value for " + missing);
    return values;
  }

 private:
  void take_positional(const Values& given) {
    size_t used = 0;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (parameters_[i].takes_position() && used < given.size()) slots_[i] = given[used++];
      if (parameters_[i].kind != ParameterKind::VarPositional) continue;
      slots_[i] = Value::tuple(Values(given.begin() + used, given.end()));
      used = given.size();
    }
    if (used < given.size())
      refuse(fmt::format("takes at most {} positional argument{}, but got {}", used,
                         used == 1 ? "" : "s", given.size()));
  }

  void take_keywords(const NamedValues& given) {
    std::shared_ptr<Dict> others;
    if (!slots_.empty() && parameters_.back().kind == ParameterKind::VarKeyword)
      slots_.back() = others = make<Dict>();
    for (const auto& [name, value] : given) {
      size_t i = 0;
      while (i < slots_.size() && !(parameters_[i].name == name && takes_keyword(parameters_[i])))
        ++i;
      const bool is_declared = i < slots_.size();
      if (!is_declared && !others)
        refuse(fmt::format("got an unexpected keyword argument '{}'", name));
      if (is_declared ? slots_[i].has_value() : others->find(in_, name).has_value())
        refuse(fmt::format("got multiple values for argument '{}'", name));
      if (is_declared)
        slots_[i] = value;
      else
        others->set(in_, name, value);
    }
  }

  [[noreturn]] void refuse(const std::string& problem) {
    in_.raise("TypeError", fmt::format("{}() {}", name_, problem));
  }

  Interpreter& in_;
  std::string_view name_;
  const Parameters& parameters_;
  std::vector<MaybeValue> slots_;
};

class NativeFunction final : public Object {
 public:
  NativeFunction(std::string signature, NativeBody body)
      : signature_(std::move(signature)), body_(std::move(body)) {}

  std::string type_name() const override { return "builtin_function_or_method"; }
  bool is_callable() const override { return true; }

  MaybeValue attribute(Interpreter&, const std::string& attribute_name) override {
    if (attribute_name != "__name__") return {};
    return std::string(name().substr(name().rfind('.') + 1));
  }

  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    if (!parameters_) parse(in);
    Values values =
        Binder(in, name(), *parameters_).bind(arguments, lambda_.as<Function>()->defaults);
    return body_(in, Bound(*parameters_, std::move(values), arguments));
  }

  // So that a builtin type's native methods get their receiver, they call it `self`.
  bool binds_self() const override {
    return std::string_view(signature_).substr(name().size()).starts_with("(self");
  }

  std::string repr(Interpreter&) override { return fmt::format("<built-in function {}>", name()); }

  const Value& as_lambda(Interpreter& in) {
    if (!parameters_) parse(in);
    return lambda_;
  }

 private:
  std::string_view name() const {
    return std::string_view(signature_).substr(0, signature_.find('('));
  }

  void parse(Interpreter& in) {
    const size_t start = name().size() + 1;
    const std::string list = signature_.substr(start, signature_.rfind(')') - start);
    const ast::Expr& lambda = in.parse_and_keep(fmt::format("(lambda {}: 0)", list), signature_);
    lambda_ = Frame(in, *in.find_module("_native"), nullptr).evaluate(lambda);
    parameters_ = &lambda.as<ast::Lambda>()->parameters;
  }

  std::string signature_;
  NativeBody body_;
  const Parameters* parameters_ = nullptr;
  Value lambda_;
};

}  // namespace

Function::Function(const ast::Stmt& definition, Module& module, std::shared_ptr<Scope> closure)
    : location_(definition.location),
      definition_(definition.as<ast::FunctionDef>()),
      module_(module),
      closure_(std::move(closure)) {
  name_ = definition_->name;
}

Function::Function(const ast::Expr& lambda, Module& module, std::shared_ptr<Scope> closure)
    : name_("<lambda>"),
      location_(lambda.location),
      lambda_(lambda.as<ast::Lambda>()),
      module_(module),
      closure_(std::move(closure)) {}

const Parameters& Function::parameters() const {
  return definition_ ? definition_->parameters : lambda_->parameters;
}

Value Function::evaluate_annotation(Interpreter& in, const ast::Expr& annotation,
                                    const NamedValues& extra) const {
  auto scope = make<Scope>(Scope::Kind::Comprehension, closure_);
  for (const auto& [name, value] : extra) scope->variables.set(name, value);
  return Frame(in, module_, std::move(scope)).evaluate(annotation);
}

Values Function::bind(Interpreter& in, const Arguments& arguments) const {
  return Binder(in, name_, parameters()).bind(arguments, defaults);
}

Value Function::run(Interpreter& in, const NamedValues& locals, Rules* rules) {
  if (definition_ && definition_->is_async) in.fail("'async' functions are not supported");
  auto scope = make<Scope>(Scope::Kind::Function, closure_,
                           definition_ ? &in.name_uses(definition_->body) : nullptr);
  for (const auto& [name, value] : locals) scope->variables.set(name, value);
  if (definition_ && definition_->is_generator) {
    if (rules) in.fail(fmt::format("'{}' cannot be traced: it contains 'yield'", name_));
    return make_generator(in, *this, std::move(scope));
  }
  const Value keep_alive = self();
  const Interpreter::Activation activation(in, name_, module_);
  const Interpreter::At at(in, location_);
  const RulesInForce in_force(rules);
  Frame frame(in, module_, std::move(scope), rules);
  if (lambda_) return frame.evaluate(*lambda_->body);
  return frame.execute(definition_->body) == Flow::Return ? frame.result : Value();
}

MaybeValue Function::attribute(Interpreter&, const std::string& name) {
  if (const Value* found = attributes.find(name)) return *found;
  if (name == "__name__" || name == "__qualname__") return name_;
  if (name == "__module__") return module_.name();
  if (name == "__doc__") {
    const auto* first = definition_ ? definition_->body.front()->as<ast::ExprStmt>() : nullptr;
    const auto* text = first ? first->value->as<ast::StringLiteral>() : nullptr;
    return text ? Value(text->value) : Value();
  }
  if (name == "__annotations__") return make<Opaque>(name_ + ".__annotations__", Location());
  if (name == kLambdaSyntax && lambda_) return make<LambdaSyntax>(*lambda_);
  return {};
}

bool Function::set_attribute(Interpreter& in, const std::string& name, const Value& value) {
  in.track(*this);
  in.journal().will_change(*this, name);
  attributes.set(name, value);
  return true;
}

void Function::memoize(Interpreter& in) {
  results_ = make<Dict>();
  set_attribute(in, "cache_clear",
                native("cache_clear()", [function = self()](Interpreter&, const Bound&) {
                  function.as<Function>()->results_ = make<Dict>();
                  return Value();
                }));
}

MaybeValue Function::call(Interpreter& in, const Arguments& arguments) {
  const std::shared_ptr<Dict> results = results_;
  if (!results) return call_afresh(in, arguments);
  Values parts{Value::tuple(arguments.positional)};
  for (const auto& [name, value] : arguments.keywords) parts.push_back(Value::tuple({name, value}));
  const Values options = *attributes.find(kCacheParameters)->as_sequence();
  const std::optional<int64_t> room = options[0].as_int();
  // 1, 1.0 and True are equal. CPython tells a lone int from the others even in an untyped cache.
  const bool is_lone = arguments.positional.size() == 1 && arguments.keywords.empty();
  const auto add_type = [&](const Value& value) {
    const bool counts =
        in.truth(options[1]) || value.object() || (is_lone && value.type_name() == "int");
    parts.emplace_back(counts ? value.type_name() : "");
  };
  std::ranges::for_each(arguments.positional, add_type);
  for (const auto& keyword : arguments.keywords) add_type(keyword.second);
  const Value key = Value::tuple(std::move(parts));
  const auto by_identity = [&](auto use_cache) {
    const AtExit restore(
        [&, was = std::exchange(in.compares_identity, true)] { in.compares_identity = was; });
    return use_cache();
  };
  const MaybeValue known = by_identity([&] { return results->find(in, key); });
  Value result = known ? *known : call_afresh(in, arguments);
  if (known && !room) return result;
  // With run-time arguments, the result may hold on just one of the paths through the function.
  if (in.is_on_a_path() && holds_runtime_value(key)) return result;
  results->birth = kNeverWatched;
  by_identity([&] {
    results->erase(in, key);  // The last used comes last.
    results->set(in, key, result);
    if (!room || std::cmp_less_equal(results->size(), *room)) return;
    const auto entries = results->entries();
    results->assign(in, {entries.begin() + 1, entries.end()});
  });
  return result;
}

Value Function::call_afresh(Interpreter& in, const Arguments& arguments) {
  Values values = bind(in, arguments);
  NamedValues locals;
  locals.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    locals.emplace_back(parameters()[i].name, std::move(values[i]));
  return run(in, locals, nullptr);
}

std::string Function::repr(Interpreter&) { return fmt::format("<function {}>", name_); }

void Function::drop_references() {
  attributes.clear();
  results_.reset();
}

size_t Bound::position(std::string_view name) const {
  for (size_t i = 0; i < parameters_.size(); ++i)
    if (parameters_[i].name == name) return i;
  TIRC_BUG("a native function has no parameter '{}'", name);
}

bool Bound::given(std::string_view name) const {
  const size_t i = position(name);
  if (parameters_[i].takes_position() && i < arguments_.positional.size()) return true;
  return std::any_of(arguments_.keywords.begin(), arguments_.keywords.end(),
                     [&](const auto& keyword) { return keyword.first == name; });
}

const Values& Bound::rest() const {
  for (size_t i = 0; i < parameters_.size(); ++i)
    if (parameters_[i].kind == ParameterKind::VarPositional) return *values_[i].as_sequence();
  TIRC_BUG("a native function has no *args");
}

Value native(std::string signature, NativeBody body) {
  return make<NativeFunction>(std::move(signature), std::move(body));
}

MaybeValue native_signature(Interpreter& in, const Value& callable) {
  auto* function = callable.as<NativeFunction>();
  return function ? MaybeValue(function->as_lambda(in)) : std::nullopt;
}

MaybeValue Method::attribute(Interpreter& in, const std::string& name) {
  if (name == "__self__") return receiver;
  if (name == "__func__") return function;
  return in.find_attribute(function, name);
}

MaybeValue Method::call(Interpreter& in, const Arguments& arguments) {
  Arguments all = arguments;
  all.positional.insert(all.positional.begin(), receiver);
  return in.call(function, all);
}

}  // namespace tirc::eval
