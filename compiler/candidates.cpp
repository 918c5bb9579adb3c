#include "compiler/candidates.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "codegen/toolkit/binaries.h"
#include "codegen/toolkit/files.h"
#include "compiler/threads.h"
#include "compiler/units.h"
#include "frontend/syntax/parser.h"
#include "frontend/tir/reader.h"
#include "ir/printer.h"

namespace tirc::compiler {
namespace {

using frontend::Binding;
using frontend::Configuration;

// The model is blind to some parameters and coarse about the rest, so it only rules out what is
// both far from the best and not among the first few.
constexpr double kLikelySlowdown = 1.5;
constexpr size_t kAlwaysLikely = 8;

// One compilation, and what came of it.
struct Attempt {
  Candidate candidate;
  bool is_reference = false;
  std::optional<Compilation> compiled;
  Diagnostic error;
  bool is_tried = false;
  std::vector<std::optional<int64_t>> times;  // As predicted, at each of the sizes.
};

std::vector<Configuration> distinct_space(const Options& options, const Build& blank) {
  std::vector<Configuration> found, space;
  run_in_parallel(1, [&](size_t) {
    found = frontend::find_space(make_request(options, blank), options.tried);
  });
  if (found.empty())
    toolkit::fail(
        "there is nothing to tune: the entry has no @tilelang.autotune configurations; give some "
        "values with --try NAME=A,B,C");
  std::set<std::string> seen;
  for (Configuration& configuration : found) {
    std::erase_if(configuration,
                  [&](const Binding& binding) { return binds(options.defines, binding.name); });
    if (seen.insert(describe(configuration)).second) space.push_back(std::move(configuration));
  }
  return space;
}

void compile_attempt(Options options, Attempt& attempt) {
  Candidate& candidate = attempt.candidate;
  options.defines.insert(options.defines.end(), candidate.bindings.begin(),
                         candidate.bindings.end());
  options.tried.clear();
  options.name = candidate.name;
  options.emit = Emit::Object;
  options.is_for_one_device = true;
  if (attempt.is_reference) options.optimize = false;
  Diagnostics diagnostics;
  attempt.is_tried = true;
  attempt.compiled = compile(options, diagnostics);
  if (attempt.compiled) {
    candidate.signature =
        ir::to_string(ir::Module{{candidate.name, attempt.compiled->parameters, ir::seq({})}});
    return;
  }
  const std::vector<Diagnostic>& all = diagnostics.all();
  attempt.error = *std::find_if(all.begin(), all.end(), [](const Diagnostic& each) {
    return each.severity == Severity::Error;
  });
  candidate.refusal = attempt.error.message;
}

// A candidate that does other work than the first gets no time, and so is always tried.
void predict_times(const Options& options, const Build& blank, const std::vector<SizeValues>& sizes,
                   std::vector<Attempt>& attempts) {
  std::vector<Survey> surveys(attempts.size());
  run_in_parallel(
      surveys.size(),
      [&](size_t index) {
        surveys[index] = survey(options, {attempts[index].candidate.bindings}, blank);
      },
      options.jobs);
  const auto first = std::ranges::find(surveys, "", &Survey::refusal);
  for (size_t index = 0; index < surveys.size(); ++index) {
    const Survey& each = surveys[index];
    attempts[index].candidate.interface =
        std::ranges::find(surveys, each.interface, &Survey::interface) - surveys.begin();
    const bool compares = first != surveys.end() && can_stand_in(each, *first) &&
                          passes::are_comparable(each.prediction, first->prediction);
    for (const SizeValues& values : sizes)
      attempts[index].times.push_back(compares ? time_at(each, values) : std::nullopt);
  }
}

// Those that have failed to compile set no standard.
void mark_unlikely(const std::vector<SizeValues>& sizes, std::vector<Attempt>& attempts) {
  for (Attempt& attempt : attempts) attempt.candidate.unlikely_at.clear();
  for (size_t at = 0; at < sizes.size(); ++at) {
    std::vector<int64_t> times;
    for (const Attempt& attempt : attempts)
      if (const auto& time = attempt.times[at]; time && attempt.candidate.refusal.empty())
        times.push_back(*time);
    if (times.size() <= kAlwaysLikely) continue;
    std::ranges::sort(times);
    const int64_t most =
        std::max(times[kAlwaysLikely - 1],
                 static_cast<int64_t>(kLikelySlowdown * static_cast<double>(times[0])));
    for (Attempt& attempt : attempts)
      if (attempt.candidate.refusal.empty() && attempt.times[at] > most)
        attempt.candidate.unlikely_at.push_back(sizes[at]);
  }
}

void compile_likely(const Options& options, const std::vector<SizeValues>& sizes,
                    std::vector<Attempt>& attempts,
                    FunctionRef<void(size_t done, size_t total)> on_compiled) {
  while (true) {
    mark_unlikely(sizes, attempts);
    std::vector<Attempt*> due;
    for (Attempt& attempt : attempts)
      if (!attempt.is_tried &&
          (sizes.empty() || attempt.candidate.unlikely_at.size() < sizes.size()))
        due.push_back(&attempt);
    if (due.empty()) break;
    std::mutex mutex;
    size_t done = 0;
    on_compiled(done, due.size());
    const auto compile_one = [&](size_t index) {
      compile_attempt(options, *due[index]);
      const std::scoped_lock lock(mutex);
      on_compiled(++done, due.size());
    };
    run_in_parallel(due.size(), compile_one, options.jobs);
  }
  for (Attempt& attempt : attempts)
    if (!attempt.is_tried) attempt.candidate.refusal = "the cost model rules it out";
}

// The file's own defaults come first. The others stand in if those do not compile or run.
std::vector<Attempt> plan_references(const std::vector<Attempt>& attempts) {
  std::vector<Configuration> compiled;
  for (const Attempt& attempt : attempts)
    if (attempt.compiled) compiled.push_back(attempt.candidate.bindings);
  if (compiled.empty()) {
    const Attempt& first = attempts.front();
    CompileError error(first.error.location, first.error.message, first.error.notes);
    error.diagnostic.notes.push_back(
        {{}, fmt::format("no candidate compiles; this is {}", describe(first.candidate.bindings))});
    throw error;
  }
  std::vector<Attempt> references;
  for (const Configuration& bindings : {Configuration(), compiled.front(), compiled.back()})
    references.push_back(
        {{.bindings = bindings, .name = fmt::format("reference{}", references.size())}, true});
  if (compiled.size() == 1) references.pop_back();
  return references;
}

}  // namespace

CandidateSet compile_candidates(Options options, const Member& member,
                                const std::vector<SizeValues>& sizes,
                                FunctionRef<void(size_t done, size_t total)> on_compiled) {
  const toolkit::Toolkit toolkit = toolkit::Toolkit::find(options.cuda_path);
  CandidateSet set = {.architecture = options.targets.front().name, .member = member.bindings};
  if (!options.config_file.empty()) set.config = toolkit::read_file(options.config_file);
  options.defines.insert(options.defines.end(), member.bindings.begin(), member.bindings.end());
  options.axes.clear();
  options.takes_first_configuration = options.ignores_config_cases = true;
  const std::vector<Member> alone(1);
  const Build blank = plan_units(options, {options.entry}, alone)[0][0];

  std::vector<Attempt> attempts;
  for (const Configuration& bindings : distinct_space(options, blank))
    attempts.push_back(
        {{.bindings = bindings, .name = fmt::format("candidate{}", attempts.size())}});
  predict_times(options, blank, sizes, attempts);
  compile_likely(options, sizes, attempts, on_compiled);

  std::vector<Attempt> references = plan_references(attempts);
  run_in_parallel(
      references.size(), [&](size_t index) { compile_attempt(options, references[index]); },
      options.jobs);

  std::vector<std::string_view> objects;
  for (const std::vector<Attempt>* group : {&attempts, &references}) {
    for (const Attempt& attempt : *group) {
      (attempt.is_reference ? set.references : set.candidates).push_back(attempt.candidate);
      if (!attempt.compiled) continue;
      objects.emplace_back(attempt.compiled->artifact);
      set.inputs = attempt.compiled->inputs;
    }
  }
  std::erase(set.inputs, options.config_file);  // A result may replace the file that it extends.
  set.library = toolkit::link_shared(toolkit, objects);
  return set;
}

std::vector<ir::Parameter> parameters_of(const Candidate& candidate) {
  return tir::read_module(syntax::make_source(candidate.name, candidate.signature)).host.parameters;
}

}  // namespace tirc::compiler
