// Copies spelled out element by element, for the rewrites that change how elements are stored.
#pragma once

#include "ir/function.h"

namespace tirc::trace {

// Whether `indices` lie inside the view's shape.
ir::Expr contains_element(const ir::View& view, const ir::Exprs& indices);
// What a load outside `view` gives.
ir::Expr safe_value(const ir::View& view, const ir::Function& function);

// Whether `stmt` is a Copy that is complete when it ends: a plain or an atomic one.
bool is_synchronous_copy(const ir::Stmt& stmt);
// A loop that does what such a copy does.
ir::Stmt copy_by_elements(const ir::Stmt& stmt, const ir::Function& function);

}  // namespace tirc::trace
