// Where a fragment only accumulates, so that its values may be kept somewhere else meanwhile.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Whether `stmt` is a Gemm into `accumulator`, or a loop or branch that touches it by such Gemms
// alone and runs to its end.
bool only_accumulates(const Stmt& stmt, const Storage& accumulator);
// Applies `change` to the outermost statements of which that holds.
Stmt rewrite_accumulations(const Stmt& stmt, const Storage& accumulator,
                           FunctionRef<Stmt(const Stmt&)> change);

}  // namespace tirc::passes
