// Compiles one entry under many configurations, into one library.
#pragma once

#include <string>
#include <vector>

#include "compiler/survey.h"

namespace tirc::compiler {

struct Candidate {
  frontend::Configuration bindings;
  std::string refusal;    // Why it is not in the library; empty if it is.
  std::string name;       // Its C name in the library.
  std::string signature;  // Its parameters, as printed IR.
  size_t interface = 0;   // One C function can pick only among candidates that agree in this.
  // Where the cost model gives it no chance. If that is everywhere, it is not compiled.
  std::vector<SizeValues> unlikely_at;
};

struct CandidateSet {
  std::string architecture;
  std::string config;  // The text of Options::config_file, which the candidates build on.
  std::vector<Candidate> candidates;
  // A few programs lowered literally, to say what the results should be. The most trusted is first.
  std::vector<Candidate> references;
  std::string library;  // A `shared` one.
  std::vector<std::string> inputs;
  frontend::Configuration member;  // Its keys, in a family.
};

// `options` has one target, and `member` is one of its family. The candidates are those of
// Options::tried, or else of @autotune; a name that -D binds is not tuned. They will be timed at
// each of `sizes`; with none, the cost model rules out nothing. `on_compiled` is called by one
// thread at a time. Throws CompileError if the space is empty or nothing in it compiles.
CandidateSet compile_candidates(Options options, const Member& member,
                                const std::vector<SizeValues>& sizes,
                                FunctionRef<void(size_t done, size_t total)> on_compiled);

std::vector<ir::Parameter> parameters_of(const Candidate& candidate);

}  // namespace tirc::compiler
