// Whether different iterations reach different elements.
#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// Steps `values` through every combination in `ranges`; false after the last.
bool next_point(std::span<int64_t> values, const std::vector<Interval>& ranges);

// What one step of `var` adds to `index`, if that is a constant.
std::optional<int64_t> slope(const Expr& index, const Var& var, Analyzer& analyzer);

// Whether the element is proved to tell the value of each of `vars`, whatever the other variables
// in `varying` hold. A variable that is in neither is the same throughout.
bool determines(const Access& access, const std::vector<Var>& vars, const IdSet& varying,
                Analyzer& analyzer);

}  // namespace tirc::passes
