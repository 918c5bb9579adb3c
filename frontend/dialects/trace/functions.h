#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// The dtypes, and every function from numbers to a number.
void define_math(Session& session, Vocabulary& words);

}  // namespace tirc::trace
