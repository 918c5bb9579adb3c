#include "compiler/choice.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "codegen/toolkit/files.h"
#include "compiler/dispatch.h"
#include "compiler/outputs.h"
#include "compiler/survey.h"
#include "compiler/threads.h"
#include "passes/grid/winners.h"

namespace tirc::compiler {
namespace {

using frontend::Configuration;
using Lower = FunctionRef<void(Overflow, Build&)>;

// The model is too coarse to pass over the first configuration for less than this part of its time.
constexpr int kMarginDivisor = 32;
// Each may become several kernels in turn.
constexpr size_t kMostJoined = 4;
// An error that the survey does not reach may well be common to all.
constexpr int kMostFailures = 16;

// A measurement outweighs the model, and its file may leave names to the first configuration.
bool was_measured(const Configuration& configuration, const Build& build) {
  return std::ranges::any_of(configuration, [&](const frontend::Binding& each) {
    return binds(build.config.bindings, each.name);
  });
}

// All but the one that `loaded` has.
std::vector<Choice> other_autotune_choices(const Options& options, const Build& loaded) {
  std::vector<Configuration> space;
  try {
    space = frontend::find_space(make_request(options, loaded), {});
  } catch (const CompileError&) {
    return {};  // The kernel may still compile with its defaults.
  }
  std::set<std::string> seen = {describe(Configuration()), describe(Choice(), loaded)};
  std::vector<Choice> choices;
  for (size_t index = 0; index < space.size(); ++index) {
    if (was_measured(space[index], loaded)) return {};
    std::erase_if(space[index],
                  [&](const frontend::Binding& each) { return binds(loaded.bindings, each.name); });
    if (seen.insert(describe(space[index])).second) choices.push_back({.configuration = index});
  }
  return choices;
}

// Builds run side by side too.
size_t survey_threads(const Options& options, const Build& build) {
  if (!options.axes.empty() || build.is_one_of_several) return 1;
  return options.jobs == 0 ? kFewThreads
                           : std::max<size_t>(options.jobs / options.targets.size(), 1);
}

class Chooser {
 public:
  Chooser(const Options& options, const Build& blank, std::vector<Choice> choices, Lower lower)
      : options_(options),
        blank_(blank),
        choices_(std::move(choices)),
        lower_(lower),
        open_(choices_.size()) {
    std::iota(open_.begin(), open_.end(), 0);
  }

  // Null if nothing compiles.
  std::optional<Build> run() {
    survey_first(1);
    if (!reference()) refusals_[0] = surveys_.front().refusal;
    while (failures_ < kMostFailures) {
      const std::vector<Pick> picks = pick();
      if (picks.empty()) break;
      if (std::optional<Build> build = attempt(picks)) return build;
      if (picks.size() == 1) continue;
      const size_t before = open_.size();
      for (const Pick& each : picks) attempt({each});
      if (open_.size() == before) std::erase(open_, picks.back().choice);
    }
    return std::nullopt;
  }

 private:
  struct Pick {
    size_t choice;
    ir::Expr time;  // In terms of the reference's parameters.
    std::string reason;
    ir::Expr range;  // A condition on the size, outside which it is never the fastest.
  };

  void survey_first(size_t count) {
    const size_t done = surveys_.size();
    if (count <= done) return;
    surveys_.resize(count);
    timed(times_, blank_.code.target.name, "rank", [&] {
      run_in_parallel(
          count - done,
          [&](size_t at) { surveys_[done + at] = survey(options_, choices_[done + at], blank_); },
          survey_threads(options_, blank_));
    });
  }

  // The first that compiles so far. It fixes the C signature.
  const Survey* reference() const {
    const auto found = std::ranges::find(surveys_, "", &Survey::refusal);
    return found == surveys_.end() ? nullptr : &*found;
  }

  std::vector<Pick> pick() {
    const auto unranked = [&] {
      return std::vector<Pick>{{open_.front(), {}, "as the cost model has no opinion"}};
    };
    if (failures_ == 0 && reference() && !surveys_.front().prediction.time) return unranked();
    survey_first(choices_.size());
    const Survey* first = reference();
    std::erase_if(open_,
                  [&](size_t each) { return !first || !can_stand_in(surveys_[each], *first); });
    if (!first || open_.empty()) return {};
    const passes::Prediction& head = surveys_[open_.front()].prediction;
    if (!head.time) return unranked();

    std::vector<Pick> picks;
    for (const size_t choice : open_) {
      const Survey& each = surveys_[choice];
      if (passes::are_comparable(each.prediction, head))
        picks.push_back({choice, rebind(each.prediction.time, each.parameters, first->parameters)});
    }
    picks = fastest_of(picks);
    return picks.empty() ? unranked() : picks;
  }

  static std::vector<passes::Winner> winners_of(const std::vector<Pick>& picks) {
    ir::Exprs times;
    for (const Pick& each : picks) times.push_back(each.time);
    times.front() = times.front() - times.front() / kMarginDivisor;
    return passes::choose_winners(times);
  }

  static ir::Expr range_of(const passes::Winner& winner) {
    ir::Expr range = ir::boolean(true);
    if (winner.spans.empty()) return range;
    const int64_t least = winner.spans.front().min, most = winner.spans.back().max;
    if (least > INT64_MIN) range = ir::le(least, winner.size);
    return most < INT64_MAX ? ir::logical_and(range, ir::le(winner.size, most)) : range;
  }

