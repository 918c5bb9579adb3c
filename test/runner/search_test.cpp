#include "runner/tune/search.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace tirc::runner {
namespace {

using Verdict = Answer::Verdict;

TEST(Search, RetimesTheClosestAndDropsOneThatThenFaults) {
  compiler::CandidateSet set;
  for (const char* name : {"slow", "lucky", "steady", "wrong", "flaky"})
    set.candidates.push_back({.name = name});
  set.references = {{.refusal = "too large"}, {}, {}};
  const Answer brief[] = {
      {.seconds = 20}, {.seconds = 10}, {.seconds = 10.2}, {Verdict::Wrong}, {.seconds = 9.9}};
  const Answer careful[] = {{}, {.seconds = 10.4}, {.seconds = 10.1}, {}, {Verdict::Faulted}};

  std::string order;
  const auto ask = [&](const Job& job) {
    if (job.kind == Job::Kind::Time) return careful[job.candidate];
    return job.reference != 2                 ? Answer{Verdict::Faulted}
           : job.kind == Job::Kind::Reference ? Answer{}
                                              : brief[job.candidate];
  };
  for (const Result& result : search(set, ask))
    order += fmt::format("{}:{} ", result.candidate->name, name_of(result.status));
  EXPECT_EQ(order, "steady:right lucky:right slow:right wrong:wrong flaky:faulted ");
}

TEST(Worker, KeepsItsStateUntilItDiesOrHangs) {
  int served = 0;
  Worker worker(
      [&](const Job& job) {
        if (job.candidate == 1) _exit(1);
        if (job.candidate == 2) pause();
        return Answer{.text = std::to_string(++served)};
      },
      2);
  std::string answers;
  for (const size_t job : {0, 0, 1, 0, 2, 0}) answers += worker.ask({.candidate = job}).text + "; ";
  EXPECT_EQ(answers, "1; 2; the process that ran it died; 1; it did not end within 2 s; 1; ");
}

}  // namespace
}  // namespace tirc::runner
