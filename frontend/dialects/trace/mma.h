// What both dialects know of mma.sync: its types, and which lane holds which element.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// The bytes of k in the full instruction. Most types also have one of half the depth.
inline constexpr int kMmaDepthBytes = 32;

// From PTX's name for it, or a dtype.
ir::Type to_matrix_type(Session& session, const Value& value);

// Refuses a product that the target has no m16n8 instruction for.
void require_mma(Session& session, ir::Type a, ir::Type b, ir::Type sums, int depth_bytes);

// The module `_mma`, for the dialects' libraries.
void add_mma_module(Session& session);

}  // namespace tirc::trace
