// Runs an entry on the current GPU. Failures throw CompileError.
#pragma once

#include <optional>
#include <string>

#include "runner/library.h"
#include "runner/tensors.h"

namespace tirc::runner {

struct Gpu {
  std::string name;
  int capability = 0;
};

// Null, with the reason in `why_not`, where there is no usable GPU.
std::optional<Gpu> find_gpu(std::string& why_not);

// Calls the entry and reads its outputs back. With `bench`, then times it, and returns the median
// seconds of one call.
std::optional<double> run_on_gpu(const Library& library, Arguments& arguments, bool bench);

}  // namespace tirc::runner
