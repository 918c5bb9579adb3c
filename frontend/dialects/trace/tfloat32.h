// tfloat32, which the IR knows only as a float32 that has been rounded to 10 bits of fraction.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// From float32, or a vector of it. Ties go away from zero.
ir::Expr round_to_tfloat32(const ir::Expr& value);

// Whether the dtype that to_type takes is tfloat32, or a vector of it.
bool is_tfloat32(const Value& dtype);
bool holds_tfloat32(Session& session, const ir::View& view);

// The value, which has the type of `view`, as `view` holds it.
ir::Expr rounded_for(Session& session, const ir::View& view, const ir::Expr& value);

}  // namespace tirc::trace
