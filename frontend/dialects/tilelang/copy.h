#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "ir/stmt.h"

namespace tirc::tilelang {

// The regions that T.copy and the atomics move between, with their extents made to agree. An
// element is an origin and takes the other side's extents. Otherwise the side nearer the registers
// decides, but nothing is written past the end of the destination's slice.
ir::Copy pair_regions(Session& session, const Value& source, const Value& destination,
                      std::string_view what);

}  // namespace tirc::tilelang
