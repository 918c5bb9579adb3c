// The order that T.reducer_init, T.reducer_update and T.finalize_reducer must keep.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::tilelang {

void define_reducer_protocol(trace::Vocabulary& words);

}  // namespace tirc::tilelang
