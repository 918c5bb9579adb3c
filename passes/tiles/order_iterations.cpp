// The iterations of a Parallel loop are meant to be independent. Where they are seen not to be,
// this gives the loop its one plain meaning, or refuses it.
//
// 1. An axis along which one element is updated becomes serial.
//      for i, j in parallel: s[i] += a[i, j]       for i in parallel: for j: s[i] += a[i, j]
//    Of an axis that picks the element by some of its digits, only the others do.
//      for i in parallel(64): s[i % 8] += a[i]     for l in parallel(8): for h: s[l] += a[8 * h +
//      l]
// 2. An old value that another iteration overwrites is read first, in a loop of its own.
//      for i, j in parallel: x[i, j] /= x[i, 0]    for i, j in parallel: old[i, j] = x[i, 0]
//                                                  for i, j in parallel: x[i, j] /= old[i, j]
// 3. In `x[i + 1] = x[i]`, the old value and the new are both plausible, so it is an error.
// 4. Where only the data can tell whether updates meet, as in `counts[label[i]] += 1`, they become
//    atomics, or else serial.
//
// An author who knows an accumulator's layout may sum it into `part[f(i, j)]`, with an `f` that
// tells the thread. Each thread then runs the updates of its own elements in turn, and rule 1 is
// not needed. infer-layouts sees whether that is so, and else applies the rule.
#include "passes/tiles/order_iterations.h"

#include <ranges>

#include <algorithm>

#include "ir/arith/evaluator.h"
#include "passes/analysis/atomic_updates.h"
#include "passes/analysis/injectivity.h"
#include "passes/passes.h"
#include "passes/tiles/collisions.h"

namespace tirc::passes {
namespace {

constexpr int64_t kLongestSplitAxis = 4096;

// Neighbouring digits of a loop's variable that all move an index, or that all leave it.
struct DigitRun {
  int64_t extent;
  bool moves_index;
};

// From the lowest. It is a guess, made with the other variables at zero.
std::vector<DigitRun> digit_runs(const std::vector<Evaluator>& indices, const Shape& shape,
                                 size_t axis) {
  const auto element = [&](int64_t value) {
    Shape point(shape.size()), result;
    point[axis] = value;
    for (const Evaluator& index : indices) result.push_back(index(point));
    return result;
  };
  std::vector<DigitRun> runs;
  for (int64_t stride = 1; stride < shape[axis];) {
    int64_t radix = 2;
    while (shape[axis] / stride % radix != 0) ++radix;
    bool moves = false;
    for (int64_t value = 0; value < shape[axis] && !moves; ++value)
      moves = element(value) != element(value - value / stride % radix * stride);
    if (runs.empty() || runs.back().moves_index != moves) runs.push_back({1, moves});
    runs.back().extent *= radix;
    stride *= radix;
  }
  return runs;
}

class IterationOrder {
 public:
  IterationOrder(const Stmt& stmt, Site& site, Diagnostics& diagnostics, bool knows_layouts = false)
      : knows_layouts_(knows_layouts),
        stmt_(stmt),
        loop_(*stmt.as<Parallel>()),
        accesses_(loop_accesses(loop_.body)),
        site_(site),
        diagnostics_(diagnostics) {}

  Stmt run() const {
    for (const bool updates : {true, false}) {
      if (updates ? !knows_layouts_ && may_follow_threads() : knows_layouts_) continue;
      for (const LoopAccess& write : accesses_) {
        if (!write.writes || write.view.space() == Space::Local) continue;
        for (const LoopAccess& read : accesses_) {
          if (read.writes || read.view.storage != write.view.storage ||
              keep_to_one_iteration(write, read) || is_update(write, read) != updates)
            continue;
          const IterationCollision collision =
              find_collision(stmt_, write, read, &write < &read, site_);
          if (collision.axes.empty()) {
            if (updates && is_scattered(write))
              if (Stmt ordered = order_scatter(write, read)) return ordered;
            continue;
          }
          if (updates) return serialize(write, collision.axes);
          if (collision.is_certain) return read_first(write, read, collision);
        }
      }
    }
    return stmt_;
  }

 private:
  Stmt again(const Parallel& loop) const {
    return IterationOrder(stmt_.with(loop), site_, diagnostics_, knows_layouts_).run();
  }

  // Null where the iterations cannot meet after all.
  Stmt order_scatter(const LoopAccess& write, const LoopAccess& read) const {
    std::set<size_t> axes;
    for (size_t axis = 0; axis < loop_.vars.size(); ++axis)
      if (!has_own_dimension(write, axis)) axes.insert(axis);
    if (axes.empty()) return {};
    // An atomic could not repeat a test of the old value.
    const Sources sources(loop_.body);
    const bool is_tested = std::ranges::any_of(write.conditions, [&](const Expr& condition) {
      return sources.any(condition, [&](const Expr& each) { return equal(each, read.element); });
    });
    Parallel loop = loop_;
    loop.body = is_tested ? Stmt() : with_atomic_update(loop_.body, write.stmt);
    return loop.body ? again(loop) : serialize(write, axes);
  }

