#include "passes/memory/ownership.h"

#include <algorithm>

#include "passes/analysis/injectivity.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostPoints = 1 << 14;
constexpr int kSeveralThreads = -1;

bool is_plain_element(const Access& access) {
  return access.form == Access::Form::Element && access.view.type == access.view.storage->type;
}

// The thread is `index / step`, up to a constant and a multiple of the size of its set.
Shape digit_formula(const Expr& index, int lanes, const Var& thread, Site& site) {
  Analyzer& analyzer = site.analyzer();
  const int64_t step = slope(index, thread, analyzer).value_or(0), count = site.thread_count();
  if (step <= 0 || step % lanes != 0) return {};
  const Congruence rest = analyzer.congruence(analyzer.simplify(index / step - thread));
  if (rest.modulus % count != 0) return {};
  return {step, site.first_thread(), count, (rest.remainder % count + count) % count};
}

// The index depends on the thread alone, and no two threads have the same. The leading 0 tells
// this from a digit_formula.
Shape table_formula(const Expr& index, const Var& thread, ThreadRange threads) {
  const std::optional<Evaluator> evaluator = Evaluator::prepare(index, {thread});
  if (!evaluator) return {};
  Shape formula = {0, threads.first};
  std::set<int64_t> seen;
  for (int64_t each = threads.first; each < threads.end; ++each)
    if (!seen.insert(formula.emplace_back((*evaluator)({&each, 1}))).second) return {};
  return formula;
}

}  // namespace

std::optional<OwnerRule> owner_rule(const Access& access, const Var& thread, Site& site) {
  if (!is_plain_element(access)) return std::nullopt;
  const Exprs indices = is_whole(access.view)
                            ? access.indices
                            : Exprs{logical_offset(access.view, access.indices, kInt64)};
  for (int dim = 0; dim < indices.size(); ++dim) {
    if (!uses(indices[dim], thread)) continue;
    const int lanes = dim + 1 == indices.size() ? access.lanes : 1;
    Shape formula = digit_formula(indices[dim], lanes, thread, site);
    if (formula.empty() && lanes == 1)
      formula = table_formula(indices[dim], thread, site.thread_set());
    if (!formula.empty()) return OwnerRule{is_whole(access.view) ? dim : -1, formula};
  }
  return std::nullopt;
}

// Each digit of the thread's number is a digit of one index.
std::optional<OwnerRule> owner_rule(const Access& access, const Parallel& loop, const Site& site) {
  if (!loop.layout || !is_plain_element(access) || !is_whole(access.view) || access.lanes > 1)
    return std::nullopt;
  // Only the first replica writes memory, but all may read it.
  if (loop.layout->is_replicated() && !access.writes && touches(loop.body, Space::Fragment))
    return std::nullopt;
  OwnerRule rule{-2, {site.first_thread()}};
  for (const Digit& digit : loop.layout->thread) {
    int64_t dim = Digit::kReplica;
    if (digit.dim != Digit::kReplica) {
      dim = std::ranges::find_if(
                access.indices,
                [&](const Expr& index) { return index.same_as(loop.vars[digit.dim]); }) -
            access.indices.begin();
      if (dim == std::ssize(access.indices)) return std::nullopt;
    }
    rule.formula.insert(rule.formula.end(), {digit.extent, dim, digit.stride});
  }
  return rule;
}

std::optional<ThreadFootprint> ThreadFootprint::of(const Access& access, const Var& thread,
                                                   Analyzer& analyzer) {
  if (!is_plain_element(access)) return std::nullopt;
  const Expr offset = logical_offset(access.view, access.indices, kInt64);
  std::vector<Var> vars = with_variables_of(offset, {thread});
  std::erase_if(vars, [](const Var& var) { return !var.type().is_integer(); });
  ThreadFootprint footprint;
  int64_t points = 1;
  for (const Var& var : vars) {
    const Interval range = footprint.ranges_.emplace_back(analyzer.bounds(var));
    if (range.min < -kMostPoints || range.max > kMostPoints || range.max < range.min)
      return std::nullopt;
    points *= range.max - range.min + 1;
    if (points > kMostPoints) return std::nullopt;
  }
  const std::optional<Evaluator> element = Evaluator::prepare(offset, vars);
  if (!element) return std::nullopt;
  footprint.element_ = *element;
  footprint.lanes_ = access.lanes;
  return footprint;
}

bool ThreadFootprint::meets(const ThreadFootprint& other) const {
  return any_common(other, [](int a, int b) { return a != b || a == kSeveralThreads; });
}

bool ThreadFootprint::exchanges_with(const ThreadFootprint& other) const {
  return any_common(
      other, [](int a, int b) { return a != b && a != kSeveralThreads && b != kSeveralThreads; });
}

const ThreadFootprint::Owners& ThreadFootprint::owners() const {
  if (!owners_.empty()) return owners_;
  std::map<int64_t, int> found;
  Shape values;
  for (const Interval& range : ranges_) values.push_back(range.min);
  do {
    const int64_t first = element_(values);
    for (int lane = 0; lane < lanes_; ++lane) {
      int& owner = found.try_emplace(first + lane, values[0]).first->second;
      if (owner != values[0]) owner = kSeveralThreads;
    }
  } while (next_point(values, ranges_));
  owners_.assign(found.begin(), found.end());
  return owners_;
}

bool ThreadFootprint::any_common(const ThreadFootprint& other,
                                 FunctionRef<bool(int, int)> test) const {
  const Owners &ours = owners(), &theirs = other.owners();
  if (ours.back().first < theirs.front().first || theirs.back().first < ours.front().first)
    return false;
  auto match = theirs.begin();
  for (const auto& [element, owner] : ours) {
    while (match != theirs.end() && match->first < element) ++match;
    if (match != theirs.end() && match->first == element && test(owner, match->second)) return true;
  }
  return false;
}

}  // namespace tirc::passes
