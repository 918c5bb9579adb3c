#include "passes/grid/winners.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>
#include <ranges>

#include "ir/arith/evaluator.h"

namespace tirc::passes {
namespace {

constexpr size_t kMostWinners = 24;
// The least share of the time that one more kernel must save, in the mean over the sizes.
constexpr double kWorthwhileGain = 0.001;

// Several sizes take these values in random combinations.
constexpr std::array<int64_t, 37> kTypicalSizes = {
    1,    8,    16,   24,   32,   48,   64,   80,   96,   128,  160,  192,  256,
    320,  384,  448,  512,  600,  700,  768,  850,  1024, 1150, 1280, 1400, 1536,
    1800, 2048, 2300, 2700, 3072, 3500, 4096, 5000, 6144, 8192, 16384};

// A tiling's time jumps where the size passes a multiple of its tile, so one size takes the last
// value of every step of 16 at first, and then steps of a sixteenth of itself at most.
std::vector<Shape> sample_one_size() {
  std::vector<Shape> samples = {{1}, {8}};
  for (uint64_t size = 16; size <= kTypicalSizes.back();
       size += std::max<uint64_t>(16, std::bit_floor(size) / 16))
    samples.push_back({static_cast<int64_t>(size)});
  return samples;
}

std::vector<Shape> sample_sizes(size_t count) {
  if (count == 0) return {{}};
  if (count == 1) return sample_one_size();
  std::vector<Shape> samples;
  // At most one size of a GEMM is very small.
  constexpr size_t kCombinations = 64, kFirstLarge = 12;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): builds must repeat.
  for (size_t number = 0; number < kCombinations; ++number) {
    Shape& sample = samples.emplace_back();
    for (size_t size = 0; size < count; ++size) {
      const size_t first = size == number % count ? 0 : kFirstLarge;
      sample.push_back(kTypicalSizes[first + random() % (kTypicalSizes.size() - first)]);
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
  // The first steps of one size are the longest, as ratios go.
  for (size_t at = 1; sizes.size() == 1 && at < samples.size(); ++at)
    weights[at] *= std::clamp(16.0 * std::log(1.0 * samples[at][0] / samples[at - 1][0]), 1.0, 8.0);
  std::vector<double> least = logs[0];
  for (const std::vector<double>& row : logs)
    std::ranges::transform(least, row, least.begin(), std::ranges::min);
  // A size that is far slower than it could be counts for more than several that are a little.
  const auto regret = [&](size_t index, size_t at) {
    constexpr double kFarSlower = 0.05;
    const double loss = logs[index][at] - least[at];
    return loss + loss * std::min(loss / kFarSlower, 4.0);
  };

  std::vector<size_t> chosen = {0}, fastest(samples.size(), 0);
  const auto gain_of = [&](size_t index) {
    double gain = 0;
    for (size_t at = 0; at < samples.size(); ++at)
      gain += std::max(regret(fastest[at], at) - regret(index, at), 0.0) * weights[at];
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
