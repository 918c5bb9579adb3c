#pragma once

#include "frontend/eval/frame.h"

namespace tirc::tvmscript {

// Whether the scalar that the statement at `from` gives to `name` must be a variable. It need not
// where all later assignments stand in `scope` itself, since each of those can make a new value.
bool changes_later(eval::Frame& frame, const std::string& name, const ast::Body& scope,
                   const Location& from);

}  // namespace tirc::tvmscript
