// What follows if two accesses, to tensors that are the same memory, reach one element.
#pragma once

#include "passes/host/tensor_accesses.h"

namespace tirc::passes {

class Collision {
 public:
  // Elements are told apart by their indices, or else by their offsets from the tensors' start.
  enum class Naming { Indices, Offsets };
  enum class Threads { Same, SameWarp, Any };

  // `same` are variables that are known to have one value in both accesses.
  Collision(const TensorAccesses& kernel, const TensorAccess& first, const TensorAccess& second,
            Naming naming, IdSet same = {});

  bool is_impossible() const { return impossible_; }
  // Whether both accesses then have the same values of these variables, which are in scope in both.
  bool implies_same(const std::vector<Var>& vars);
  Threads threads();

 private:
  struct Equation {
    Expr first;
    Expr second;
  };

  void solve(const std::vector<Equation>& equations, const std::vector<Var>& wanted);
  void equate(Expr first, Expr second);
  void compare_digits(const Expr& first, const Expr& second, const Exprs& units);
  void note(const Expr& first, const Expr& second);
  void join_quotients_and_remainders();
  void note_fixed_variables();

  std::vector<Equation> equations_without_data() const;
  bool writes_all_that_is_read(const Equation& equation) const;
  bool follows_by_enumeration(const std::vector<Var>& wanted) const;

  bool is_common(const Var& var) const;
  bool is_local_variable(const Expr& expr) const;
  bool is_invariant(const Expr& expr) const;
  bool are_same(const std::vector<Var>& vars) const;

  const TensorAccesses& kernel_;
  const TensorAccess& first_;
  const TensorAccess& second_;
  std::vector<Equation> equations_;
  bool impossible_ = false;
  IdSet same_;
  Exprs agreed_;                       // Each has one value in both accesses.
  std::vector<Equation> thread_keys_;  // Equal, and each side depends on its thread alone.
};

}  // namespace tirc::passes
