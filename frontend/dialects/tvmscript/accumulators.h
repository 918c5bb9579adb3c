// The elements of a buffer in the scope "m16n8k8.matrixC".
//
// It is a warp's storage that keeps each 16x8 tile as mma.sync does (ir/mma.h), with a lane's four
// elements together. Intrinsics name those registers; a plain access names the element, and is sent
// to its place.
#pragma once

#include "frontend/dialects/tvmscript/buffer.h"

namespace tirc::tvmscript {

// A Load. The indices are those of `tensor.view`.
ir::Expr accumulator_element(Session& session, const Tensor& tensor, const ir::Exprs& indices);

// Where a whole warp copies an element out of such a buffer, has just the lane that holds it do
// so, which lets the buffer stay in registers. False if this is another kind of store.
bool store_from_owning_lane(Session& session, const ir::Expr& place, const ir::Expr& value);

}  // namespace tirc::tvmscript
