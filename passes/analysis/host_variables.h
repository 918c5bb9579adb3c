#pragma once

#include "passes/analysis/accesses.h"

namespace tirc::passes {

// The local storages of one element that host code stores to, and that device code at most loads.
IdSet host_variables(const Stmt& body);

}  // namespace tirc::passes
