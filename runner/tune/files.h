// The two files of `tirc tune`; docs/tuning.md describes them.
#pragma once

#include <string>
#include <vector>

#include "runner/tune/ranges.h"

namespace tirc::runner {

// A set for each member of a family.
std::string encode_candidates(const std::vector<compiler::CandidateSet>& sets);
// Throws CompileError.
std::vector<compiler::CandidateSet> decode_candidates(const std::string& bytes,
                                                      const std::string& path);

// The configuration `old`, which may be empty, with the winners of `set`. They are for ranges of
// `size`, unless that is empty.
std::string extend_configuration(const std::string& old, const compiler::CandidateSet& set,
                                 const std::string& device, const std::string& size,
                                 const std::vector<Range>& ranges);

}  // namespace tirc::runner
