// `tirc tune`: builds candidates, checks and times them, and writes the best as a configuration.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/run.h"

namespace tirc::runner {

// The suffix of a file of compiled candidates.
inline constexpr std::string_view kCandidatesSuffix = ".candidates";

struct TuneOptions {
  std::vector<Assignment> expected;  // Tensors, and the files of the values that they must get.
  std::vector<std::string> checked;  // Empty for every tensor that the kernel writes.
  std::optional<double> tolerance;   // Null to go by each tensor's type.
  int64_t timeout_seconds = 60;      // For one candidate.
  bool is_exhaustive = false;        // The cost model rules out no candidate.
};

// The input is a kernel's source or a file of candidates. If `output` is such a file, nothing is
// run. Failures throw CompileError.
void tune(compiler::Options options, const RunOptions& run, const TuneOptions& tuning,
          const std::string& output);

}  // namespace tirc::runner
