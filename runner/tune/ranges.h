// Turns the results at several values of a size into ranges of it, each with one winner.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runner/tune/search.h"

namespace tirc::runner {

struct Range {
  const compiler::Candidate* winner;
  std::map<int64_t, double> seconds;  // At each value in it. It ends with the last of them.
};

// `results` are as `search` gives them, by value. A range also serves sizes that were not tried, so
// a candidate that failed at any value wins none. Throws CompileError if a value has no winner.
std::vector<Range> find_ranges(const std::map<int64_t, std::vector<Result>>& results);

}  // namespace tirc::runner
