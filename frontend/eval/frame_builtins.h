// The builtins that work on their caller's names: globals, locals, eval, exec and __import__.
#pragma once

#include "frontend/eval/frame.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {

// Empty unless `callee` is one of them.
MaybeValue call_with_frame(Frame& frame, const Opaque& callee, const Arguments& arguments);

}  // namespace tirc::eval
