// Places a kernel's shared storages, so that those with disjoint lifetimes share bytes.
#pragma once

#include <map>

#include "passes/analysis/site.h"

namespace tirc::passes {

// From one version to the next, in bytes.
Expr version_bytes(const Allocate& allocate);
Expr allocated_bytes(const Allocate& allocate);

struct SharedPlan {
  std::map<uint64_t, Expr> offsets;  // By storage id.
  int64_t static_bytes = 0;          // Storages of dynamic size follow these.
};

SharedPlan plan_shared(const Stmt& kernel, bool reuse);

}  // namespace tirc::passes
