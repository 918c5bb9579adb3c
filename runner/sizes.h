// Works out dynamic sizes from the shapes of arrays.
#pragma once

#include <optional>
#include <vector>

#include "ir/expr.h"

namespace tirc::runner {

struct Equation {
  ir::Expr expr;
  int64_t value;
};

// What is known of an entry's integer parameters.
class Sizes {
 public:
  void set(const ir::Var& var, int64_t value);
  // Null while `expr` depends on something unknown.
  std::optional<int64_t> evaluate(const ir::Expr& expr) const;
  // The first variable of `expr` that has no value.
  std::optional<ir::Var> first_unknown(const ir::Expr& expr) const;

  // Sets each variable that the equations fix, using those that are linear in the unknowns. Where
  // they disagree the earlier ones win, so the caller checks them all afterwards.
  void solve(const std::vector<Equation>& equations);

 private:
  std::vector<ir::Var> unknowns(const ir::Exprs& exprs) const;
  std::optional<std::vector<int64_t>> linear_row(const Equation& equation,
                                                 const std::vector<ir::Var>& unknowns) const;
  bool solve_once(const std::vector<Equation>& equations);

  std::vector<ir::Var> vars_;
  std::vector<int64_t> values_;
};

}  // namespace tirc::runner
