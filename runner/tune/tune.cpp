#include "runner/tune/tune.h"

#include <algorithm>
#include <cstdio>

#include "codegen/toolkit/files.h"
#include "compiler/outputs.h"
#include "runner/tune/files.h"
#include "runner/tune/progress.h"
#include "runner/tune/sweep.h"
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
  return {answer.text.substr(space + 1), find_target(answer.text.substr(0, space)).value()};
}

std::vector<CandidateSet> build(compiler::Options options, const Target& target, const Sweep& sweep,
                                const TuneOptions& tuning) {
  options.targets = {target};
  std::vector<compiler::SizeValues> sizes;
  for (const Sweep::Point& point : sweep.points)
    if (!tuning.is_exhaustive) sizes.push_back(point.sizes);
  const Progress progress("compiling");
  std::vector<CandidateSet> sets;
  for (const compiler::Member& member : compiler::find_members(options))
    sets.push_back(compiler::compile_candidates(
        options, member, sizes, [&](size_t done, size_t all) { progress.show(done, all); }));
  return sets;
}

void check_size(const CandidateSet& set, const std::string& size) {
  const auto built = std::ranges::find(set.candidates, "", &compiler::Candidate::refusal);
  if (size.empty() || built == set.candidates.end()) return;
  if (std::ranges::none_of(compiler::parameters_of(*built), [&](const ir::Parameter& each) {
        return each.name == size && !each.tensor && !each.scalar.type().is_float();
      }))
    toolkit::fail(fmt::format(
        "--in gives several values of '{}', which is not a dynamic size of the kernel", size));
}

// Says which member and size a table is for, where there are several.
std::string heading(const CandidateSet& set, const std::string& size, int64_t value) {
  frontend::Configuration names = set.member;
  if (!size.empty()) names.push_back({size, std::to_string(value)});
  return names.empty() ? "" : compiler::describe(names) + ":\n";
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

std::vector<Range> measure(const CandidateSet& set, bool on_gpu, const Sweep& sweep,
                           const TuneOptions& tuning, std::FILE* tables) {
  check_size(set, sweep.size);
  const SharedObject library(set.library);
  std::map<int64_t, std::vector<Result>> results;
  for (const Sweep::Point& point : sweep.points) {
    Trials trials(set, library, on_gpu, point.run, tuning);
    Worker worker([&](const Job& job) { return trials.perform(job); }, tuning.timeout_seconds);
    results[point.value] =
        search(set, [&](const Job& job) { return worker.ask(job); }, point.sizes);
    fmt::print(tables, "{}{}", heading(set, sweep.size, point.value), table(results[point.value]));
    std::fflush(tables);
  }
  return find_ranges(results);
}

void choose(std::vector<CandidateSet> sets, const Placement& placement, const Sweep& sweep,
            const TuneOptions& tuning, const std::string& output) {
  const bool on_gpu = !placement.gpu.empty();
  std::string configuration = sets.front().config;
  for (CandidateSet& set : sets) {
    if (!tuning.expected.empty()) set.references.clear();
    configuration =
        extend_configuration(configuration, set, on_gpu ? placement.gpu : "simulator", sweep.size,
                             measure(set, on_gpu, sweep, tuning, output == "-" ? stderr : stdout));
  }
  if (!on_gpu)
    fmt::print(stderr, "tirc: the simulator times nothing, so the first right candidate wins\n");
  compiler::write_outputs({{output, configuration}}, sets.front().inputs);
}

}  // namespace

void tune(compiler::Options options, const RunOptions& run, const TuneOptions& tuning,
          const std::string& output) {
  const Sweep sweep = find_sweep(run);
  if (holds_candidates(output)) {
    const Target target = place({DeviceChoice::Simulator}, options.targets).target;
    const std::vector<CandidateSet> sets = build(std::move(options), target, sweep, tuning);
    compiler::write_outputs({{output, encode_candidates(sets)}}, sets.front().inputs);
  } else if (holds_candidates(options.input)) {
    std::vector<CandidateSet> sets =
        decode_candidates(toolkit::read_file(options.input), options.input);
    const Placement placement = place(run, {find_target(sets.front().architecture).value()});
    choose(std::move(sets), placement, sweep, tuning, output);
  } else {
    const Placement placement = place(run, options.targets);
    choose(build(std::move(options), placement.target, sweep, tuning), placement, sweep, tuning,
           output);
  }
}

}  // namespace tirc::runner
