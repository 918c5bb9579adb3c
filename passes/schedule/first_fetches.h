// What a kernel can ask of L2 while it still waits for the kernel before it.
//
//   for k in range(n):                                   if thread == 0:
//       tma_load(a[stage], A_map, k * 64, row)     ->        tma_prefetch(A_map, 0, row)
//                                                            tma_prefetch(A_map, 64, row)
//
// A prefetch changes no value: if the other kernel then writes those bytes, it writes them in L2.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

// Prefetches of the first boxes that the kernel loads by TMA, where their places need no load.
Stmt prefetch_first_fetches(const Stmt& kernel);

}  // namespace tirc::passes
