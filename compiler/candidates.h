// Compiles one entry under many configurations, into one library.
#pragma once

#include <string>
#include <vector>

#include "compiler/compiler.h"
#include "frontend/space.h"

namespace tirc::compiler {

struct Candidate {
  frontend::Configuration bindings;
  std::string refusal;    // Why it did not compile; empty if it did.
  std::string name;       // Its C name in the library.
  std::string signature;  // Its parameters, as printed IR.
};

struct CandidateSet {
  std::string architecture;
  std::string config;  // The text of Options::config_file, which the candidates build on.
  std::vector<Candidate> candidates;
  // A few programs lowered literally, to say what the results should be. The most trusted is first.
  std::vector<Candidate> references;
  std::string library;  // A `shared` one.
  std::vector<std::string> inputs;
};

// `options` has one target. `axes` are as frontend::find_space takes them; a name that -D binds is
// not tuned. `on_compiled` is called by one thread at a time. Throws CompileError if the space is
// empty or nothing in it compiles.
CandidateSet compile_candidates(const Options& options, const std::vector<frontend::Binding>& axes,
                                FunctionRef<void(size_t done, size_t total)> on_compiled);

std::vector<ir::Parameter> parameters_of(const Candidate& candidate);
// "block_m=128 stages=3".
std::string describe(const frontend::Configuration& bindings);

}  // namespace tirc::compiler
