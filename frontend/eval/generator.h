// The iterators that functions with `yield` return.
#pragma once

#include <functional>
#include <optional>

#include "frontend/eval/frame.h"
#include "frontend/eval/value.h"

namespace tirc::eval {

class Function;
class Rules;
class Scope;

// An iterator that runs code, or advances others, when it is advanced. See possible_changes.h.
class LazyIterator : public Object {
 public:
  bool is_iterator() const override { return true; }

  std::optional<Frame> frame;
  const ast::Body* body = nullptr;  // A generator's, or else:
  const ast::Expr* expr = nullptr;  // A generator expression.
  Values sources;
};

std::shared_ptr<LazyIterator> make_lazy_iterator(Values sources,
                                                 std::function<MaybeValue(Interpreter&)> next);

// `scope` holds the call's arguments.
Value make_generator(Interpreter& in, Function& function, std::shared_ptr<Scope> scope);

// What a finished generator returned; None for another iterator.
Value generator_result(const Value& iterator);

// Lives while a body runs under `rules`, so that its generator expressions can tell when it ends.
class RulesInForce {
 public:
  explicit RulesInForce(const Rules* rules);
  RulesInForce(const RulesInForce&) = delete;
  ~RulesInForce();

  // Expires when the innermost body that runs under `rules` ends.
  static std::weak_ptr<const void> watch(const Rules* rules);
  // Whether any body is being traced.
  static bool is_any();

 private:
  std::shared_ptr<const Rules*> rules_;
  RulesInForce* outer_;
};

}  // namespace tirc::eval
