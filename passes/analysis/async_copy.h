#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// `destination = condition ? source : 0`, from global to shared memory.
struct ElementMove {
  Store destination;
  Load source;
  Expr condition;
};

std::optional<ElementMove> match_move(const Stmt& stmt);

// A Parallel loop that only moves global elements, or zeros, to shared memory, as one of cp.async
// instructions; null unless its last variable walks aligned runs of 4 bytes or more under one
// condition. The result is laid out for the current thread set, unless the loop's layout is kept.
Stmt as_async_copy(const Stmt& loop, Site& site, bool keeps_layout = false);

// Why a loop that has no such form is not prefetched.
inline constexpr const char* kNoAsyncForm =
    "it reads no box that TMA can fetch, and is no plain copy of aligned runs of 4 bytes or more";

}  // namespace tirc::passes
