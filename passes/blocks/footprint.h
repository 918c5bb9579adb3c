// The box of a storage that some statements touch.
#pragma once

#include "passes/blocks/common.h"

namespace tirc::passes {

// From `base + min` to `base + max`. The base is int64, and null where no bound is known.
struct Span {
  Expr base;
  int64_t min = 0;
  int64_t max = 0;
};

// One span for each dimension, or none where there is no such access.
struct Footprint {
  std::vector<Span> all;
  std::vector<Span> written;
};

// Of the statements inside `scope`, which is where `site` stands, over all the threads that share
// the storage. The bases use nothing that the scope defines.
Footprint footprint(const Stmt& scope, const Storage& storage, Site& site);

// The smallest span that holds both, on the base of the first.
Span unite(const Span& a, const Span& b, Analyzer& analyzer);

}  // namespace tirc::passes