  // Whether one index tells the iterations along this axis apart, whatever the others are.
  bool has_own_dimension(const LoopAccess& write, size_t axis) const {
    const Var& var = loop_.vars[axis];
    const IdSet inner = defined_vars(stmt_);
    return is_int(loop_.extents[axis], 1) ||
           std::ranges::any_of(write.indices, [&](const Expr& index) {
             return is_pure(index) && slope(index, var, site_.analyzer()).value_or(0) != 0 &&
                    !uses_any(substitute(index, {{var.id(), int32(0)}}), inner);
           });
  }

  // Whether all that the loop does is to sum one fragment into another, at a computed index.
  bool may_follow_threads() const {
    const auto* store = loop_.body.as<Store>();
    const Call* sum = store ? as_call(store->value, Op::Add) : nullptr;
    const auto is_computed = [](const Expr& index) { return index.as<Call>() && is_pure(index); };
    return sum && store->view.space() == Space::Fragment && as_ints(loop_.extents) &&
           std::ranges::any_of(store->indices, is_computed) &&
           equal(sum->args[0], load(store->view, store->indices)) &&
           count_accesses(stmt_, store->view.storage) == 2 &&
           touches(stmt_.with(Evaluate{sum->args[1]}), Space::Fragment);
  }

  // The common case needs no search: both name each variable in the same place.
  bool keep_to_one_iteration(const LoopAccess& write, const LoopAccess& read) const {
    if (!equal(write.view, read.view)) return false;
    Analyzer& analyzer = site_.analyzer();
    const Analyzer::Scope scope(analyzer);
    std::vector<Var> open;
    for (size_t axis = 0; axis < loop_.vars.size(); ++axis) {
      const Var& var = loop_.vars[axis];
      analyzer.bind_range(var, loop_.extents[axis]);
      bool is_named = is_int(loop_.extents[axis], 1);
      for (size_t dim = 0; dim < write.indices.size(); ++dim)
        is_named |= write.indices[dim].same_as(var) && read.indices[dim].same_as(var);
      if (!is_named) open.push_back(var);
    }
    return open.empty() ||
           (equal(write.indices, read.indices) &&
            determines({write.view, write.indices}, open, defined_vars(stmt_), analyzer));
  }

  // Whether an iteration finds its element by a load, or modulo a number that is not known.
  bool is_scattered(const LoopAccess& write) const {
    const Sources sources(loop_.body, Sources::Through::Values);
    const auto scatters = [&](const Expr& part) {
      const Call* modulo = as_call(part, Op::FloorMod) ? part.as<Call>() : as_call(part, Op::Mod);
      return (part.as<Load>() ||
              (modulo && !as_int(modulo->args[1]) && !has_quotient(write, *modulo))) &&
             std::ranges::any_of(loop_.vars,
                                 [&](const Var& var) { return sources.depends_on(part, var); });
    };
    return std::ranges::any_of(write.indices,
                               [&](const Expr& index) { return sources.any(index, scatters); });
  }

  // As in `x[i // n, i % n]`, where nothing is lost.
  bool has_quotient(const LoopAccess& write, const Call& modulo) const {
    return Sources(loop_.body).any(write.element, [&](const Expr& part) {
      return (as_call(part, Op::FloorDiv) || as_call(part, Op::Div)) &&
             equal(part.as<Call>()->args, modulo.args);
    });
  }

  // Whether the store builds on that load of the same element.
  bool is_update(const LoopAccess& write, const LoopAccess& read) const {
    if (!equal(write.view, read.view) || !equal(write.indices, read.indices)) return false;
    const Sources sources(loop_.body);
    const auto builds_on = [&](const Expr& expr) {
      return sources.any(expr, [&](const Expr& each) { return each.same_as(read.element); });
    };
    return builds_on(write.stmt.as<Store>()->value) ||
           std::ranges::any_of(write.conditions, builds_on);
  }

  Stmt serialize(const LoopAccess& write, const std::set<size_t>& axes) const {
    const std::string problem =
        fmt::format("the iterations over '{}' update the same element of '{}'",
                    loop_.vars[*axes.begin()].name(), write.view.name());
    // Lanes that take turns cannot exchange values.
    if (calls(loop_.body, [](const OpInfo& row) {
          return row.traits.varying && !row.traits.atomic && !row.traits.opaque;
        }))
      throw CompileError(write.stmt.location(), problem + "; use a reduction or an atomic");
    if (const std::optional<Parallel> loop = with_idle_digits_serial(write)) return again(*loop);
    diagnostics_.warning(write.stmt.location(),
                         problem + ", so they run one by one; a reduction or an atomic is faster");
    Parallel loop{.body = loop_.body};
    for (size_t axis = loop_.vars.size(); axis-- > 0;) {
      const Var& var = loop_.vars[axis];
      if (axes.contains(axis)) {
        loop.body = stmt_.with(For{var, loop_.extents[axis], loop.body});
      } else {
        loop.vars.insert(loop.vars.begin(), var);
        loop.extents.insert(loop.extents.begin(), loop_.extents[axis]);
      }
    }
    if (loop.vars.empty()) loop.vars = {Var("once", kInt32)}, loop.extents = {int32(1)};
    return again(loop);
  }

