// Integer reasoning: bounds, alignment and simplification under known facts.
//
// Signed 32- and 64-bit arithmetic on sizes, and on the indices that run up to them, is taken not
// to overflow or to come close. All else wraps: narrower and unsigned types, loaded data, shifts,
// and sums whose constants are so large that they overflow for small sizes.
#pragma once

#include <memory>

#include "ir/expr.h"

namespace tirc::ir {

// Both ends are included. Those of a uint64 stop at the largest int64, which then means no bound.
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
  // `var` may hold anything, as a load may: arithmetic on it wraps. One never bound is an index.
  void bind_data(const Var& var);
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
  // Just the offset and the version, so that a whole view stays whole.
  View simplify(const View& view);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tirc::ir
