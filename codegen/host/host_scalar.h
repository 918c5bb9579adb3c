// Which expressions a stub can evaluate.
#pragma once

#include "ir/expr.h"

namespace tirc::codegen::host {

// Whether the C library has this operation on floats, under the operation's own name.
bool is_in_libm(ir::Op op);

// Throws CompileError unless a stub can evaluate `expr`.
void require_host_scalar(const ir::Expr& expr, const Location& location);

}  // namespace tirc::codegen::host
