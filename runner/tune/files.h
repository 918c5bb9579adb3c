// The two files of `tirc tune`; docs/tuning.md describes them.
#pragma once

#include <string>
#include <vector>

#include "runner/tune/search.h"

namespace tirc::runner {

std::string encode_candidates(const compiler::CandidateSet& set);
// Throws CompileError.
compiler::CandidateSet decode_candidates(const std::string& bytes, const std::string& path);

// A configuration that extends the set's own with the first of `results`.
std::string format_configuration(const compiler::CandidateSet& set, const std::string& device,
                                 const std::vector<Result>& results);

}  // namespace tirc::runner
