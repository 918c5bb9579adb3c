#pragma once

#include "passes/analysis/uniformity.h"

namespace tirc::passes {

// The same For, which all threads run equally often, each skipping the iterations beyond its own
// extent; null if no such count is known.
Stmt in_lockstep(const Stmt& stmt, const Uniformity& uniformity, Analyzer& analyzer);

}  // namespace tirc::passes
