#pragma once

#include "passes/analysis/uniformity.h"

namespace tirc::passes {

// Whether this stores, to one element of shared or global memory for all threads, a value that is
// computed from the same storage: `total[0] += x`.
bool updates_common_element(const Stmt& stmt, const Uniformity& uniformity,
                            const Function& function);

}  // namespace tirc::passes
