// A reduction combines first in each thread's registers, then by shuffles, then through shared
// memory. Where a loop only adds each result to a total, the threads keep their own sums until it
// ends, and the loop has no shuffle or barrier:
//
//   for k in range(n):                          for k in range(n):
//       T.copy(X[k * 128, 0], x)        ->          own += this thread's part of x
//       T.reduce_sum(x, total, clear=False)     total += own, combined across the threads
#include <algorithm>
#include <utility>

#include "passes/analysis/accesses.h"
#include "passes/analysis/thread_layouts.h"
#include "passes/passes.h"
#include "passes/tiles/combining.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

class ReductionLowerer {
 public:
  ReductionLowerer(const Stmt& stmt, Site& site)
      : reduce_(*stmt.as<Reduce>()),
        location_(stmt.location()),
        site_(site),
        terms_(*site.layout(reduce_.source.view.storage)),
        totals_(*site.layout(reduce_.destination.view.storage)) {}

  Stmt start_totals() {
    for (int64_t slot = 0; slot < totals_.slots(); ++slot)
      set_total(slot, identity_of(reduce_.combine, result().type));
    return seq(std::exchange(stmts_, {}));
  }

  // With `accumulates`, into what the totals hold.
  Stmt combine_registers(bool accumulates) {
    std::vector<Exprs> lines(totals_.slots());
    for (int64_t slot = 0; slot < terms_.slots(); ++slot) {
      Shape line = terms_.coordinates(0, slot);
      line.erase(line.begin() + reduce_.dim);
      lines[totals_.slot_of(line)].push_back(
          term_in_slot(reduce_.source.view, slot, reduce_.dim, reduce_.combine, site_));
    }
    for (int64_t slot = 0; slot < totals_.slots(); ++slot) {
      const Expr own = combined(lines[slot]);
      set_total(slot, accumulates ? call(reduce_.combine, {total(slot), own}) : own);
    }
    return seq(std::exchange(stmts_, {}));
  }

  Stmt combine_threads() {
    // The number of this thread's part of a line, among those that shuffles could not reach.
    Expr part = int32(0), sends = boolean(true);
    int64_t parts = 1, place = 1;
    Shape shuffled;
    for (const Digit& digit : terms_.thread) {
      int64_t extent = digit.extent;
      for (; digit.dim == reduce_.dim && extent % 2 == 0 && within_warp(place, site_);
           extent /= 2, place *= 2) {
        combine_lanes(place);
        shuffled.push_back(place);
        sends = logical_and(sends, eq(site_.thread_index() / place % 2, 0));
      }
      if (digit.dim == reduce_.dim) {
        part = part + site_.thread_index() / place % extent * parts;
        parts *= extent;
      }
      place *= extent;
    }
    if (parts > 1)
      combine_parts(part, parts, logical_and(sends, terms_.is_first_replica(site_.thread_index())),
                    shuffled);
    return seq(std::exchange(stmts_, {}));
  }

 private:
  const View& result() const { return reduce_.destination.view; }
  Expr total(int64_t slot) const { return load(result(), slot_indices(totals_, slot)); }

  // As a balanced tree, which is both shorter and more accurate than a chain.
  Expr combined(std::span<const Expr> values) const {
    if (values.size() == 1) return values[0];
    const size_t half = values.size() / 2;
    return call(reduce_.combine, {combined(values.first(half)), combined(values.subspan(half))});
  }

  void set_total(int64_t slot, const Expr& value) {
    stmts_.emplace_back(Store{result(), slot_indices(totals_, slot), value}, location_);
  }

  void combine_lanes(int64_t distance) {
    for (int64_t slot = 0; slot < totals_.slots(); ++slot)
      set_total(slot, call(reduce_.combine, {total(slot), from_partner(total(slot), distance)}));
  }

  // Threads that are one of the distances `shuffled` apart hold the same lines.
  void combine_parts(const Expr& part, int64_t parts, const Expr& sends, Shape shuffled) {
    // The most that a thread reads for one line, and for all. Beyond them it shares the work.
    constexpr int64_t kMostParts = 8, kMostValues = 64;
    Shape padded;
    for (int dim = 0; dim < totals_.shape.size(); ++dim)
      padded.push_back(totals_.padded_extent(dim));
    const Layout lines = row_major_layout(padded);
    const View exchange = allocate_temporary(stmts_, result().name() + "_parts", Space::Shared,
                                             result().type, {parts, lines.slots()}, location_);
    const auto line = [&](const Expr& slot) {
      return lines.slot_of(totals_.coordinates(site_.thread_index(), slot));
    };
    const auto element = [&](const Expr& slot) { return totals_.coordinates(int32(0), slot); };
    stmts_.push_back(for_each_piece(site_, totals_.slots(), location_, [&](const Expr& slot) {
      return when(sends,
                  {Store{exchange, {part, line(slot)}, load(result(), element(slot))}, location_});
    }));
    // Every `step`th part from `first` on.
    const auto total_of = [&](const Expr& at, const Expr& first, int64_t step) {
      Exprs values;
      for (int64_t each = 0; each < parts; each += step)
        values.push_back(load(exchange, {first + each, at}));
      return combined(values);
    };
    const auto set_totals = [&](FunctionRef<Expr(const Expr& line)> value) {
      stmts_.push_back(for_each_piece(site_, totals_.slots(), location_, [&](const Expr& slot) {
        return Stmt(Store{result(), element(slot), value(line(slot))}, location_);
      }));
    };
    if (parts > 2 && parts * totals_.slots() > kMostValues) {
      // One thread adds up each line for all, in the place of its first part.
      Parallel loop =
          *parallel_loop({int32(lines.slots())}, location_, [&](const Exprs& at) {
             return Stmt(Store{exchange, {int32(0), at[0]}, total_of(at[0], int32(0), 1)},
                         location_);
           }).as<Parallel>();
      loop.layout = coalesced_layout({lines.slots()}, site_.thread_count(), 0, 1);
      stmts_.emplace_back(loop, location_);
      return set_totals([&](const Expr& at) { return load(exchange, {int32(0), at}); });
    }
    Expr first = int32(0);
    int64_t step = 1;
    size_t used = 0;
    for (; used < shuffled.size() && parts / step > kMostParts && parts / step % 2 == 0; step *= 2)
      first = first + site_.thread_index() / shuffled[used++] % 2 * step;
    set_totals([&](const Expr& at) { return total_of(at, first, step); });
    shuffled.resize(used);
    for (const int64_t distance : shuffled) combine_lanes(distance);
  }

