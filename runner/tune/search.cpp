#include "runner/tune/search.h"

#include <algorithm>
#include <tuple>

#include "codegen/toolkit/files.h"
#include "runner/tune/progress.h"

namespace tirc::runner {
namespace {

using Ask = FunctionRef<Answer(const Job&)>;
using Status = Result::Status;

// The first timing is brief, and a GPU's clock drifts; so those close to the best are timed again,
// in turns.
constexpr size_t kMostFinalists = 4;
constexpr double kFinalistMargin = 1.05;
constexpr size_t kFinalRounds = 3;

size_t choose_reference(const compiler::CandidateSet& set, Ask ask) {
  std::string problem;
  for (size_t index = 0; index < set.references.size(); ++index) {
    problem = set.references[index].refusal;
    if (!problem.empty()) continue;
    const Answer answer = ask({.kind = Job::Kind::Reference, .reference = index});
    if (answer.verdict == Answer::Verdict::Good) return index;
    problem = answer.text;
  }
  if (set.references.empty()) return 0;
  toolkit::fail(fmt::format(
      "the program does not run at -O0, so there is nothing to check the candidates against: {}",
      problem));
}

void record(const Answer& answer, Result& result) {
  if (answer.verdict == Answer::Verdict::Wrong) result.status = Status::Wrong;
  if (answer.verdict == Answer::Verdict::Faulted) result.status = Status::Faulted;
  result.seconds = answer.seconds;
  result.reason = answer.text;
}

void rank(std::vector<Result>::iterator first, std::vector<Result>::iterator last) {
  std::sort(first, last, [](const Result& a, const Result& b) {
    return std::tie(a.status, a.seconds, a.candidate) < std::tie(b.status, b.seconds, b.candidate);
  });
}

std::vector<Result> try_each(const compiler::CandidateSet& set, size_t reference, Ask ask) {
  const Progress progress("trying");
  std::vector<Result> results;
  double best = 0;
  for (const compiler::Candidate& candidate : set.candidates) {
    const size_t index = results.size();
    progress.show(index, set.candidates.size(),
                  best > 0 ? fmt::format("best {:.2f} us", best * 1e6) : "");
    const bool skipped = !candidate.refusal.empty();
    results.push_back(
        {&candidate, skipped ? Status::Skipped : Status::Right, 0, candidate.refusal});
    if (!skipped) record(ask({Job::Kind::Check, index, reference}), results.back());
    const double seconds = results.back().seconds;
    if (seconds > 0 && (best == 0 || seconds < best)) best = seconds;
  }
  return results;
}

size_t count_finalists(const std::vector<Result>& ranked) {
  size_t count = 0;
  while (count < std::min(ranked.size(), kMostFinalists) && ranked[count].seconds > 0 &&
         ranked[count].seconds <= ranked.front().seconds * kFinalistMargin)
    ++count;
  return count;
}

void time_finalists(const compiler::CandidateSet& set, std::vector<Result>& ranked, Ask ask) {
  const size_t count = count_finalists(ranked);
  if (count < 2) return;
  const Progress progress("retiming");
  std::vector<std::vector<double>> times(count);
  for (size_t turn = 0; turn < count * kFinalRounds; ++turn) {
    if (turn % kFinalRounds == 0) progress.show(turn / kFinalRounds, count);
    Result& result = ranked[turn % count];
    if (result.status != Status::Right) continue;
    record(ask({Job::Kind::Time, static_cast<size_t>(result.candidate - set.candidates.data())}),
           result);
    std::vector<double>& seen = times[turn % count];
    seen.insert(std::upper_bound(seen.begin(), seen.end(), result.seconds), result.seconds);
    if (result.status == Status::Right) result.seconds = seen[seen.size() / 2];
  }
  // Only the finalists' new times compare with each other, unless one has faulted.
  const auto others = ranked.begin() + count;
  rank(ranked.begin(), others);
  if (std::prev(others)->status != Status::Right) rank(ranked.begin(), ranked.end());
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::string_view kNames[] = {"right", "wrong", "faulted", "skipped"};
  return kNames[static_cast<size_t>(status)];
}

std::vector<Result> search(const compiler::CandidateSet& set, Ask ask) {
  std::vector<Result> results = try_each(set, choose_reference(set, ask), ask);
  rank(results.begin(), results.end());
  time_finalists(set, results, ask);
  return results;
}

}  // namespace tirc::runner
