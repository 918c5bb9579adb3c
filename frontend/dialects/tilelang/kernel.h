#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "ir/target.h"

namespace tirc::tilelang {

inline constexpr std::string_view kAxes = "xyz";

// The running thread's number in its block, with x counting fastest.
ir::Expr thread_number(Session& session, std::string_view what);
// The Address of an mbarrier.
ir::Expr to_barrier(Session& session, const Value& value);

}  // namespace tirc::tilelang