  const Reduce& reduce_;
  const Location& location_;
  Site& site_;
  const Layout terms_;
  const Layout totals_;
  Stmts stmts_;
};

// The store of a Parallel loop that does nothing else, into a fragment; or null.
const Store* only_store(const Stmt& stmt) {
  const Store* store = stmt.as<Parallel>() ? stmt.as<Parallel>()->body.as<Store>() : nullptr;
  return store && store->view.space() == Space::Fragment ? store : nullptr;
}

// How many statements after the reduction at `at` do no more than combine its result into a
// fragment that the rest of the loop leaves alone, perhaps by way of a copy. 0 if that is not so.
size_t accumulating_statements(const Stmt& loop, const Stmts& body, size_t at, const Site& site) {
  const Reduce& reduce = *body[at].as<Reduce>();
  Storage result = reduce.destination.view.storage;
  for (size_t next = at + 1; next < body.size() && only_store(body[next]); ++next) {
    const Store& store = *only_store(body[next]);
    const std::vector<Var>& vars = body[next].as<Parallel>()->vars;
    const auto is_fixed = [&](const Expr& index) {
      return is_pure(index) && with_variables_of(index, vars).size() == vars.size();
    };
    const auto is_result = [&](const Expr& value) {
      const Call* narrowed = reduce.combine == Op::Add && value.type().is_float() &&
                                     result->type == kFloat32 && value.type().bits() == 16
                                 ? as_call(value, Op::Cast)
                                 : nullptr;
      const auto* loaded = (narrowed ? narrowed->args[0] : value).as<Load>();
      return loaded && loaded->view.storage == result && is_whole(loaded->view) &&
             std::ranges::all_of(loaded->indices, is_fixed);
    };
    const auto allocates_target = [&](const Stmt& each) {
      return each.as<Allocate>() && each.as<Allocate>()->storage == store.view.storage;
    };
    if (count_accesses(site.kernel(), result) != 2 || !is_whole(store.view) ||
        !std::ranges::all_of(store.indices, is_fixed) || contains(loop, allocates_target))
      return 0;
    if (const Call* update = as_call(store.value, reduce.combine)) {
      const Expr old = load(store.view, store.indices);
      const bool accumulates = (equal(update->args[0], old) && is_result(update->args[1])) ||
                               (equal(update->args[1], old) && is_result(update->args[0]));
      return accumulates && count_accesses(loop, store.view.storage) == 2 ? next - at : 0;
    }
    if (!is_result(store.value)) return 0;
    result = store.view.storage;
  }
  return 0;
}

Stmt lower(const Stmt& stmt, Site& site) {
  if (!stmt.as<Reduce>()) return {};
  ReductionLowerer lowerer(stmt, site);
  return seq({lowerer.combine_registers(false), lowerer.combine_threads()});
}

// Null if the loop has no such reduction.
Stmt defer_reductions(const Stmt& stmt, Site& site) {
  For loop = *stmt.as<For>();
  if (!contains_a<Reduce>(stmt) || can_leave(loop.body) || !is_pure(loop.extent)) return {};
  // The lowerer needs the layouts of the fragments that the loop allocates.
  site.visit_inside(stmt, [](const Stmt&) {});
  Stmts body = statements(loop.body), before, after;
  for (size_t at = 0; at < body.size(); ++at) {
    const size_t count = body[at].as<Reduce>() ? accumulating_statements(stmt, body, at, site) : 0;
    if (count == 0) continue;
    const Stmt reduce = body[at];
    const auto allocation = std::ranges::find_if(body, [&](const Stmt& each) {
      return each.as<Allocate>() &&
             each.as<Allocate>()->storage == reduce.as<Reduce>()->destination.view.storage;
    });
    if (allocation == body.end()) continue;
    ReductionLowerer lowerer(reduce, site);
    before.insert(before.end(), {std::exchange(*allocation, {}), lowerer.start_totals()});
    body[at] = lowerer.combine_registers(true);
    after.push_back(lowerer.combine_threads());
    for (size_t moved = 0; moved < count; ++moved) after.push_back(std::exchange(body[++at], {}));
  }
  if (after.empty()) return {};
  loop.body = seq(body);
  return seq({seq(before),
              site.rewrite_inside(stmt.with(loop),
                                  [](const Stmt& each, Site& at) { return lower(each, at); }),
              when(site.analyzer().simplify(lt(0, loop.extent)), seq(after))});
}

}  // namespace

void lower_reductions(Module& module, const PassContext& context) {
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) {
    return context.optimize && stmt.as<For>() ? defer_reductions(stmt, site) : lower(stmt, site);
  });
}

}  // namespace tirc::passes
