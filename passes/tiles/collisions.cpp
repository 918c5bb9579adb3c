#include "passes/tiles/collisions.h"

#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/injectivity.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostPoints = 1 << 14;
// Unknown numbers lie further apart than a dynamic extent is followed, so that offsets which only
// the author can tell apart never meet.
constexpr int64_t kLongestDynamic = 64, kLongestDynamicLine = 2048, kUnknownStep = 100'003;

// Where in its range each counter of the loops around stands.
enum class Sample { First, Second, Last };

class Trial {
 public:
  // With `line`, only that axis is followed, and much further.
  Trial(const Stmt& stmt, Sample sample, Site& site, std::optional<size_t> line = std::nullopt)
      : line_(line), loop_(*stmt.as<Parallel>()), own_(defined_vars(stmt)), sources_(loop_.body) {
    own_.insert(site.enclosing<Kernel>()->thread_vars[0].id());
    Analyzer& analyzer = site.analyzer();
    const Analyzer::Scope scope(analyzer);
    for (const Stmt& owner : site.device_owners()) {
      if (!owner.as<For>()) continue;
      const Var& var = owner.as<For>()->var;
      const Interval range = analyzer.bounds(var);
      if (range.max - range.min > kMostPoints) continue;
      const int64_t value = sample == Sample::Last
                                ? range.max
                                : std::min(range.min + (sample == Sample::Second), range.max);
      is_possible_ &= !analyzer.can_prove(ne(var, value));
      analyzer.assume(eq(var, value));
      known_.emplace_back(var, constant(var.type(), value));
    }
  }

  void run(const LoopAccess& write, const LoopAccess& read, bool written_first,
           IterationCollision& found) {
    if (!is_possible_) return;
    limits_ = limits_of(write);
    const bool same = equal(write.view, read.view) && equal(write.indices, read.indices);
    const bool by_dimension = equal(write.view, read.view);
    std::map<Shape, std::vector<Shape>> writers;
    bool is_certain = true;
    const auto note_write = [&](const Shape& element, const Shape& iteration) {
      writers[element].push_back(iteration);
    };
    if (!enumerate(write, same, by_dimension, is_certain, note_write)) return;
    enumerate(read, same, by_dimension, is_certain, [&](const Shape& element, const Shape& reader) {
      const auto entry = writers.find(element);
      if (entry == writers.end()) return;
      const std::vector<Shape>& all = entry->second;
      if (written_first && std::ranges::count(all, reader) > 0) return;
      // Any two differ only where one of them differs from the first.
      for (const Shape& writer : {all.front(), all.back()}) {
        for (size_t axis = 0; axis < reader.size(); ++axis)
          if (writer[axis] != reader[axis]) found.axes.insert(axis);
        found.reads_later |= writer < reader;
      }
    });
    found.is_certain &= is_certain;
  }

 private:
  // A dynamic extent ends before a store that every iteration makes would leave its shared tile.
  Exprs limits_of(const LoopAccess& write) const {
    Exprs limits;
    if (as_ints(loop_.extents) || write.view.space() != Space::Shared || can_leave(loop_.body) ||
        !write.conditions.empty() || !write.inner_loops.empty())
      return limits;
    for (size_t dim = 0; dim < write.indices.size(); ++dim)
      if (const Expr limit = lt(write.indices[dim], write.view.shape[dim]);
          Evaluator::prepare(limit, loop_.vars))
        limits.push_back(limit);
    return limits;
  }

  // Gives a number to each part that is the same in all iterations.
  Expr with_numbers(const Expr& expr) {
    const bool is_leaf = expr.as<Variable>() || expr.as<Load>();
    if (is_leaf && expr.type().is_integer() && expr.type().bits() >= 32 &&
        !sources_.any(expr, [&](const Expr& each) {
          return each.as<Variable>() && own_.contains(each.as<Variable>()->id) && is_counter(each);
        })) {
      for (const auto& [part, number] : known_)
        if (equal(part, expr)) return number;
      const int64_t rank = known_.size() + 1;
      return known_.emplace_back(expr, constant(expr.type(), rank * rank * kUnknownStep)).second;
    }
    const auto* called = expr.as<Call>();
    if (!called) return expr;
    Exprs args = called->args;
    for (Expr& arg : args) arg = with_numbers(arg);
    return {expr.type(), Call{called->op, args}};
  }

  // Whether a variable of the loop counts, and does not just name a value.
  bool is_counter(const Expr& var) const {
    return !contains(loop_.body, [&](const Stmt& each) {
      return each.as<Let>() && each.as<Let>()->var.same_as(var);
    });
  }

