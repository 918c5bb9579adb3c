// Buffers that lie within the memory of others.
#pragma once

#include "frontend/dialects/trace/session.h"
#include "ir/expr.h"

namespace tirc::tilelang {

// `window` has a type, a shape and any strides. Its first element is the one at `start`, moved on
// by its offset.
eval::Value view_from(trace::Session& session, const ir::Address& start, ir::View window);

}  // namespace tirc::tilelang
