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

// `with_attr` and the others that a factory may call on its kernel.
void add_function_methods(Session& session);
// T.prim_func, T.const and T.dynamic.
void define_functions(Vocabulary& words);

}  // namespace tirc::tilelang
