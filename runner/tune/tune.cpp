#include "runner/tune/tune.h"

#include <cstdio>

#include "codegen/toolkit/files.h"
#include "compiler/outputs.h"
#include "runner/tune/files.h"
#include "runner/tune/progress.h"
#include "runner/tune/trials.h"

namespace tirc::runner {
namespace {

using compiler::CandidateSet;

constexpr int kProbeSeconds = 120;

bool holds_candidates(const std::string& path) {
  return toolkit::suffix_of(path) == kCandidatesSuffix;
}

// Asks a child, so that this process stays fit to fork.
Placement place(RunOptions run, const std::vector<Target>& architectures) {
  if (run.device == DeviceChoice::Simulator) return choose_placement(run, architectures);
  run.device = DeviceChoice::Gpu;
  Worker probe(
      [&](const Job&) {
        const Placement placement = choose_placement(run, architectures);
        return Answer{.text = placement.target.name + " " + placement.gpu};
      },
      kProbeSeconds);
  const Answer answer = probe.ask({});
  if (answer.verdict != Answer::Verdict::Good)
    throw CompileError({}, answer.text,
                       {{{},
                         fmt::format("-o FILE{} builds the candidates, for another machine to time",
                                     kCandidatesSuffix)}});
  const size_t space = answer.text.find(' ');
  return {answer.text.substr(space + 1), *find_target(answer.text.substr(0, space))};
}

CandidateSet build(compiler::Options options, const Target& target, const TuneOptions& tuning) {
  options.targets = {target};
  const Progress progress("compiling");
  return compiler::compile_candidates(options, tuning.axes,
                                      [&](size_t done, size_t all) { progress.show(done, all); });
}

std::string table(const std::vector<Result>& results) {
  std::string text;
  for (const Result& result : results)
    text += fmt::format("{:>13}  {}{}{}\n",
                        result.seconds > 0 ? fmt::format("{:.2f} us", result.seconds * 1e6)
                                           : std::string(name_of(result.status)),
                        compiler::describe(result.candidate->bindings),
                        result.reason.empty() ? "" : ": ",
                        result.reason.substr(0, result.reason.find('\n')));
  return text;
}

void choose(CandidateSet set, const Placement& placement, const RunOptions& run,
            const TuneOptions& tuning, const std::string& output) {
  if (!tuning.expected.empty()) set.references.clear();
  const bool on_gpu = !placement.gpu.empty();
  Trials trials(set, on_gpu, run, tuning);
  Worker worker([&](const Job& job) { return trials.perform(job); }, tuning.timeout_seconds);
  const std::vector<Result> results = search(set, [&](const Job& job) { return worker.ask(job); });

  fmt::print(output == "-" ? stderr : stdout, "{}", table(results));
  std::fflush(stdout);
  if (results.front().status != Result::Status::Right)
    toolkit::fail("no candidate gives the right result");
  if (!on_gpu)
    fmt::print(stderr, "tirc: the simulator times nothing, so the first right candidate wins\n");
  compiler::write_outputs(
      {{output, format_configuration(set, on_gpu ? placement.gpu : "simulator", results)}},
      set.inputs);
}

}  // namespace

void tune(compiler::Options options, const RunOptions& run, const TuneOptions& tuning,
          const std::string& output) {
  if (holds_candidates(output)) {
    const Target target = place({DeviceChoice::Simulator}, options.targets).target;
    const CandidateSet set = build(std::move(options), target, tuning);
    compiler::write_outputs({{output, encode_candidates(set)}}, set.inputs);
  } else if (holds_candidates(options.input)) {
    CandidateSet set = decode_candidates(toolkit::read_file(options.input), options.input);
    const Placement placement = place(run, {*find_target(set.architecture)});
    choose(std::move(set), placement, run, tuning, output);
  } else {
    const Placement placement = place(run, options.targets);
    choose(build(std::move(options), placement.target, tuning), placement, run, tuning, output);
  }
}

}  // namespace tirc::runner
