#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::tilelang {

// Has the whole function find each element of a global tensor where `layout`, an IndexMap, puts it.
void lay_out_tensor(trace::Session& session, const ir::View& tensor, const eval::Value& layout);

}  // namespace tirc::tilelang
