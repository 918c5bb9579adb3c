// Changing how a storage is allocated.
#pragma once

#include <map>

#include "passes/analysis/site.h"

namespace tirc::passes {

using LayoutMap = std::map<uint64_t, Layout>;  // By storage id.

Stmt edit_allocations(const Stmt& stmt, FunctionRef<void(Allocate&)> edit);
// Also aligns a swizzled storage to eight rows, as TMA and wgmma need.
Stmt with_layouts(const Stmt& stmt, const LayoutMap& layouts);

}  // namespace tirc::passes
