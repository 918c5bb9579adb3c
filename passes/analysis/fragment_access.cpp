#include "passes/analysis/fragment_access.h"

#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/injectivity.h"
#include "passes/analysis/thread_layouts.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostValues = 4096;     // Of one uniform variable.
constexpr int64_t kMostPoints = 1 << 22;  // Enumerated for one index.

std::vector<Shape> thread_offsets(const Layout& layout) {
  std::vector<Shape> offsets;
  for (int64_t thread = 0; thread < layout.threads(); ++thread)
    offsets.push_back(layout.coordinates(thread, 0));
  return offsets;
}

// What the thread digits contribute to coordinate `value` of `dim`.
int64_t thread_part(const Layout& layout, int dim, int64_t value) {
  int64_t part = 0;
  for (const Digit& digit : layout.thread)
    if (digit.dim == dim) part += value / digit.stride % digit.extent * digit.stride;
  return part;
}

bool replicas_agree(const Layout& loop, const Layout& fragment) {
  int64_t place = 1;
  for (const Digit& digit : fragment.thread) {
    for (int64_t thread = 0; digit.dim == Digit::kReplica && thread < loop.threads(); ++thread) {
      const int64_t first = thread - thread / place % digit.extent * place;
      if (loop.coordinates(thread, 0) != loop.coordinates(first, 0)) return false;
    }
    place *= digit.extent;
  }
  return true;
}

Digits prime_digits(const Digits& digits) {
  Digits primes;
  for (Digit digit : digits) {
    for (int64_t factor = 2; digit.extent > 1;) {
      if (digit.extent % factor != 0) {
        ++factor;
        continue;
      }
      primes.push_back({factor, digit.dim, digit.stride});
      digit.extent /= factor;
      digit.stride *= factor;
    }
  }
  return primes;
}

}  // namespace

Exprs storage_indices(const View& view, const Exprs& indices) {
  if (is_whole(view)) return indices;
  const Expr offset = logical_offset(view, indices, kInt32);
  Exprs result = strides_of(whole(view.storage), kInt32);
  for (size_t dim = 0; dim < result.size(); ++dim) {
    result[dim] = offset / result[dim];
    if (dim > 0) result[dim] = result[dim] % view.storage->shape[dim];
  }
  return result;
}

FragmentAccess::FragmentAccess(const Access& access, const std::vector<Var>& loop_vars,
                               const Uniformity& uniformity, Analyzer& analyzer)
    : storage(access.view.storage),
      writes(access.writes),
      indices_(storage_indices(access.view, access.indices)),
      vars_(loop_vars),
      loop_rank_(loop_vars.size()),
      in_registers_(access.form == Access::Form::Element && access.lanes == 1 &&
                    access.view.type.bytes() == storage->type.bytes()) {
  for (const Expr& index : indices_) {
    uniform_.push_back(uniformity.is_uniform(index));
    indexing_vars_.push_back(-1);
    for (size_t i = 0; i < loop_rank_; ++i)
      if (uses(index, loop_vars[i]) &&
          uniformity.is_uniform(analyzer.simplify(index - loop_vars[i])))
        indexing_vars_.back() = i;
    visit(index, [&](const Expr& each) {
      if (!each.as<Variable>() || !each.type().is_integer() || !uniformity.is_uniform(each)) return;
      const Interval range = analyzer.bounds(each);
      if (range.min < -kMostValues || range.max > kMostValues ||
          std::any_of(vars_.begin(), vars_.end(),
                      [&](const Var& var) { return var.same_as(each); }))
        return;
      vars_.emplace_back(each);
      ranges_.push_back(range);
    });
  }
}

bool FragmentAccess::fits(const Layout& loop, const Layout& fragment) const {
  if (!in_registers_ || (writes && !replicas_agree(loop, fragment))) return false;
  for (int dim = 0; dim < indices_.size(); ++dim)
    if (!dimension_fits(dim, loop, fragment)) return false;
  return true;
}

