#include "runner/tune/search.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "compiler/config.h"
#include "runner/tune/files.h"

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

TEST(Search, TriesTheUnlikelyOnlyIfNoOtherIsRight) {
  const compiler::SizeValues few = {{"m", 1}};
  compiler::CandidateSet set;
  set.candidates = {{.name = "large", .unlikely_at = {few}},
                    {.name = "small"},
                    {.refusal = "ruled out", .name = "unbuilt", .unlikely_at = {few}}};
  const auto order = [&](const compiler::SizeValues& sizes, Verdict of_small) {
    const auto ask = [&](const Job& job) {
      return job.candidate == 0 ? Answer{.seconds = 1} : Answer{of_small, 2};
    };
    std::string text;
    for (const Result& result : search(set, ask, sizes))
      text += fmt::format("{}:{} ", result.candidate->name, name_of(result.status));
    return text;
  };
  EXPECT_EQ(order(few, Verdict::Good), "small:right large:unlikely unbuilt:unlikely ");
  EXPECT_EQ(order(few, Verdict::Wrong), "large:right small:wrong unbuilt:unlikely ");
  EXPECT_EQ(order({{"m", 9}}, Verdict::Good), "large:right small:right unbuilt:unlikely ");
}

TEST(Ranges, FollowTheWinnersAndReadBack) {
  compiler::CandidateSet set = {"sm_90a"};
  for (const char* tile : {"16", "64", "128", "256", "512"})
    set.candidates.push_back({{{"tile", tile}}});
  set.candidates[4].interface = 4;
  // At 16 the second gains too little. The fourth is wrong at 1, and the last takes other tensors.
  const std::map<int64_t, std::vector<double>> seconds = {{1, {10, 12, 20, 0, 1}},
                                                          {16, {12.1, 12, 20, 30, 1}},
                                                          {64, {30, 13, 20, 30, 1}},
                                                          {512, {90, 60, 40, 30, 1}},
                                                          {4096, {900, 500, 300, 200, 1}}};
  std::map<int64_t, std::vector<Result>> results;
  for (const auto& row : seconds)
    results[row.first] = search(set, [&](const Job& job) {
      const double taken = row.second[job.candidate];
      return Answer{taken > 0 ? Verdict::Good : Verdict::Wrong, taken};
    });

  const std::string old = R"({"version": 1, "bindings": {"stages": 3}})";
  const std::string text = extend_configuration(old, set, "mock", "m", find_ranges(results));
  const compiler::Config config =
      compiler::read_config(text, "best.json", find_target("sm_90a").value());
  EXPECT_EQ(compiler::describe(config.bindings), "stages=3");
  std::string cases;
  for (const compiler::ConfigCase& each : config.cases)
    cases += fmt::format("{} to {}; ", compiler::describe(each.bindings),
                         each.up_to.empty() ? -1 : each.up_to.at("m"));
  EXPECT_EQ(cases, "tile=16 to 16; tile=64 to 64; tile=128 to -1; ");
  EXPECT_EQ(extend_configuration(text, set, "mock", "m", find_ranges(results)), text);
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