  static std::vector<Pick> fastest_of(const std::vector<Pick>& all) {
    const std::vector<passes::Winner> winners = winners_of(all);
    std::vector<Pick> picks;
    for (const passes::Winner& winner : winners) {
      // The first is listed even if it is the fastest nowhere.
      if (winner.size && winner.spans.empty()) continue;
      picks.push_back(all[winner.index]);
      picks.back().range = range_of(winner);
      picks.back().reason = winner.sizes.empty() ? "" : ", as at " + winner.sizes;
    }
    if (picks.size() > kMostJoined) {
      picks.resize(kMostJoined);
      return fastest_of(picks);
    }
    for (Pick& each : picks)
      each.reason = picks.size() > 1 ? "where it is predicted fastest" + each.reason
                                     : fmt::format("predicted fastest of {}", all.size());
    return picks;
  }

  // time_0 = ...; time_1 = ...; if range_1 and time_1 < time_0: body 1; else: body 0
  // Under its range, plan-grid builds a body fewer variants.
  void join(const std::vector<Pick>& picks, const ir::Stmts& bodies, ir::Function& host) const {
    ir::Stmts lets;
    const auto named = [&](const char* name, const ir::Expr& value) {
      ir::Var var(name, ir::kInt64);
      lets.emplace_back(ir::Let{var, value}, host.location);
      return var;
    };
    const auto own = [&](const ir::Expr& expr) {
      return rebind(expr, reference()->parameters, host.parameters);
    };
    ir::Expr best = named("best", own(picks.front().time));
    for (size_t index = 1; index < picks.size(); ++index) {
      const ir::Expr time = named("time", own(picks[index].time));
      const ir::Expr wins = ir::logical_and(own(picks[index].range), ir::lt(time, best));
      host.body = {ir::If{wins, bodies[index], host.body}, host.location};
      best = named("best", ir::select(wins, time, best));
    }
    host.body = ir::seq({ir::seq(lets), host.body});
  }

  // A single pick that fails is closed.
  std::optional<Build> attempt(const std::vector<Pick>& picks) {
    std::vector<Choice> choices;
    for (const Pick& each : picks) choices.push_back(choices_[each.choice]);
    Build build = blank_;
    build.times = times_;
    report_failures(build.diagnostics, [&] {
      const ir::Stmts bodies = load_bodies(options_, choices, build);
      if (bodies.size() > 1) join(picks, bodies, build.code.module.host);
      if (!bodies.empty()) lower_(Overflow::Fails, build);
    });
    if (!build.diagnostics.has_errors()) {
      explain(picks, build);
      return build;
    }
    ++failures_;
    if (picks.size() == 1) {
      refusals_[picks.front().choice] = first_error(build);
      std::erase(open_, picks.front().choice);
    }
    return std::nullopt;
  }

  void explain(const std::vector<Pick>& picks, Build& build) const {
    const Location& location = build.code.module.host.location;
    for (const auto& [choice, why] : refusals_)
      build.diagnostics.remark(location,
                               fmt::format("{} gives way: {}", surveys_[choice].description, why));
    for (const Pick& each : picks) {
      build.configurations.push_back(surveys_[each.choice].description + ", " + each.reason);
      build.diagnostics.remark(location, "using the configuration " + build.configurations.back());
      build.passes_over_first |= each.choice > 0;
    }
  }

  const Options& options_;
  const Build& blank_;
  const std::vector<Choice> choices_;
  const Lower lower_;
  std::vector<size_t> open_;  // The choices that have not been ruled out, in order.
  std::vector<Survey> surveys_;
  std::map<size_t, std::string> refusals_;  // Of those that would have been taken.
  std::vector<StageTime> times_;
  int failures_ = 0;
};

bool may_choose(const Options& options) {
  // Which one is fastest depends on the sizes, and so would the order of summation.
  return options.optimize && !options.takes_first_configuration && !options.batch_invariant &&
         !is_stream(options.input) && !frontend::is_recording(options.input);
}

// Nothing where -D and the defaults leave no name open.
std::vector<std::string> describe_unranked(const Options& options, Choice choice,
                                           const Build& loaded) {
  Configuration overriding = make_request(options, loaded).defines;
  overriding.insert(overriding.end(), choice.bindings.begin(), choice.bindings.end());
  for (const frontend::Binding& each : loaded.config.bindings)
    if (!binds(overriding, each.name)) choice.bindings.push_back(each);
  if (choice.bindings.empty() && loaded.autotuned.value_or("").empty()) return {};
  return {describe(choice, loaded)};
}

std::vector<Choice> tried_choices(const Options& options, const Build& build) {
  if (options.tried.empty()) return {Choice()};
  if (frontend::is_recording(options.input) || options.input.ends_with(".tir") ||
      is_stream(options.input))
    toolkit::fail("--try needs a Python file, which it reads once for each candidate");
  std::vector<Choice> choices;
  for (Configuration& each : frontend::find_space(make_request(options, build), options.tried))
    choices.push_back({std::move(each)});
  return choices;
}

}  // namespace

void lower_best_choice(const Options& options, Build& build, Lower lower) {
  std::vector<Choice> choices = tried_choices(options, build);
  const Build blank = build;
  const bool is_loaded = load_source(options, choices.front(), build);
  if (!build.offered_entries.empty()) return;
  const bool is_tuned = !options.tried.empty() || build.autotuned;
  if (is_tuned) build.configurations = describe_unranked(options, choices.front(), build);
  if (is_tuned && may_choose(options)) {
    if (options.tried.empty())
      std::ranges::move(other_autotune_choices(options, build), std::back_inserter(choices));
    if (choices.size() > 1) {
      if (std::optional<Build> best = Chooser(options, blank, std::move(choices), lower).run()) {
        build = std::move(*best);
        return;
      }
    }
  }
  if (is_loaded) lower(Overflow::GoesLiteral, build);
}

}  // namespace tirc::compiler
