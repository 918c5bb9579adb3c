// How often some statements are reached in all, as a formula of values that do not change
// meanwhile.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// The loops and branches around one statement.
struct Runs {
  Exprs extents;
  Exprs conditions;
};
using TripCount = std::vector<Runs>;

bool is_constant(const TripCount& count);
// By cases, so `if n > 0: once` with a loop of `n - 1` is proved to be a loop of `n`.
bool are_equal(const TripCount& a, const TripCount& b);

}  // namespace tirc::passes
