// The patterns of `match`.
#pragma once

#include "frontend/eval/frame.h"

namespace tirc::eval {

// Binds the pattern's names in `frame` on the way.
bool matches(Frame& frame, const ast::Pattern& pattern, const Value& subject);

}  // namespace tirc::eval
