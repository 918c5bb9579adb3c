// An `if` on an unknown value, where only one answer leads to a kernel.
//
//   if platform.is_cuda():            if not platform.has_bfloat16():
//       import tilelang                   raise RuntimeError("...")
//
// The first must hold, since nothing else imports the dialect. The second is a check on a foreign
// package, which is skipped as an `assert` on one is.
#pragma once

#include "frontend/eval/frame.h"

namespace tirc::eval {

// A module that has this name is one that kernels are written with.
inline constexpr const char* kDialectMark = "__is_dialect__";

// The answer, if there is just one, for `branch`, whose condition has failed at `failure`.
std::optional<bool> only_answer(Frame& frame, const ast::If& branch, const Location& failure,
                                bool may_be_caught);

}  // namespace tirc::eval
