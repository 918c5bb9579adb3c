#include "compiler/survey.h"

#include "compiler/dispatch.h"
#include "compiler/pass_runner.h"
#include "ir/arith/evaluator.h"

namespace tirc::compiler {
namespace {

// The model works on what this pass would be given.
constexpr std::string_view kPlanningPass = "plan-grid";

}  // namespace

Survey survey(Options options, const Choice& choice, Build build) {
  options.print_after.clear();
  Survey result;
  report_failures(build.diagnostics, [&] {
    if (!load_source(options, choice, build)) return;
    result.parameters = build.code.module.host.parameters;
    result.interface = interface_of(build.code.module.host);
    if (run_passes_before(kPlanningPass, options, build) && options.optimize)
      result.prediction = passes::predict(build.code.module, make_context(options, build));
  });
  result.description = describe(choice, build);
  if (build.diagnostics.has_errors()) result.refusal = first_error(build);
  return result;
}

bool can_stand_in(const Survey& other, const Survey& first) {
  return other.refusal.empty() && other.interface == first.interface &&
         passes::reaches_as_far(other.prediction, first.prediction) &&
         passes::is_as_careful(other.prediction, first.prediction);
}

std::optional<int64_t> time_at(const Survey& survey, const SizeValues& sizes) {
  if (!survey.prediction.time) return std::nullopt;
  std::vector<ir::Var> vars;
  std::vector<int64_t> values;
  for (const ir::Parameter& parameter : survey.parameters) {
    if (parameter.tensor || !sizes.contains(parameter.name)) continue;
    vars.push_back(parameter.scalar);
    values.push_back(sizes.at(parameter.name));
  }
  const auto evaluate = ir::Evaluator::prepare(survey.prediction.time, vars);
  return evaluate ? std::optional((*evaluate)(values)) : std::nullopt;
}

}  // namespace tirc::compiler