bool FragmentAccess::dimension_fits(int dim, const Layout& loop, const Layout& fragment) const {
  const std::vector<Shape> held = thread_offsets(fragment), run = thread_offsets(loop);
  const auto every_thread = [&](const auto& test) {
    for (size_t thread = 0; thread < held.size(); ++thread)
      if (!test(thread)) return false;
    return true;
  };
  if (uniform_[dim]) return every_thread([&](size_t thread) { return held[thread][dim] == 0; });
  const int var = indexing_var(dim);
  if (var >= 0 && indices_[dim].same_as(vars_[var]) &&
      every_thread([&](size_t thread) { return held[thread][dim] == run[thread][var]; }))
    return true;

  const std::optional<Evaluator> index = Evaluator::prepare(indices_[dim], vars_);
  int64_t points = loop.threads() * loop.slots();
  for (const Interval& range : ranges_)
    points = std::min(points * (range.max - range.min + 1), 2 * kMostPoints);
  if (!index || points > kMostPoints) return false;
  Shape values(loop_rank_);
  for (const Interval& range : ranges_) values.push_back(range.min);
  do {
    for (int64_t slot = 0; slot < loop.slots(); ++slot) {
      const Shape base = loop.coordinates(0, slot);
      std::copy(base.begin(), base.end(), values.begin());
      const int64_t first = (*index)(values);
      const bool names_a_slot = first >= 0 && first < fragment.padded_extent(dim) &&
                                thread_part(fragment, dim, first) == 0;
      const bool same_slot = every_thread([&](size_t thread) {
        for (size_t i = 0; i < loop_rank_; ++i) {
          values[i] = base[i] + run[thread][i];
          if (values[i] >= loop.shape[i]) return true;
        }
        // An element outside the fragment is behind a condition.
        const int64_t element = (*index)(values);
        return element < 0 || element >= fragment.shape[dim] ||
               (names_a_slot && element == first + held[thread][dim]);
      });
      if (!same_slot) return false;
    }
  } while (next_point(std::span(values).subspan(loop_rank_), ranges_));
  return true;
}

std::optional<Layout> FragmentAccess::loop_layout_for(const Layout& fragment,
                                                      const Shape& loop_shape) const {
  for (int var = 0; var < loop_rank_; ++var)
    if (loop_shape[var] > 1 && std::count(indexing_vars_.begin(), indexing_vars_.end(), var) != 1)
      return regrouped_layout_for(fragment, loop_shape);
  Digits thread = fragment.thread;
  for (Digit& digit : thread) {
    if (digit.dim == Digit::kReplica) continue;
    digit.dim = indexing_var(digit.dim);
    if (digit.dim < 0) return std::nullopt;
  }
  return complete_layout(loop_shape, thread);
}

std::optional<Layout> FragmentAccess::regrouped_layout_for(const Layout& fragment,
                                                           const Shape& loop_shape) const {
  std::vector<std::optional<Evaluator>> indices;
  for (size_t dim = 0; dim < indices_.size(); ++dim) {
    indices.push_back(Evaluator::prepare(uniform_[dim] ? int32(0) : indices_[dim], vars_));
    if (!indices.back()) return std::nullopt;
  }
  // How far the element moves when one variable goes from 0 to `value`.
  const auto movement = [&](int var, int64_t value) {
    Shape start(vars_.size()), end(vars_.size()), moved;
    end[var] = value;
    for (const auto& index : indices) moved.push_back((*index)(end) - (*index)(start));
    return moved;
  };
  for (int var = 0; var < loop_rank_; ++var)
    if (loop_shape[var] > 1 && movement(var, 1) == Shape(indices.size())) return std::nullopt;

  const auto step_for = [&](const Digit& digit) -> std::optional<Digit> {
    Shape wanted(indices.size());
    wanted[digit.dim] = digit.stride;
    // Along a long flat view, the step is the element's offset.
    const Shape shape = *as_ints(storage->shape);
    const int64_t flat =
        digit.stride * element_count(Shape(shape.begin() + digit.dim + 1, shape.end()));
    for (int var = 0; var < loop_rank_; ++var) {
      for (int64_t stride = 1; stride < std::min(loop_shape[var], kMostValues); ++stride)
        if (movement(var, stride) == wanted) return Digit{digit.extent, var, stride};
      if (flat < loop_shape[var] && movement(var, flat) == wanted)
        return Digit{digit.extent, var, flat};
    }
    return std::nullopt;
  };
  Digits thread = prime_digits(fragment.thread);
  for (Digit& digit : thread) {
    const std::optional<Digit> step = digit.dim == Digit::kReplica ? digit : step_for(digit);
    if (!step) return std::nullopt;
    digit = *step;
  }
  std::optional<Layout> loop = complete_layout(loop_shape, thread);
  return loop && fits(*loop, fragment) ? loop : std::nullopt;
}

std::optional<Layout> FragmentAccess::fragment_layout_for(const Layout& loop) const {
  Digits thread = prime_digits(loop.thread);
  for (Digit& digit : thread) {
    if (digit.dim == Digit::kReplica) continue;
    Digit moved{digit.extent};
    for (int dim = 0; dim < indices_.size(); ++dim) {
      if (uniform_[dim]) continue;
      const std::optional<Evaluator> index = Evaluator::prepare(indices_[dim], vars_);
      if (!index) return std::nullopt;
      Shape values(vars_.size());
      const int64_t start = (*index)(values);
      values[digit.dim] = digit.stride;
      const int64_t step = (*index)(values)-start;
      if (step == 0) continue;
      if (step < 0 || moved.dim != Digit::kReplica) return std::nullopt;
      moved = {digit.extent, dim, step};
    }
    digit = moved;
  }
  return complete_layout(as_ints(storage->shape).value(), thread);
}

}  // namespace tirc::passes
