// T.prim_func and the like.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// What scripts do with a function or a module besides compiling it. Each method gives `self`.
MaybeValue harmless_method(const std::string& name, const Value& self);

}  // namespace tirc::tvmscript
