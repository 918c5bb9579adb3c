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

size_t index_of(const Result& result, const compiler::CandidateSet& set) {
  return result.candidate - set.candidates.data();
}

Result untried(const compiler::Candidate& candidate, const compiler::SizeValues& sizes) {
  const bool is_built = candidate.refusal.empty();
  if (is_built ? std::ranges::count(candidate.unlikely_at, sizes) > 0
               : !candidate.unlikely_at.empty())
    return {&candidate, Status::Unlikely};
  return {&candidate, is_built ? Status::Right : Status::Skipped, 0, candidate.refusal};
}

// Those of this status that were built.
void try_each(const compiler::CandidateSet& set, size_t reference, Status status,
              std::vector<Result>& results, Ask ask) {
  std::vector<Result*> due;
  for (Result& result : results)
    if (result.status == status && result.candidate->refusal.empty()) due.push_back(&result);
  const Progress progress("trying");
  double best = 0;
  for (size_t done = 0; done < due.size(); ++done) {
    Result& result = *due[done];
    progress.show(done, due.size(), best > 0 ? fmt::format("best {:.2f} us", best * 1e6) : "");
    result.status = Status::Right;
    record(ask({Job::Kind::Check, index_of(result, set), reference}), result);
    if (result.seconds > 0 && (best == 0 || result.seconds < best)) best = result.seconds;
  }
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
    record(ask({Job::Kind::Time, index_of(result, set)}), result);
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
  constexpr std::string_view kNames[] = {"right", "wrong", "faulted", "skipped", "unlikely"};
  return kNames[static_cast<size_t>(status)];
}

std::vector<Result> search(const compiler::CandidateSet& set, Ask ask,
                           const compiler::SizeValues& sizes) {
  const size_t reference = choose_reference(set, ask);
  std::vector<Result> results;
  results.reserve(set.candidates.size());
  for (const compiler::Candidate& each : set.candidates) results.push_back(untried(each, sizes));
  try_each(set, reference, Status::Right, results, ask);
  if (std::ranges::count(results, Status::Right, &Result::status) == 0)
    try_each(set, reference, Status::Unlikely, results, ask);
  rank(results.begin(), results.end());
  time_finalists(set, results, ask);
  return results;
}

}  // namespace tirc::runner
