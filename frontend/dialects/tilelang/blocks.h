// T.sblock, and the annotations that hold within one.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::tilelang {

void define_blocks(trace::Vocabulary& words);

}  // namespace tirc::tilelang
