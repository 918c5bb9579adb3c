// What a read outside a tensor gives, where that differs between the parts of a function.
//
//   x = A[i]              x = if_then_else(0 <= i < n, A[i], safe)
//   copy(A[o:], S)   ->   copy(A[o:], S)
//                         for i in parallel: if not 0 <= o + i < n: S[i] = safe
//
// The copy stays whole, so that it can still become TMA. Where this is applied twice, the first
// value prevails.
#pragma once

#include "ir/function.h"

namespace tirc::tilelang {

struct SafeValue {
  ir::Storage tensor;
  ir::Expr value;
};

ir::Stmt with_safe_value(const ir::Stmt& stmt, const SafeValue& safe);
// For the kernel whose first block variable is `block`.
void set_safe_value(ir::Function& function, const ir::Var& block, const SafeValue& safe);
// Of a tensor whose parameter has a safe value, which cp.async would miss.
void refuse_pieces(const ir::Function& function, const ir::Storage& tensor);

}  // namespace tirc::tilelang