  // Null unless that splits an axis. The result is checked anew.
  std::optional<Parallel> with_idle_digits_serial(const LoopAccess& write) const {
    const std::optional<Shape> shape = as_ints(loop_.extents);
    if (!shape || std::ranges::max(*shape) > kLongestSplitAxis) return std::nullopt;
    std::vector<Evaluator> indices;
    for (const Expr& index : write.indices) {
      if (!std::ranges::any_of(loop_.vars, [&](const Var& var) { return uses(index, var); }))
        continue;
      std::optional<Evaluator> evaluator = Evaluator::prepare(index, loop_.vars);
      if (!evaluator) return std::nullopt;
      indices.push_back(std::move(*evaluator));
    }
    Parallel loop;
    std::vector<std::pair<Var, Expr>> serial;
    Substitution values;
    bool splits = false;
    for (size_t axis = 0; axis < shape->size(); ++axis) {
      const Var& var = loop_.vars[axis];
      const std::vector<DigitRun> runs = digit_runs(indices, *shape, axis);
      splits |= runs.size() > 1;
      Expr value = constant(var.type(), 0);
      for (const auto& run : std::views::reverse(runs)) {
        const Var digit(var.name(), var.type());
        const Expr extent = constant(var.type(), run.extent);
        value = value * extent + digit;
        if (run.moves_index) {
          loop.vars.push_back(digit);
          loop.extents.push_back(extent);
        } else {
          serial.emplace_back(digit, extent);
        }
      }
      values[var.id()] = value;
    }
    if (!splits) return std::nullopt;
    loop.body = substitute(loop_.body, values);
    for (const auto& each : std::views::reverse(serial))
      loop.body = stmt_.with(For{each.first, each.second, loop.body});
    return loop;
  }

  bool can_read_first(const LoopAccess& read) const {
    IdSet inner = defined_vars(loop_.body), written;
    for (const LoopAccess& access : accesses_)
      if (access.writes && &access < &read) written.insert(access.view.storage->id);
    const auto is_ready = [&](const Expr& expr) { return is_independent(expr, inner, written); };
    return as_ints(loop_.extents) && read.inner_loops.empty() && read.element.type().lanes == 1 &&
           is_ready(read.element) && std::ranges::all_of(read.conditions, is_ready);
  }

  Stmt read_first(const LoopAccess& write, const LoopAccess& read,
                  const IterationCollision& found) const {
    // Nobody expects an element that a whole row reads to change along that row.
    bool is_broadcast = false;
    for (size_t axis = 0; axis < loop_.vars.size(); ++axis)
      is_broadcast |= found.axes.contains(axis) && !uses(read.element, loop_.vars[axis]);
    if ((found.reads_later && !is_broadcast) || !can_read_first(read))
      throw CompileError(
          read.stmt.location(),
          fmt::format("one iteration over '{}' reads an element of '{}' that another writes, yet "
                      "they run in parallel; read it into a fragment in an earlier loop, or use "
                      "T.serial",
                      loop_.vars[*found.axes.begin()].name(), read.view.name()),
          write.stmt.same_as(read.stmt)
              ? std::vector<Note>()
              : std::vector<Note>{{write.stmt.location(), "it is written here"}});
    const View old = whole(make_storage(read.view.name() + "_before", Space::Fragment,
                                        read.view.type, loop_.extents, read.stmt.location()));
    const Exprs iteration(loop_.vars.begin(), loop_.vars.end());
    Parallel first = loop_, second = loop_;
    first.body = read.stmt.with(Store{old, iteration, read.element});
    for (size_t index = read.conditions.size(); index-- > 0;)
      first.body = when(read.conditions[index], first.body);
    second.body = rewrite_exprs(loop_.body, [&](const Expr& expr) {
      return expr.same_as(read.element) ? load(old, iteration) : expr;
    });
    return seq(
        {stmt_.with(Allocate{old.storage}), refresh_definitions(stmt_.with(first)), again(second)});
  }

  const bool knows_layouts_;
  const Stmt stmt_;
  const Parallel& loop_;
  const std::vector<LoopAccess> accesses_;
  Site& site_;
  Diagnostics& diagnostics_;
};

}  // namespace

Stmt serialize_updates(const Stmt& loop, Site& site, Diagnostics& diagnostics) {
  return IterationOrder(loop, site, diagnostics, true).run();
}

void order_iterations(Module& module, const PassContext& context) {
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) {
    if (!stmt.as<Parallel>()) return Stmt();
    const Stmt named = with_loaded_indices_named(stmt, site.function());
    const Stmt ordered = IterationOrder(named, site, context.diagnostics).run();
    return ordered.same_as(named) ? stmt : ordered;
  });
}

}  // namespace tirc::passes
