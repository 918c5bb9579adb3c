// Arithmetic on 8- and 16-bit integers, as the CUDA C that TileLang and TVM generate does it.
//
// C computes in `int`, and wraps only when it assigns or casts. So `a * b` of two int8 has the
// dtype int8, which decides promotions and what can be reinterpreted, and yet `total += a * b` adds
// the whole product. While a function is traced, such an unwrapped result is marked by a second
// cast:
//
//   cast(int8, cast(int8, cast(int32, a) * cast(int32, b)))
//
// Whatever knows nothing of the mark, such as a store, takes this for the wrapped value.
#pragma once

#include "frontend/dialects/trace/builder.h"

namespace tirc::trace {

bool is_narrow_integer(ir::Type type);

// The int32 that C sees in a narrow integer. Any other value stays as it is.
ir::Expr promoted(const ir::Expr& value);
// The int32 `result` as a value of the narrow `type`. Only a constant wraps at once.
ir::Expr unwrapped(Session& session, ir::Type type, const ir::Expr& result);
bool is_unwrapped(const ir::Expr& value);
// Within the range of its type.
ir::Expr wrapped(const ir::Expr& value);

// As Builder::let, but the value stays unwrapped.
ir::Expr let_unwrapped(Session& session, const std::string& name, const ir::Expr& value);

}  // namespace tirc::trace
