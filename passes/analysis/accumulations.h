// Where a fragment only accumulates, so that its sums may be kept somewhere else meanwhile.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Whether `stmt` is a Gemm into `sums`, or a loop or branch that touches them by such Gemms alone
// and runs to its end.
bool only_accumulates(const Stmt& stmt, const Storage& sums);
// Applies `change` to the outermost statements of which that holds.
Stmt rewrite_accumulations(const Stmt& stmt, const Storage& sums,
                           FunctionRef<Stmt(const Stmt&)> change);

}  // namespace tirc::passes
