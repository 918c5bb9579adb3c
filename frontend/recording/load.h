// The frontend's entry points, for an input that is a recording.
#pragma once

#include "frontend/frontend.h"

namespace tirc::recording {

// Each throws CompileError. `result.files` is set even then.
void load(const frontend::Request& request, Diagnostics& diagnostics, frontend::Result& result);
std::vector<frontend::Entry> list_entries(const frontend::Request& request);

// The value of an entry that need not be a kernel, as a line of JSON: its `type`, which is null for
// a name that tirc lacks, and its `value` if that is plain data. A kernel has the number of tensors
// that are `returned`, and `annotations`: the name and argument of each call that annotates it.
std::string evaluate(const frontend::Request& request);

}  // namespace tirc::recording
