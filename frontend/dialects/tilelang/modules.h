#pragma once

#include "frontend/dialects/tilelang/names.h"

namespace tirc::tilelang {

// The parts that are written in Python, in library/.
std::vector<eval::EmbeddedModule> library_modules();

// Makes tilelang importable, with the parts of tvm and torch that its programs use. `bindings`
// must last as long as the session evaluates.
void add_modules(Session& session, Bindings& bindings);

}  // namespace tirc::tilelang
