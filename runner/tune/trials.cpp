#include "runner/tune/trials.h"

#include <algorithm>

#include "codegen/toolkit/files.h"
#include "ir/printer.h"
#include "runner/elements.h"
#include "runner/simulation.h"

namespace tirc::runner {
namespace {

using compiler::Candidate;
using toolkit::fail;

// The rests keep the GPU below its power limit, where its clock would depend on what ran before.
constexpr Sampling kBrief = {.samples = 5, .rest_seconds = 0.01};
constexpr Sampling kCareful = {.samples = 5, .rest_seconds = 0.03};

double default_tolerance(ir::Type type) {
  if (!type.is_float()) return 0;
  return type.element().bytes() == 1 ? 0.25 : 0.01;
}

std::string shapes_of(const std::vector<ir::Parameter>& parameters) {
  return ir::to_string(ir::Module{{"", parameters, ir::seq({})}});
}

// `tensor` is compact, and `lane` counts all of its lanes.
std::string index_text(const Tensor& tensor, int64_t lane) {
  const int64_t element = lane / tensor.type.lanes;
  std::string text;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
    text += fmt::format("{}{}", axis > 0 ? ", " : "",
                        element / tensor.strides[axis] % tensor.shape[axis]);
  return "[" + text + "]";
}

}  // namespace

Trials::Trials(const compiler::CandidateSet& set, const SharedObject& library, bool on_gpu,
               const RunOptions& run, const TuneOptions& tuning)
    : set_(set), on_gpu_(on_gpu), run_(run), tuning_(tuning), library_(library) {
  const auto compiled = std::find_if(set.candidates.begin(), set.candidates.end(),
                                     [](const Candidate& each) { return each.refusal.empty(); });
  if (compiled == set.candidates.end()) fail("no candidate compiled");
  prepare(*compiled);

  std::vector<std::string> named = tuning.checked;
  for (const Assignment& file : tuning.expected) named.push_back(file.name);
  for (const std::string& name : named)
    if (std::none_of(parameters_.begin(), parameters_.end(), [&](const ir::Parameter& each) {
          return each.name == name && each.tensor && each.written;
        }))
      fail(fmt::format("cannot check '{}', which is not a tensor that the kernel writes", name));
  if (tuning.expected.empty()) return;

  // The files are read as inputs are, in place of any input of the same name.
  std::vector<Assignment> files = run.inputs;
  for (const Assignment& file : tuning.expected) {
    std::erase_if(files, [&](const Assignment& input) { return input.name == file.name; });
    files.push_back(file);
  }
  expect(prepare_arguments(parameters_, files, {}, run.seed).tensors);
}

Answer Trials::perform(const Job& job) {
  if (job.kind == Job::Kind::Time)
    return {.seconds = time(set_.candidates[job.candidate], kCareful)};
  if (tuning_.expected.empty() && expected_.empty())
    expect(outputs_of(set_.references[job.reference]));
  if (job.kind == Job::Kind::Reference) return {};

  const Candidate& candidate = set_.candidates[job.candidate];
  if (std::string mistake = find_mistake(outputs_of(candidate)); !mistake.empty())
    return {Answer::Verdict::Wrong, 0, std::move(mistake)};
  return {.seconds = on_gpu_ ? time(candidate, kBrief) : 0};
}

void Trials::prepare(const Candidate& candidate) {
  parameters_ = compiler::parameters_of(candidate);
  std::vector<ir::Parameter> plain = parameters_;
  for (ir::Parameter& parameter : plain) parameter.alignment = 0;
  if (shapes_of(plain) == prepared_for_) return;
  gpu_arguments_.reset();
  arguments_ = prepare_arguments(parameters_, run_.inputs, {}, run_.seed);
  prepared_for_ = shapes_of(plain);
}

bool Trials::is_checked(const Tensor& tensor) const {
  const std::vector<std::string>& names = tuning_.checked;
  if (!tuning_.expected.empty())
    return std::any_of(tuning_.expected.begin(), tuning_.expected.end(),
                       [&](const Assignment& file) { return file.name == tensor.name; });
  if (!names.empty()) return std::find(names.begin(), names.end(), tensor.name) != names.end();
  return parameters_[tensor.position].written;
}

std::vector<Tensor> Trials::outputs_of(const Candidate& candidate) {
  prepare(candidate);
  const Library entry(library_, candidate.name);
  if (!on_gpu_) {
    Arguments arguments = arguments_;
    const simulator::Options settings = {.architecture = set_.architecture,
                                         .seed = run_.seed,
                                         .races_are_warnings = run_.races_are_warnings};
    for (const simulator::Report& report : run_in_simulator(entry, arguments, settings))
      if (report.is_error) fail(report.text);
    return std::move(arguments.tensors);
  }
  if (!gpu_arguments_) gpu_arguments_ = GpuArguments::create(arguments_, Cache::Cold);
  gpu_arguments_->upload();
  gpu_arguments_->run(entry);
  std::vector<Tensor> outputs;
  for (const Tensor& tensor : arguments_.tensors)
    if (is_checked(tensor))
      outputs.push_back({tensor.name, tensor.position, tensor.type, tensor.shape, tensor.strides,
                         gpu_arguments_->download(tensor)});
  return outputs;
}

void Trials::expect(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (!is_checked(tensor)) continue;
    tensor = compacted(std::move(tensor));
    const double tolerance = tuning_.tolerance.value_or(default_tolerance(tensor.type));
    Expectation& expectation = expected_[tensor.name];
    expectation.allowed_error = tolerance * largest_magnitude(tensor.type, tensor.bytes);
    expectation.tensor = std::move(tensor);
  }
}

std::string Trials::find_mistake(std::vector<Tensor> outputs) const {
  size_t compared = 0;
  for (Tensor& got : outputs) {
    const auto found = expected_.find(got.name);
    if (found == expected_.end()) continue;
    // A tensor whose shape is tuned is scratch space.
    const Tensor& want = found->second.tensor;
    if (got.type != want.type || got.shape != want.shape) continue;
    got = compacted(std::move(got));
    ++compared;
    if (const auto difference =
            first_difference(got.type, got.bytes, want.bytes, found->second.allowed_error))
      return fmt::format("{}{} is {:g}, not {:g}", got.name, index_text(got, difference->element),
                         difference->got, difference->want);
  }
  return compared > 0 ? "" : "it writes no tensor that can be compared with the expected ones";
}

double Trials::time(const Candidate& candidate, const Sampling& sampling) {
  prepare(candidate);
  if (!gpu_arguments_) gpu_arguments_ = GpuArguments::create(arguments_, Cache::Cold);
  return gpu_arguments_->median_seconds(Library(library_, candidate.name), sampling);
}

}  // namespace tirc::runner
