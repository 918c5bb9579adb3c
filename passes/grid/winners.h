// Picks the few alternatives that are worth building, when the sizes are known only at the call.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

struct Winner {
  size_t index;
  int64_t typical_time;
  // Some at which it is the fastest, for people. Empty if there are none to tell.
  std::string sizes;
  // Where there is just one size: all the values at which it may be the fastest.
  Var size;
  std::vector<Interval> spans;
};

// False if the facts leave the size no such value.
bool may_win(const Winner& winner, Analyzer& facts);

// `times` are integer expressions of the sizes. The first is always built if they are dynamic, and
// gives way only to a clear gain. Empty if the host cannot evaluate them.
std::vector<Winner> choose_winners(const Exprs& times);

}  // namespace tirc::passes
