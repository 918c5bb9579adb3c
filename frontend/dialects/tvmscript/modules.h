#pragma once

#include "frontend/dialects/trace/bindings.h"

namespace tirc::tvmscript {

// Makes tvm.script importable. `bindings` must last as long as the session evaluates.
void add_modules(trace::Session& session, trace::Bindings& bindings);

}  // namespace tirc::tvmscript
