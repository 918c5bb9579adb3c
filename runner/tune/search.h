// Finds the fastest candidate that is right.
#pragma once

#include <string>
#include <vector>

#include "compiler/candidates.h"
#include "runner/tune/worker.h"

namespace tirc::runner {

struct Result {
  enum class Status { Right, Wrong, Faulted, Skipped, Unlikely };
  const compiler::Candidate* candidate;
  Status status;
  double seconds = 0;  // 0 where nothing was timed.
  std::string reason;  // Unless it is right.
};

std::string_view name_of(Result::Status status);

// One result for each candidate: the right ones first, from the fastest. Throws CompileError if
// there are references and none of them runs. Those that are unlikely at `sizes` are tried only if
// no other is right.
std::vector<Result> search(const compiler::CandidateSet& set, FunctionRef<Answer(const Job&)> ask,
                           const compiler::SizeValues& sizes = {});

}  // namespace tirc::runner
