#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// A Gemm whose accumulator and register operands are whole fragments of the types that tensor cores
// take, with the copies that this needs; or plain multiply-add loops where they have no such form.
Stmt expand_gemm(const Stmt& stmt, Site& site, const PassContext& context);

}  // namespace tirc::passes
