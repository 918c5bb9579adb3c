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
    Type type;
    int a, b, c;  // Indices of operands among the variables, constants and earlier results.
  };

  std::vector<Step> steps_;
  mutable std::vector<int64_t> cells_;
  int result_ = 0;
};

}  // namespace tirc::ir
