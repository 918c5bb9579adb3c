// Where the elements of a view lie in its storage.
#pragma once

#include "ir/expr.h"

namespace tirc::trace {

// As an int64.
ir::Expr count_elements(const ir::Exprs& shape);
// From the view's first element to its last, with the gaps that strides leave.
ir::Expr elements_spanned(const ir::View& view);
// From the start of the storage: an int64 in global memory, and an int32 on the chip.
ir::Expr flat_offset(const ir::Address& element);
// The offset that the element will have once its storage is compacted.
ir::Expr compacted_offset(const ir::Address& element);

}  // namespace tirc::trace
