#include "passes/grid/winners.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>

#include "ir/arith/evaluator.h"

namespace tirc::passes {
namespace {

constexpr size_t kMostWinners = 14;
// The least share of the time that one more kernel must save, in the mean over the sizes.
constexpr double kWorthwhileGain = 0.002;

// One size takes each of these values. Several take them in random combinations.
std::vector<Shape> sample_sizes(size_t count) {
  static const Shape kValues = {1,    8,    16,   24,   32,   48,   64,   80,   96,   128,
                                160,  192,  256,  320,  384,  448,  512,  600,  700,  768,
                                850,  1024, 1150, 1280, 1400, 1536, 1800, 2048, 2300, 2700,
                                3072, 3500, 4096, 5000, 6144, 8192, 16384};
  if (count == 0) return {{}};
  std::vector<Shape> samples;
  if (count == 1) {
    for (const int64_t value : kValues) samples.push_back({value});
    return samples;
  }
  // At most one size of a GEMM is very small.
  constexpr size_t kCombinations = 64, kFirstLarge = 12;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): builds must repeat.
  for (size_t number = 0; number < kCombinations; ++number) {
    Shape& sample = samples.emplace_back();
    for (size_t size = 0; size < count; ++size) {
      const size_t first = size == number % count ? 0 : kFirstLarge;
      sample.push_back(kValues[first + random() % (kValues.size() - first)]);
    }
  }
  return samples;
}

std::string describe_sizes(const Var& size, const std::vector<Shape>& samples,
                           const std::vector<size_t>& fastest, size_t winner) {
  std::vector<std::string> runs;
  for (size_t first = 0; first < samples.size(); ++first) {
    if (fastest[first] != winner) continue;
    size_t last = first;
    while (last + 1 < samples.size() && fastest[last + 1] == winner) ++last;
    runs.push_back(last == first ? fmt::format("{}", samples[first][0])
                                 : fmt::format("{} to {}", samples[first][0], samples[last][0]));
    first = last;
  }
  return runs.empty() ? "" : fmt::format("{} = {}", size.name(), fmt::join(runs, ", "));
}

// Each reaches up to the samples on either side.
std::vector<Interval> find_spans(const std::vector<Shape>& samples,
                                 const std::vector<size_t>& fastest, size_t winner) {
  std::vector<Interval> spans;
  for (size_t at = 0; at < samples.size(); ++at)
    if (fastest[at] == winner)
      spans.push_back({at == 0 ? INT64_MIN : samples[at - 1][0] + 1,
                       at + 1 == samples.size() ? INT64_MAX : samples[at + 1][0] - 1});
  return spans;
}

}  // namespace

bool may_win(const Winner& winner, Analyzer& facts) {
  if (!winner.size) return true;
  const Interval known = facts.bounds(winner.size);
  return std::ranges::any_of(winner.spans, [&](const Interval& span) {
    return span.min <= known.max && known.min <= span.max;
  });
}

std::vector<Winner> choose_winners(const Exprs& times) {
  std::vector<Var> sizes;
  for (const Expr& time : times) sizes = with_variables_of(time, sizes);
  const std::vector<Shape> samples = sample_sizes(sizes.size());
  std::vector<std::vector<double>> logs;
  for (const Expr& time : times) {
    const std::optional<Evaluator> evaluate = Evaluator::prepare(time, sizes);
    if (!evaluate) return {};
    std::vector<double>& row = logs.emplace_back();
    for (const Shape& sample : samples)
      row.push_back(std::log(static_cast<double>(std::max<int64_t>((*evaluate)(sample), 1))));
  }

  // A call that is over within a few launches' time has little to gain.
  constexpr double kShortCallPicoseconds = 10e6;
  std::vector<double> weights;
  for (const double log : logs[0])
    weights.push_back(std::pow(std::min(std::exp(log) / kShortCallPicoseconds, 1.0), 4));

  std::vector<size_t> chosen = {0}, fastest(samples.size(), 0);
  const auto gain_of = [&](size_t index) {
    double gain = 0;
    for (size_t at = 0; at < samples.size(); ++at)
      gain += std::max(logs[fastest[at]][at] - logs[index][at], 0.0) * weights[at];
    return gain / static_cast<double>(samples.size());
  };
  while (chosen.size() < kMostWinners) {
    const size_t best = std::ranges::max(std::views::iota(size_t{0}, times.size()), {}, gain_of);
    if (gain_of(best) <= (sizes.empty() ? 0 : kWorthwhileGain)) break;
    chosen.push_back(best);
    for (size_t at = 0; at < samples.size(); ++at)
      if (logs[best][at] < logs[fastest[at]][at]) fastest[at] = best;
  }

  std::vector<Winner> winners;
  for (const size_t index : chosen) {
    if (std::ranges::count(fastest, index) == 0 && (index > 0 || sizes.empty())) continue;
    double sum = 0;
    for (size_t at = 0; at < samples.size(); ++at) sum += logs[fastest[at]][at];
    winners.push_back({index, std::llround(std::exp(sum / static_cast<double>(samples.size())))});
    if (sizes.size() != 1) continue;
    winners.back().sizes = describe_sizes(sizes[0], samples, fastest, index);
    winners.back().size = sizes[0];
    winners.back().spans = find_spans(samples, fastest, index);
  }
  return winners;
}

}  // namespace tirc::passes
