// The configurations that a kernel is tuned over.
#pragma once

#include <vector>

#include "frontend/frontend.h"

namespace tirc::frontend {

using Configuration = std::vector<Binding>;

// Every combination of the axes' items. An axis binds a name to an iterable, or several names, with
// commas between, to an iterable of tuples. With no axes, the configurations of the first
// @autotune that the entry passes through, if any. Messages say that `flag` gave the axes. Throws
// CompileError.
std::vector<Configuration> find_space(const Request& request, const std::vector<Binding>& axes,
                                      std::string_view flag = "--try");

}  // namespace tirc::frontend
