// Runs candidates on the device, and judges their results.
#pragma once

#include <map>
#include <memory>

#include "compiler/candidates.h"
#include "runner/gpu.h"
#include "runner/tune/tune.h"
#include "runner/tune/worker.h"

namespace tirc::runner {

// Made in the parent, where it touches no GPU, and then used as a Worker's handler.
class Trials {
 public:
  // Throws CompileError if the options do not suit the kernel.
  Trials(const compiler::CandidateSet& set, const SharedObject& library, bool on_gpu,
         const RunOptions& run, const TuneOptions& tuning);

  Answer perform(const Job& job);

 private:
  struct Expectation {
    Tensor tensor;
    double allowed_error;
  };

  void prepare(const compiler::Candidate& candidate);
  bool is_checked(const Tensor& tensor) const;
  std::vector<Tensor> outputs_of(const compiler::Candidate& candidate);
  void expect(std::vector<Tensor> tensors);
  std::string find_mistake(std::vector<Tensor> outputs) const;
  double time(const compiler::Candidate& candidate, const Sampling& sampling);

  const compiler::CandidateSet& set_;
  const bool on_gpu_;
  const RunOptions& run_;
  const TuneOptions& tuning_;
  const SharedObject& library_;

  std::string prepared_for_;  // Candidates with the same parameters share their arguments.
  std::vector<ir::Parameter> parameters_;
  Arguments arguments_;
  std::unique_ptr<GpuArguments> gpu_arguments_;
  std::map<std::string, Expectation> expected_;
};

}  // namespace tirc::runner
