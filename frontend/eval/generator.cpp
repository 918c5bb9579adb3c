#include "frontend/eval/generator.h"

#include "frontend/eval/frame.h"
#include "frontend/eval/function.h"
#include "frontend/eval/interpreter.h"

namespace tirc::eval {
namespace {

thread_local RulesInForce* innermost_rules = nullptr;  // An interpreter serves one thread.

class NativeIterator final : public LazyIterator {
 public:
  explicit NativeIterator(std::function<MaybeValue(Interpreter&)> next) : next_(std::move(next)) {}
  std::string type_name() const override { return "iterator"; }
  MaybeValue next(Interpreter& in) override { return next_(in); }

 private:
  std::function<MaybeValue(Interpreter&)> next_;
};

class Generator final : public LazyIterator {
 public:
  Generator(Interpreter& in, Function& function, std::shared_ptr<Scope> scope)
      : definition_(*function.definition()),
        frame_(frame.emplace(in, function.module(), std::move(scope))) {
    body = &definition_.body;
  }

  const Value& result() const { return frame_.result; }

  std::string type_name() const override { return "generator"; }
  MaybeValue next(Interpreter& in) override { return resume(in, {}, nullptr); }

  MaybeValue attribute(Interpreter&, const std::string& name) override {
    if (name == "send") return bound_method(native("send(self, value, /)", send), self());
    if (name == "throw") return bound_method(native("throw(self, error, /)", throw_into), self());
    return {};
  }

 private:
  enum class State { Fresh, Suspended, Running, Finished };

  static Value send(Interpreter& in, const Bound& args) {
    return args[0].as<Generator>()->resume_or_stop(in, args[1], nullptr);
  }

  static Value throw_into(Interpreter& in, const Bound& args) {
    std::exception_ptr error;
    try {
      in.raise(args[1]);
    } catch (const PythonError&) {
      error = std::current_exception();
    }
    return args[0].as<Generator>()->resume_or_stop(in, {}, error);
  }

  Value resume_or_stop(Interpreter& in, const Value& sent, const std::exception_ptr& thrown) {
    if (const MaybeValue item = resume(in, sent, thrown)) return *item;
    in.raise(in.call(in.builtin("StopIteration"), {{result()}}));
  }

  MaybeValue resume(Interpreter& in, const Value& sent, const std::exception_ptr& thrown) {
    if (state_ == State::Running) in.raise("ValueError", "generator already executing");
    if (thrown && state_ != State::Suspended) std::rethrow_exception(thrown);
    if (state_ == State::Finished) return {};
    const Interpreter::Activation activation(in, definition_.name, frame_.module());
    state_ = State::Running;
    Flow flow = Flow::Next;
    try {
      flow = frame_.resume(definition_.body, sent, thrown);
    } catch (const CompileError&) {
      state_ = State::Finished;
      throw;
    }
    state_ = flow == Flow::Yield ? State::Suspended : State::Finished;
    if (flow == Flow::Yield) return frame_.result;
    if (flow != Flow::Return) frame_.result = {};
    return {};
  }

  const ast::FunctionDef& definition_;
  Frame& frame_;
  State state_ = State::Fresh;
};

}  // namespace

Value make_generator(Interpreter& in, Function& function, std::shared_ptr<Scope> scope) {
  in.track(*scope);
  return make<Generator>(in, function, std::move(scope));
}

std::shared_ptr<LazyIterator> make_lazy_iterator(Values sources,
                                                 std::function<MaybeValue(Interpreter&)> next) {
  auto iterator = make<NativeIterator>(std::move(next));
  iterator->sources = std::move(sources);
  return iterator;
}

Value generator_result(const Value& iterator) {
  const Generator* generator = iterator.as<Generator>();
  return generator ? generator->result() : Value();
}

RulesInForce::RulesInForce(const Rules* rules)
    : rules_(rules ? std::make_shared<const Rules*>(rules) : nullptr),
      outer_(std::exchange(innermost_rules, this)) {}

RulesInForce::~RulesInForce() { innermost_rules = outer_; }

bool RulesInForce::is_any() {
  const RulesInForce* each = innermost_rules;
  while (each && !each->rules_) each = each->outer_;
  return each != nullptr;
}

std::weak_ptr<const void> RulesInForce::watch(const Rules* rules) {
  for (const RulesInForce* each = innermost_rules; rules && each; each = each->outer_)
    if (each->rules_ && *each->rules_ == rules) return each->rules_;
  return {};
}

}  // namespace tirc::eval
