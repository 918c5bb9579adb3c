#include "passes/analysis/async_copy.h"

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/loop_accesses.h"
#include "passes/analysis/thread_layouts.h"

namespace tirc::passes {
namespace {

constexpr int kNarrowestBytes = 4, kLineBytes = 128;

// The layout of a loop over runs of `width` elements, each of which one thread holds.
std::optional<Layout> layout_of_runs(Layout layout, int width) {
  const int last = layout.shape.size() - 1;
  for (Digits* digits : {&layout.thread, &layout.slot})
    for (Digit& digit : *digits) {
      if (digit.dim != last || digit.extent == 1) continue;
      if (digit.stride % width == 0) {
        digit.stride /= width;
      } else if (digits == &layout.slot && digit.stride == 1 && digit.extent % width == 0) {
        digit.extent /= width;
      } else {
        return std::nullopt;
      }
    }
  layout.shape.back() /= width;
  return canonical(layout);
}

Stmt with_width(const Stmt& stmt, const Stmts& lets, const ElementMove& move, int width,
                Site& site) {
  Parallel loop = *stmt.as<Parallel>();
  if (loop.layout) {
    loop.layout = layout_of_runs(*loop.layout, width);
    if (!loop.layout) return {};
  }
  const Var run("run", kInt32), lane("lane", kInt32);
  const Substitution split = {{loop.vars.back().id(), run * width + lane}},
                     first = {{lane.id(), int32(0)}};
  loop.vars.back() = run;
  loop.extents.back() = loop.extents.back() / width;
  Analyzer& analyzer = site.analyzer();
  const Analyzer::Scope scope(analyzer);
  analyzer.bind_range(lane, int32(width));
  for (size_t dim = 0; dim < loop.vars.size(); ++dim)
    analyzer.bind_range(loop.vars[dim], loop.extents[dim]);
  for (const Stmt& let : lets) analyzer.bind_value(let.as<Let>()->var, let.as<Let>()->value);

  const Exprs to = substitute(move.destination.indices, split),
              from = substitute(move.source.indices, split);
  const auto is_wide = [&](const View& view, const Exprs& indices) {
    return has_unit_stride(view, indices, lane, analyzer) &&
           access_width(view, substitute(indices, first), width, site) == width;
  };
  const Expr wanted = analyzer.simplify(
      logical_and(substitute(move.condition, split), in_bounds(move.source.view, from, analyzer)));
  if (uses(wanted, lane) || !is_wide(move.destination.view, to) || !is_wide(move.source.view, from))
    return {};
  loop.body = seq({seq(lets), perform(stmt.location(), Op::CpAsync,
                                      {address(move.destination.view, substitute(to, first)),
                                       address(move.source.view, substitute(from, first)),
                                       int32(width * move.source.view.type.bytes()), wanted})});
  // A thread loads the index of each row that it touches, so a gather gives it few rows.
  const bool gathers_rows =
      loop.vars.size() > 1 &&
      Sources(loop.body).any(address(move.source.view, from), [&](const Expr& each) {
        return each.as<Load>() && uses(each, loop.vars.end()[-2]);
      });
  const int most_lanes = gathers_rows ? kLineBytes / (width * move.source.view.type.bytes()) : 0;
  if (!loop.layout)
    loop.layout = coalesced_layout(as_ints(loop.extents).value(), site.thread_count(),
                                   loop.vars.size() - 1, 1, most_lanes);
  return stmt.with(loop);
}

}  // namespace

std::optional<ElementMove> match_move(const Stmt& stmt) {
  if (const auto* branch = stmt.as<If>()) {
    std::optional<ElementMove> move = match_move(branch->then_body);
    const auto* filler = branch->else_body.as<Store>();
    if (!move || !filler || !has_zero_bits(filler->value) ||
        !equal(address(filler->view, filler->indices),
               address(move->destination.view, move->destination.indices)))
      return std::nullopt;
    move->condition = logical_and(branch->condition, move->condition);
    return move;
  }
  const auto* store = stmt.as<Store>();
  if (!store || store->view.space() != Space::Shared) return std::nullopt;
  const Call* choice = as_call(store->value, Op::IfThenElse);
  const auto* source = (choice ? choice->args[1] : store->value).as<Load>();
  if (!source || source->view.space() != Space::Global ||
      (choice && !has_zero_bits(choice->args[2])))
    return std::nullopt;
  return ElementMove{*store, *source, choice ? choice->args[0] : boolean(true)};
}

Stmt as_async_copy(const Stmt& given, Site& site, bool keeps_layout) {
  Parallel loop = *given.as<Parallel>();
  if (!keeps_layout && !touches(given, Space::Fragment)) loop.layout.reset();
  const Stmt stmt = given.with(loop);
  Stmts lets = statements(loop.body);
  if (lets.empty() || !as_ints(loop.extents)) return {};
  const std::optional<ElementMove> move = match_move(lets.back());
  lets.pop_back();
  if (!move || !has_zero_bits(safe_value(move->source.view, site.function()))) return {};
  for (const Stmt& let : lets)
    if (!let.as<Let>() || uses(let.as<Let>()->value, loop.vars.back()) ||
        has_effect(let.as<Let>()->value))
      return {};
  const int bytes = move->source.view.type.bytes();
  for (int width = kWidestAccessBytes / bytes; width > 0 && width * bytes >= kNarrowestBytes;
       width /= 2)
    if (as_int(loop.extents.back()).value() % width == 0)
      if (Stmt result = with_width(stmt, lets, *move, width, site)) return result;
  return {};
}

}  // namespace tirc::passes
