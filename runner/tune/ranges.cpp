#include "runner/tune/ranges.h"

#include <algorithm>
#include <set>

#include "codegen/toolkit/files.h"

namespace tirc::runner {
namespace {

using Status = Result::Status;

// Timings are no more exact than this, and each range costs code.
constexpr double kWorthwhileSpeedup = 1.02;

}  // namespace

std::vector<Range> find_ranges(const std::map<int64_t, std::vector<Result>>& results) {
  std::set<const compiler::Candidate*> right, failed;
  for (const auto& [value, ranked] : results) {
    for (const Result& each : ranked) {
      if (each.status == Status::Right) right.insert(each.candidate);
      if (each.status == Status::Wrong || each.status == Status::Faulted)
        failed.insert(each.candidate);
    }
  }
  std::erase_if(right, [&](const auto* each) { return failed.contains(each); });
  // One C function serves all the ranges, and the first candidate says what it takes.
  if (results.size() > 1 && !right.empty())
    std::erase_if(right, [interface = (*right.begin())->interface](const auto* each) {
      return each->interface != interface;
    });

  std::vector<Range> ranges;
  for (const auto& [value, ranked] : results) {
    const auto best = std::ranges::find_if(ranked, [&](const Result& each) {
      return each.status == Status::Right && right.contains(each.candidate);
    });
    if (best == ranked.end())
      toolkit::fail(results.size() > 1 ? "no candidate gives the right result at every size"
                                       : "no candidate gives the right result");
    auto taken = ranges.empty()
                     ? ranked.end()
                     : std::ranges::find(ranked, ranges.back().winner, &Result::candidate);
    if (taken == ranked.end() || taken->status != Status::Right ||
        taken->seconds > best->seconds * kWorthwhileSpeedup) {
      taken = best;
      ranges.push_back({best->candidate});
    }
    ranges.back().seconds[value] = taken->seconds;
  }
  return ranges;
}

}  // namespace tirc::runner
