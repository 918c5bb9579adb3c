// Changing how a storage is allocated.
#pragma once

#include <map>

#include "passes/analysis/site.h"

namespace tirc::passes {

using LayoutMap = std::map<uint64_t, Layout>;  // By storage id.

// Of its elements, whatever its layout. 0 if its shape is not constant.
int64_t tile_bytes(const Storage& storage);

Stmt edit_allocations(const Stmt& stmt, FunctionRef<void(Allocate&)> edit);
// Also aligns a swizzled storage to eight rows, as TMA and wgmma need.
Stmt with_layouts(const Stmt& stmt, const LayoutMap& layouts);

}  // namespace tirc::passes
