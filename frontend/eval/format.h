// Python's format specifications.
#pragma once

#include "frontend/eval/value.h"

namespace tirc::eval {

// What `format(value, spec)` and `f"{value:spec}"` give.
std::string format_value(Interpreter& in, const Value& value, const std::string& spec);

}  // namespace tirc::eval
