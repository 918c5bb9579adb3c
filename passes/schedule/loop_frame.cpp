#include "passes/schedule/loop_frame.h"

#include <algorithm>

#include "passes/analysis/first_values.h"

namespace tirc::passes {
namespace {

// The variables and storages that the statements define for those after them.
IdSet defined_names(const Stmts& stmts) {
  IdSet names;
  for (const Stmt& stmt : stmts) {
    if (stmt.as<Allocate>()) names.insert(stmt.as<Allocate>()->storage->id);
    if (stmt.as<Let>() || stmt.as<MakeTensorMap>()) names.insert(bound_vars(stmt)[0].id());
  }
  return names;
}

bool uses_names(const Stmt& stmt, const IdSet& names) {
  return std::ranges::any_of(used_vars(stmt), [&](uint64_t id) { return names.contains(id); }) ||
         any_access(stmt,
                    [&](const Access& access) { return names.contains(access.view.storage->id); });
}

}  // namespace

bool may_outlast_iteration(const Allocate& allocate, const Stmt& body) {
  return allocate.storage->space == Space::Shared || is_written_first(body, allocate.storage);
}

std::optional<LoopFrame> LoopFrame::of(const Stmt& loop, const KernelFacts& facts) {
  const Stmts stmts = statements(loop.as<For>() ? loop.as<For>()->body : loop.as<While>()->body);
  const auto is_in_core = [&](const Stmt& stmt) { return is_ordered(stmt, facts.function); };
  auto first = std::ranges::find_if(stmts, is_in_core);
  auto end = std::find_if(stmts.rbegin(), stmts.rend(), is_in_core).base();
  if (first == stmts.end()) return std::nullopt;
  LoopFrame frame{loop};
  const auto* branch = first->as<If>();
  if (branch && is_empty(branch->else_body) && first + 1 == end && !has_effect(branch->condition)) {
    frame.guard = *first;
    frame.core = statements(branch->then_body);
  } else {
    while (first != stmts.begin() && !can_leave(first[-1])) --first;
    while (end != stmts.end() && !can_leave(*end)) ++end;
    frame.core = Stmts(first, end);
  }
  frame.head = Stmts(stmts.begin(), first);
  frame.tail = Stmts(end, stmts.end());
  if (uses_names(seq(frame.tail), defined_names(frame.core))) return std::nullopt;
  return frame;
}

Stmt LoopFrame::with_core(const Stmt& new_core) const {
  const Stmt middle = guard ? guard.with(If{guard.as<If>()->condition, new_core}) : new_core;
  return map_bodies(loop, [&](const Stmt&) { return seq({seq(head), middle, seq(tail)}); });
}

std::optional<Diagnostic> LoopFrame::find_obstacle(const StepGraph& graph,
                                                   const KernelFacts& facts) const {
  const auto because = [](const Stmt& stmt, std::string reason) {
    return Diagnostic{Severity::Remark, stmt.location(), std::move(reason)};
  };
  const auto* counted = loop.as<For>();
  if (counted && counted->loop_kind != ForKind::Serial) return because(loop, "it is unrolled");
  if (!counted && has_effect(loop.as<While>()->condition))
    return because(loop, "its condition has an effect");
  for (const Step& step : graph.steps) {
    if (step.kind == Step::Kind::Fixed)
      return because(step.stmt, can_leave(step.stmt)          ? "this may leave it"
                                : step.stmt.as<Gemm>()        ? "this GEMM uses mma.sync"
                                : contains_a<Gemm>(step.stmt) ? "this has GEMMs of its own"
                                                              : "all threads wait here");
    // pipeline-loops must still find the loop as it was written.
    if (counted && counted->stages > 1 && !graph.rings.empty() &&
        std::ranges::any_of(step.effects.writes, [&](const auto& written) {
          return facts.consumer_prefetches.contains(written.first);
        }))
      return because(step.stmt, "the producer does not fetch this tile");
  }
  return std::nullopt;
}

Freedom LoopFrame::freedom(const StepGraph& graph, const Function& function) const {
  Effects around = effects_of(seq({seq(head), seq(tail)}), function);
  if (guard) around.merge(own_effects_of(guard, function));
  if (loop.as<While>()) around.merge(own_effects_of(loop, function));
  const auto may_act = [](const OpInfo& row) {
    return row.traits.has_effect && !row.traits.leaves && row.op != Op::Assume;
  };
  const bool is_plain = !calls(seq({seq(head), seq(tail)}), may_act);

  // What a late step would find gone, or changed for the next iteration.
  IdSet transient = defined_names(head);
  if (loop.as<For>() && !is_counted()) transient.insert(loop.as<For>()->var.id());
  Freedom freedom{.is_loop = true, .may_carry_gemms = is_plain};
  // Behind the branch on the first trip, ptxas loses track of which accumulators are in flight.
  freedom.may_make_work_late = is_counted();
  const Stmt body = seq(core);
  for (const Step& step : graph.steps) {
    const bool is_bound = uses_names(step.stmt, transient);
    const bool is_free = !conflicts(step.effects, around, function);
    freedom.may_be_late.push_back(is_plain && is_free && !is_bound);
    if (step.kind == Step::Kind::Wgmma)
      freedom.may_carry_gemms &=
          is_free && std::ranges::none_of(head, [&](const Stmt& each) {
            return each.as<Allocate>() && touches(step.stmt, each.as<Allocate>()->storage);
          });
    const auto* allocate = step.stmt.as<Allocate>();
    if (step.kind == Step::Kind::Definition &&
        (allocate ? !may_outlast_iteration(*allocate, body) : is_bound))
      transient.merge(defined_names({step.stmt}));
  }
  if (loop.as<For>() && as_int(loop.as<For>()->extent).value_or(2) < 2) freedom.may_be_late.clear();
  return freedom;
}

}  // namespace tirc::passes
