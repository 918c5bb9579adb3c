// Turns the values that a kernel is tuned over into bindings.
#pragma once

#include "frontend/dialects/trace/bindings.h"
#include "frontend/space.h"

namespace tirc::tilelang {

using Space = std::vector<frontend::Configuration>;

// `configs` is an iterable of dicts.
Space space_of_dicts(trace::Session& session, trace::Bindings& bindings,
                     const eval::Value& configs);
Space space_of_axes(trace::Session& session, trace::Bindings& bindings,
                    const std::vector<frontend::Binding>& axes, std::string_view flag);

}  // namespace tirc::tilelang
