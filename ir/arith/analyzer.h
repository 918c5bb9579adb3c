// Integer reasoning: bounds, alignment and simplification under known facts.
//
// Signed 32- and 64-bit index arithmetic that the author wrote is taken not to overflow; nothing
// here adds an overflow that changes a result. Narrower and unsigned types wrap.
#pragma once

#include <memory>

#include "ir/expr.h"

namespace tirc::ir {

// Both ends are included.
struct Interval {
  int64_t min;
  int64_t max;
};

// The value is `remainder` plus a multiple of `modulus`; a modulus of 0 means a constant.
struct Congruence {
  int64_t modulus;
  int64_t remainder;
};

class Analyzer {
 public:
  Analyzer();
  ~Analyzer();

  // Forgets, when it ends, the facts that were added while it lived.
  class Scope {
   public:
    explicit Scope(Analyzer& analyzer);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Analyzer& analyzer_;
    size_t mark_;
  };

  // 0 <= var < extent.
  void bind_range(const Var& var, const Expr& extent);
  // `var` has the bounds and alignment of `value`. Only a constant or a variable replaces it.
  void bind_value(const Var& var, const Expr& value);
  // Learns what it can from comparisons, `x % c == r` and conjunctions; never from a load.
  void assume(const Expr& condition);

  Interval bounds(const Expr& expr);
  Congruence congruence(const Expr& expr);
  bool is_multiple(const Expr& expr, int64_t factor);
  bool can_prove(const Expr& condition);

  // An equal expression of any type, its integer parts in one canonical form: a sum of terms in a
  // fixed order, the constant last. Effects are neither dropped nor repeated.
  Expr simplify(const Expr& expr);
  Exprs simplify(const Exprs& exprs);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tirc::ir