  // Calls `action` with each element and iteration; false if they cannot be told.
  bool enumerate(const LoopAccess& access, bool same, bool by_dimension, bool& is_certain,
                 FunctionRef<void(const Shape&, const Shape&)> action) {
    std::vector<Var> vars = loop_.vars;
    Exprs extents = loop_.extents, conditions = access.conditions;
    conditions.insert(conditions.end(), limits_.begin(), limits_.end());
    for (const Stmt& inner : access.inner_loops) {
      is_certain &= inner.as<For>() && !can_leave(inner.as<For>() ? inner.as<For>()->body : inner);
      if (!inner.as<For>()) continue;
      vars.push_back(inner.as<For>()->var);
      extents.push_back(inner.as<For>()->extent);
    }
    for (size_t dim = 0; dim < vars.size(); ++dim)
      if (!as_int(extents[dim])) conditions.push_back(lt(vars[dim], extents[dim]));

    Exprs parts =
        by_dimension ? access.indices : Exprs{logical_offset(access.view, access.indices, kInt64)};
    std::vector<Evaluator> tests, coordinates;
    for (const Expr& condition : conditions) {
      if (const auto test = Evaluator::prepare(with_numbers(condition), vars)) {
        tests.push_back(*test);
        continue;
      }
      is_certain = false;
      // `j == label[i]` picks one j.
      if (const Call* pick = as_call(condition, Op::Eq); pick && same)
        for (const Expr& side : pick->args)
          if (is_pure(side) && uses_any(side, own_)) parts.push_back(side);
    }
    for (const Expr& part : parts) {
      if (const auto coordinate = Evaluator::prepare(with_numbers(part), vars)) {
        coordinates.push_back(*coordinate);
        continue;
      }
      if (!same) return false;
      // The author answers for a loaded index: it differs wherever it can.
      for (const Var& var : loop_.vars)
        if (sources_.depends_on(part, var)) coordinates.push_back(*Evaluator::prepare(var, vars));
    }

    const std::vector<Interval> ranges = ranges_of(extents);
    Shape values(vars.size()), element(coordinates.size());
    do {
      if (!std::ranges::all_of(tests, [&](const Evaluator& test) { return test(values) != 0; }))
        continue;
      for (size_t dim = 0; dim < element.size(); ++dim) element[dim] = coordinates[dim](values);
      action(element, Shape(values.begin(), values.begin() + loop_.vars.size()));
    } while (next_point(values, ranges));
    return true;
  }

  // The longest are cut short until there are few enough points.
  std::vector<Interval> ranges_of(const Exprs& extents) const {
    std::vector<Interval> ranges;
    for (const Expr& extent : extents)
      ranges.push_back(
          {0, as_int(extent).value_or(line_ ? kLongestDynamicLine : kLongestDynamic) - 1});
    for (size_t axis = 0; line_ && axis < ranges.size(); ++axis)
      if (axis != *line_) ranges[axis].max = 0;
    for (;;) {
      double points = 1;
      for (const Interval& range : ranges) points *= static_cast<double>(range.max + 1);
      if (points <= kMostPoints) return ranges;
      std::ranges::max_element(ranges, {}, &Interval::max)->max /= 2;
    }
  }

  const std::optional<size_t> line_;
  const Parallel& loop_;
  IdSet own_;
  const Sources sources_;
  std::vector<std::pair<Expr, Expr>> known_;
  Exprs limits_;
  bool is_possible_ = true;
};

}  // namespace

IterationCollision find_collision(const Stmt& loop, const LoopAccess& write, const LoopAccess& read,
                                  bool written_first, Site& site) {
  IterationCollision found;
  if (write.view.type != read.view.type) return found;
  const bool has_counters = std::ranges::any_of(
      site.device_owners(), [](const Stmt& owner) { return owner.as<For>() != nullptr; });
  for (const Sample sample : {Sample::First, Sample::Second, Sample::Last})
    if (sample == Sample::First || has_counters)
      Trial(loop, sample, site).run(write, read, written_first, found);
  // A long axis was cut short, and an update such as `sums[i % 128] += ...` comes round only later.
  const Exprs& extents = loop.as<Parallel>()->extents;
  const std::optional<Shape> shape = as_ints(extents);
  if (found.axes.empty() && equal(write.indices, read.indices) &&
      (!shape || element_count(*shape) > kMostPoints))
    for (size_t axis = 0; axis < extents.size(); ++axis)
      Trial(loop, Sample::First, site, axis).run(write, read, written_first, found);
  return found;
}

}  // namespace tirc::passes
