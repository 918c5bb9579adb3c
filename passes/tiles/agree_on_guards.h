#pragma once

#include "ir/stmt.h"

namespace tirc::passes {

// Shuffles and votes can give every thread one value in ways that no analysis sees. Where such a
// value guards a tile statement, all threads take the first's, and trap if theirs was another.
ir::Stmt agree_on_guards(const ir::Stmt& kernel);

}  // namespace tirc::passes
