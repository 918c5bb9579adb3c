// Locals and fragments start at zero. This tells where no one could notice if they did not.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Whether `body` provably writes each element of a storage before it reads it.
bool is_written_first(const Stmt& body, const Storage& storage);

}  // namespace tirc::passes
