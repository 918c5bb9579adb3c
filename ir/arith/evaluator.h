#pragma once

#include <span>

#include "ir/expr.h"

namespace tirc::ir {

// An integer or boolean expression, prepared for evaluation at very many points.
class Evaluator {
 public:
  // Null unless `expr` is integer arithmetic on constants and `vars`.
  static std::optional<Evaluator> prepare(const Expr& expr, const std::vector<Var>& vars);

  // `values` are those of `vars`. Division by zero gives zero.
  int64_t operator()(std::span<const int64_t> values) const;

 private:
  struct Step {
    Op op;
    Type type;    // Of the result for a unary operation, else of the last operand.
    int a, b, c;  // The cells of the operands.
    int result;
  };
  class Compiler;

  std::vector<Step> steps_;
  mutable std::vector<int64_t> cells_;  // The variables first, then constants and results.
  int result_ = 0;
};

}  // namespace tirc::ir
