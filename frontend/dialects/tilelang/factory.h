// Functions that lead to a kernel, and where their compile-time arguments come from.
#pragma once

#include "frontend/dialects/tilelang/prim_func.h"
#include "frontend/dialects/tilelang/survey.h"

namespace tirc::tilelang {

// Calls `entry`, and each function that comes of that, until a kernel does. If something else comes
// of it, `made_on_the_way` may supply the kernel.
std::shared_ptr<PrimFunc> resolve_entry(Session& session, Bindings& bindings, Value entry,
                                        const std::string& name,
                                        const std::function<MaybeValue()>& made_on_the_way = {});

// The names that the entry's autotuning configurations give values to.
Names tuned_names(Session& session, const Value& entry);

// tilelang.jit, tilelang.compile and tilelang.autotune.
void define_decorators(Bindings& bindings, Vocabulary& words);

}  // namespace tirc::tilelang
