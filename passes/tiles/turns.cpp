// insert-barriers finds that one turn conflicts with the next, and puts a barrier between them.
//
//   old = H[e]                      for turn in range(128):
//   Order[old] = thread                 if thread == turn:
//   H[e] = old + 1          ->              kept = H[e]
//                                           Order[kept] = thread
//                                           H[e] = kept + 1
//                                   old = kept
#include "passes/tiles/turns.h"

#include <algorithm>
#include <span>

#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

bool is_barrier(const Stmt& stmt) {
  return as_call(stmt, Op::SyncThreads) || as_call(stmt, Op::NamedBarrier) ||
         as_call(stmt, Op::SyncWarp) || as_call(stmt, Op::ClusterSync) ||
         as_call(stmt, Op::SyncGrid);
}

// Each `leave` of the loop around `stmt` becomes `replacement`.
Stmt replace_leaves(const Stmt& stmt, Op leave, const Stmt& replacement) {
  if (as_call(stmt, leave)) return replacement;
  if (is_sequential_loop(stmt) || !can_leave(stmt)) return stmt;
  return map_bodies(stmt,
                    [&](const Stmt& body) { return replace_leaves(body, leave, replacement); });
}

// Statements `begin` to `end - 1` of a sequence.
struct Span {
  size_t begin;
  size_t end;
  auto operator<=>(const Span&) const = default;
};

bool is_fed(const OpenUpdate& update, const Stmt& scope) {
  const Sources sources(scope);
  const auto is_element = [&](const Expr& each) { return equal(each, update.element); };
  return std::ranges::any_of(update.inputs,
                             [&](const Expr& input) { return sources.any(input, is_element); });
}

bool reads(const Stmt& stmt, const Expr& element) {
  return contains_expr(stmt, [&](const Expr& each) { return equal(each, element); });
}

}  // namespace

Turns::Turns(const Stmt& kernel, const Function& function, Diagnostics& diagnostics)
    : thread_(kernel.as<Kernel>()->thread_vars[0]),
      written_(written_storages(kernel, function)),
      diagnostics_(diagnostics) {}

bool Turns::can_run_alone(const Stmt& stmt) const {
  const auto may_wait = [&](const Stmt& each) {
    return each.as<While>() && any_access(each, [&](const Access& access) {
             return access.reads && access.view.space() != Space::Local &&
                    written_.contains(access.view.storage->id) &&
                    !any_access(each, [&](const Access& other) {
                      return other.writes && other.view.storage == access.view.storage;
                    });
           });
  };
  const auto needs_others = [](const OpInfo& row) {
    const bool is_own_business = row.traits.atomic || row.op == Op::Break ||
                                 row.op == Op::Continue || row.op == Op::Assume ||
                                 row.op == Op::Print || row.op == Op::LaneIndex;
    return (row.traits.has_effect || row.traits.varying) && !is_own_business;
  };
  return !calls(stmt, needs_others) &&
         !contains(stmt, [&](const Stmt& each) { return is_collective(each) || may_wait(each); });
}

Stmt Turns::one_by_one(const Stmt& body, const Shape& threads) const {
  const Stmt first = statements(body).front();
  const Location& location = first.location();
  diagnostics_.warning(location,
                       "several threads may update one element here, so they take turns, which "
                       "is slow; use an atomic or a reduction");
  Stmts before, inside, after;
  const Exprs only = {int32(0)};
  for (const Stmt& stmt : statements(body)) {
    (stmt.as<Allocate>() ? before : inside).push_back(stmt);
    const auto* let = stmt.as<Let>();
    if (!let) continue;
    if (is_pure(let->value)) {
      after.push_back(stmt);
      continue;
    }
    const Type type = let->var.type();
    const View kept =
        allocate_temporary(before, "kept", Space::Local, type.element(), {type.lanes}, location);
    inside.push_back(stmt.with(Store{kept, only, let->var}));
    after.push_back(stmt.with(Let{let->var, load(kept, only, type.lanes)}));
  }
  Stmt turn_body = seq(inside);
  // A thread that leaves its loop first waits for the other turns.
  for (const Op leave : {Op::Continue, Op::Break}) {
    if (!can_leave(turn_body) || !calls(turn_body, leave)) continue;
    const View leaves = allocate_temporary(before, "leaves", Space::Local, kBool, {1}, location);
    turn_body = replace_leaves(
        turn_body, leave,
        seq({first.with(Store{leaves, only, boolean(true)}), perform(location, Op::Continue)}));
    if (touches(turn_body, leaves.storage))
      after.push_back(when(load(leaves, only), perform(location, leave)));
  }
  const Var turn("turn", kInt32);
  const Stmt loop =
      first.with(For{turn, int32(threads.back() - threads.front() + 1),
                     when(eq(thread_, turn + threads.front()), refresh_definitions(turn_body))});
  return seq({seq(before), loop, seq(after)});
}

Stmt Turns::round_updates(const Stmts& stmts, const std::vector<std::vector<OpenUpdate>>& updates,
                          const Shape& threads, bool can_meet,
                          std::vector<OpenUpdate>& open) const {
  const auto part = [&](Span span) {
    const std::span inside = std::span(stmts).subspan(span.begin, span.end - span.begin);
    return seq(Stmts(inside.begin(), inside.end()));
  };
  std::vector<Span> spans;
  for (size_t place = 0; place < stmts.size(); ++place) {
    for (const OpenUpdate& update : updates[place]) {
      // What was read before a barrier, every thread has read before any writes.
      Span span = {place, place + 1};
      while (span.begin > 0 && !is_barrier(stmts[span.begin - 1])) --span.begin;
      if (!is_fed(update, part(span))) {
        if (span.begin == 0) open.push_back(update);
        continue;
      }
      while (!reads(stmts[span.begin], update.element)) ++span.begin;
      for (size_t next = span.end; next < stmts.size() && can_run_alone(stmts[next]); ++next)
        if (reads(stmts[next], update.element)) span.end = next + 1;
      if (!can_meet || !can_run_alone(part(span)))
        throw CompileError(
            update.store.location(),
            fmt::format("several threads may update one element of '{}', and cannot take turns, "
                        "as they work together here; use an atomic, or put a barrier between the "
                        "read and this store if all are to read the old value",
                        update.store.as<Store>()->view.name()));
      spans.push_back(span);
    }
  }
  std::ranges::sort(spans);
  Stmts result;
  size_t done = 0;
  for (auto next = spans.begin(); next != spans.end();) {
    Span joined = *next;
    for (; next != spans.end() && next->begin < joined.end; ++next)
      joined.end = std::max(joined.end, next->end);
    result.push_back(part({done, joined.begin}));
    result.push_back(one_by_one(part(joined), threads));
    done = joined.end;
  }
  result.push_back(part({done, stmts.size()}));
  return seq(result);
}

}  // namespace tirc::passes
