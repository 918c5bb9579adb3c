// Tracing a kernel function, in either style.
#pragma once

#include "frontend/dialects/tilelang/names.h"
#include "frontend/dialects/trace/builder.h"

namespace tirc::tilelang {

// Traces a function whose parameters are all tensors and scalars but for those in `compile_time`.
// An eager function is one that has `constants`.
std::shared_ptr<PrimFunc> trace_function(Session& session, eval::Function& function,
                                         const eval::NamedValues& compile_time = {},
                                         const ConstLookup& constants = {});

// T.prim_func, T.const and T.dynamic.
void define_functions(Vocabulary& words);

}  // namespace tirc::tilelang
