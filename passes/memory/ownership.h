// Which thread touches which element, in an access.
#pragma once

#include <map>
#include <tuple>

#include "ir/arith/evaluator.h"
#include "passes/analysis/accesses.h"

namespace tirc::passes {

// A way to tell an element's one thread from its index along a dimension, as in `S[k, t]` or
// `S[512 * k + 4 * t + lane]`. Accesses with the same rule never meet in different threads.
struct OwnerRule {
  int dim = 0;    // -1 for the logical offset, -2 where the formula names dimensions.
  Shape formula;  // Its constants, or each thread's index.

  auto operator<=>(const OwnerRule&) const = default;
};

std::optional<OwnerRule> owner_rule(const Access& access, const Var& thread, Site& site);

// For an access inside `loop`, whose layout gives each iteration its thread.
std::optional<OwnerRule> owner_rule(const Access& access, const Parallel& loop, const Site& site);

// The elements that an access may touch, found by trying every value of its variables.
class ThreadFootprint {
 public:
  // Null where there are too many values, or the index is loaded.
  static std::optional<ThreadFootprint> of(const Access& access, const Var& thread,
                                           Analyzer& analyzer);

  // Whether some element of both is touched by two threads.
  bool meets(const ThreadFootprint& other) const;
  // Whether some element has one thread in each, and they differ.
  bool exchanges_with(const ThreadFootprint& other) const;

 private:
  using Owners = std::vector<std::pair<int64_t, int>>;  // By element.

  const Owners& owners() const;
  bool any_common(const ThreadFootprint& other, FunctionRef<bool(int, int)> test) const;

  Evaluator element_;
  std::vector<Interval> ranges_;  // The thread's comes first.
  int lanes_ = 1;
  mutable Owners owners_;  // Most footprints are never compared.
};

}  // namespace tirc::passes
