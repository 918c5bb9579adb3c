#include "passes/schedule/overlap_products.h"

#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/analysis/first_values.h"

namespace tirc::passes {
namespace {

// Two warpgroups fall into step with each other unaided.
constexpr int kFewestTakingTurns = 3;

// One iteration, cut at its products. The waits that followed them are left out.
struct Segments {
  Stmts allocations;
  Stmts head;  // Ends with the first product.
  Stmts middle;
  Stmts issue;  // The waits for the second product's operands, and that product.
  Stmts tail;
};

bool acquires_stage(const Stmt& stmt) {
  return as_call(stmt, Op::MbarrierWait) || as_call(stmt, Op::FenceProxyAsync);
}

std::optional<Segments> cut(const Stmt& body) {
  Segments segments;
  Stmts* current = &segments.head;
  const Stmts stmts = statements(body);
  for (size_t position = 0; position < stmts.size(); ++position) {
    const Stmt& stmt = stmts[position];
    const auto* gemm = stmt.as<Gemm>();
    if (!gemm) {
      const bool schedules = contains(stmt, [](const Stmt& each) {
        return each.as<Gemm>() || each.as<Copy>() || each.as<ThreadSet>() ||
               as_call(each, Op::SyncThreads);
      });
      if (schedules) return std::nullopt;
      (stmt.as<Allocate>() ? segments.allocations : *current).push_back(stmt);
      continue;
    }
    ++position;
    if (gemm->op != Op::TileWgmma || current == &segments.tail || position == stmts.size() ||
        !as_call(stmts[position], Op::WgmmaWait))
      return std::nullopt;
    if (current == &segments.head) {
      segments.head.push_back(stmt);
      current = &segments.middle;
      continue;
    }
    for (segments.issue = {stmt};
         !segments.middle.empty() && acquires_stage(segments.middle.back());
         segments.middle.pop_back())
      segments.issue.insert(segments.issue.begin(), segments.middle.back());
    current = &segments.tail;
  }
  // The allocations will stand before the loop, and no longer start at zero in each iteration.
  const bool needs_zeros = std::ranges::any_of(segments.allocations, [&](const Stmt& each) {
    const Storage& storage = each.as<Allocate>()->storage;
    return storage->space != Space::Shared && !is_written_first(body, storage);
  });
  if (segments.issue.empty() || can_leave(body) || needs_zeros) return std::nullopt;
  return segments;
}

Stmt wait_for(const Stmt& product, int still_running) {
  const Region& sums = product.as<Gemm>()->c;
  return perform(product.location(), Op::WgmmaWait,
                 {int32(still_running), address(sums.view, sums.origin)});
}

}  // namespace

// Barrier 1 + w is warpgroup w's: it waits there, and the one before it arrives.
Stmt ProductOverlapper::turn(Op op, const Expr& warpgroup, const Location& location) const {
  return perform(location, op, {1 + warpgroup % warpgroups_, int32(2 * kWarpgroupSize)});
}

Stmt ProductOverlapper::prologue(const Location& location) const {
  if (!takes_turns_) return {};
  return when(eq(thread_ / kWarpgroupSize, warpgroups_ - 1),
              turn(Op::NamedBarrierArrive, int32(0), location));
}

Stmt ProductOverlapper::overlap(const Stmt& stmt) {
  const For& loop = *stmt.as<For>();
  std::optional<Segments> segments = cut(loop.body);
  if (!segments) return stmt;
  const Stmt second = seq({seq(segments->issue), seq(segments->tail)}),
             first = seq({seq(segments->head), seq(segments->middle)});
  const IdSet earlier_vars = defined_vars(first);
  const bool uses_earlier = contains_expr(second, [&](const Expr& each) {
    return each.as<Variable>() && earlier_vars.contains(each.as<Variable>()->id);
  });
  // Within a cluster there is only the rings' own ordering, which the caller has allowed for.
  const auto effects = [&](const Stmt& part) {
    return effects_of(part, function_).ordered_beyond(SyncScope::Cluster);
  };
  const Effects delayed = effects(second);
  if (uses_earlier || must_precede(delayed, effects(seq(segments->head)), function_)) return stmt;

  const Location& at = stmt.location();
  const Var& k = loop.var;
  const Var trips("trips", k.type());
  const auto iteration = [&](const Stmts& stmts, const Expr& number) {
    return substitute(seq(stmts), {{k.id(), number}});
  };
  const auto resumes = std::find_if(
      segments->middle.begin(), segments->middle.end(),
      [&](const Stmt& each) { return must_precede(delayed, effects(each), function_); });
  // A block barrier during a turn would wait for the warpgroups that are waiting for theirs.
  const bool turns =
      warpgroups_ >= kFewestTakingTurns && effects(loop.body).acquires == SyncScope::None &&
      !any_access(loop.body, [](const Access& access) {
        return access.writes && !access.traits.mbarrier &&
               (access.view.space() == Space::Shared || access.view.space() == Space::Global);
      });
  takes_turns_ |= turns;
  const Expr warpgroup = thread_ / kWarpgroupSize;
  const Stmt product = segments->head.back();
  const Stmts before_product(segments->head.begin(), segments->head.end() - 1);

  const Stmt start = refresh_definitions(iteration(
      {seq(segments->head), wait_for(product, 0), seq(segments->middle)}, constant(k.type(), 0)));
  const Stmt steady =
      seq({iteration(before_product, k + 1), turns ? turn(Op::NamedBarrier, warpgroup, at) : Stmt(),
           iteration({product}, k + 1), seq(segments->issue),
           turns ? turn(Op::NamedBarrierArrive, warpgroup + 1, at) : Stmt(), wait_for(product, 1),
           iteration(Stmts(segments->middle.begin(), resumes), k + 1),
           wait_for(segments->issue.back(), 0), seq(segments->tail),
           iteration(Stmts(resumes, segments->middle.end()), k + 1)});
  const Stmt finish = refresh_definitions(iteration(
      {seq(segments->issue), wait_for(segments->issue.back(), 0), seq(segments->tail)}, trips - 1));
  return seq({stmt.with(Let{trips, loop.extent}),
              when(lt(0, trips), seq({seq(segments->allocations), start,
                                      stmt.with(For{k, trips - 1, steady}), finish}))});
}

}  // namespace tirc::passes
