// TVMScript's stores and variables. A vector is stored by a vectorized loop, which the passes for
// blocks understand, and which can become one cp.async.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// A number or a vector, as it was when Python evaluated it.
ir::Expr to_value(Session& session, const Value& value, std::string_view what = "the value");

// Casts `value` and stores it where `place`, a Load or a vector of them, reads.
void assign(Session& session, const ir::Expr& place, const ir::Expr& value);
// A Load of new registers, or a vector of them.
ir::Expr make_variable(Session& session, const std::string& name, ir::Type type);
// What `value` is now.
ir::Expr hold(Session& session, const std::string& name, const ir::Expr& value);

}  // namespace tirc::tvmscript
