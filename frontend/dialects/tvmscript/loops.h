// TVMScript's loops.
#pragma once

#include "frontend/dialects/trace/loop.h"
#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// `body` gets the values of the user's variables, and runs in the scope of the innermost loop.
void trace_nest(Session& session, const Loop& loop, const std::vector<std::string>& names,
                LoopBody body);

// Unrolls each serial loop that, with those inside it, runs at most `steps` statements.
ir::Stmt unroll_short_loops(const ir::Stmt& stmt, int64_t steps);

// What `range` means in a function.
Value serial_loop(Session& session, const Arguments& arguments);

// From "threadIdx.x" and the like.
ir::ForKind to_thread_axis(Session& session, const Value& tag);

// The extent, in int32 where it is a constant that fits: a variable that counts to it is cheaper
// so.
ir::Expr narrowed(const ir::Expr& extent);

}  // namespace tirc::tvmscript
