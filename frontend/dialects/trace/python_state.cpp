#include "frontend/dialects/trace/python_state.h"

#include <algorithm>

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/at_exit.h"
#include "frontend/eval/frame.h"
#include "frontend/eval/objects.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

using eval::Edit;
using eval::Journal;
using eval::Slot;
using ir::Expr;
using ir::Stmt;

bool is_in_doubt(const MaybeValue& value) {
  return value && value->object() && value->object()->doubt;
}

// Null unless a local variable can be given `value` at this point.
Expr as_storable(Session& session, const MaybeValue& value) {
  if (!value || !is_number(*value) || (value->is_int() && !value->as_int())) return {};
  const auto* scalar = value->as<Scalar>();
  if (scalar && (scalar->is_reference || scalar->is_variable || scalar->expr.type().lanes > 1 ||
                 scalar->expr.type().is_emulated() || !session.builder().is_live(scalar->expr)))
    return {};
  return to_expr(session, *value);
}

bool is_same(Session& session, const Value& a, const Value& b) {
  if (a.is(b)) return true;
  if (a.type_name() != b.type_name() || is_in_doubt(a) || is_in_doubt(b)) return false;
  if (const auto* scalar = a.as<Scalar>())
    return ir::is_pure(scalar->expr) && ir::equal(scalar->expr, b.as<Scalar>()->expr);
  if (a.as_sequence())
    return std::ranges::equal(*a.as_sequence(), *b.as_sequence(),
                              [&](auto& x, auto& y) { return is_same(session, x, y); });
  return !a.as<eval::Table>() && !a.as<eval::Instance>() && !a.as<eval::Opaque>() &&
         session.equals(a, b);
}

bool changes_nothing(Session& session, const Edit& edit) {
  return edit.before && edit.after && is_same(session, *edit.before, *edit.after);
}

// A variable that had no value to lose simply keeps the new one, as it does in TileLang.
bool is_new_variable(Session& session, const Edit& edit) {
  return edit.slot.kind == Slot::Kind::Variable &&
         (!edit.before || !is_usable(session.builder(), *edit.before));
}

std::string name_for(const Slot& slot) {
  return slot.kind == Slot::Kind::Item ? "item" : *slot.key.as_str();
}

ir::View new_variable(Session& session, const Slot& slot, ir::Type type) {
  const ir::Storage storage =
      ir::make_storage(name_for(slot), ir::Space::Local, type, {ir::int32(1)}, session.location());
  session.builder().kept.variables.insert(storage->id);
  return ir::whole(storage);
}

Stmt store_to(Session& session, const ir::View& variable, const Expr& value) {
  return {ir::Store{variable, {ir::int32(0)}, convert(variable.type, value)}, session.location()};
}

// Gives the slot what the variable holds now.
ir::Var load_into(Session& session, const Slot& slot, const ir::View& variable) {
  ir::Var value = session.builder().let(name_for(slot), ir::load(variable, {ir::int32(0)}));
  slot.write(session, wrap(session, value));
  return value;
}

void doubt(Session& session, const Edit& edit, bool is_loop) {
  edit.slot.doubt(session, doubt_about(session, edit.slot, edit.location, is_loop));
}

// Shows that assigning `after` in a loop carries nothing of `before`: the statements of `body`
// never combine the two, or `after` is a conversion or a clamp that changes nothing the second
// time. The proof holds if what is returned is defined outside the loop. Null if there is none.
Expr show_unrelated(Builder& builder, const ir::Stmts& body, const Expr& before,
                    const Expr& after) {
  if (!before.as<ir::Variable>() || !after.as<ir::Variable>()) return {};
  std::vector<ir::Var> from_old{ir::Var(before)};
  std::vector<ir::Var> from_new{ir::Var(after)};
  bool meet = false;
  Expr definition;
  ir::visit(ir::seq(body), [&](const Stmt& stmt) {
    const auto uses_one_of = [&](const std::vector<ir::Var>& vars) {
      bool found = false;
      ir::for_each_expr(stmt, [&](const Expr& expr) {
        for (const ir::Var& var : vars) found = found || ir::uses(expr, var);
      });
      return found;
    };
    const bool uses_old = uses_one_of(from_old), uses_new = uses_one_of(from_new);
    const auto* let = stmt.as<ir::Let>();
    const bool defines_new = let && let->var.same_as(after);
    if (defines_new) definition = let->value;
    meet = meet || (uses_old && (uses_new || defines_new));
    if (let && uses_old) from_old.push_back(let->var);
    if (let && uses_new) from_new.push_back(let->var);
  });
  if (!definition) return {};
  if (!meet || ir::equal(definition, ir::cast(after.type(), before))) return before;
  if (!after.type().is_integer() || after.type() != before.type() || !ir::is_pure(definition))
    return {};
  const Expr twice = ir::substitute(definition, {{ir::Var(before).id(), definition}});
  return ir::equal(builder.simplify(twice), builder.simplify(definition)) ? definition : Expr();
}

// `after` in terms of the loop's index and of what is older than `body`. Null if it reads memory.
Expr integer_formula(const Builder& builder, const ir::Stmts& body, const Expr& after) {
  Expr formula = builder.expand(after);
  const bool needs_body = ir::contains(ir::seq(body), [&](const Stmt& stmt) {
    return stmt.as<ir::Let>() && ir::uses(formula, stmt.as<ir::Let>()->var);
  });
  return after.type().is_integer() && ir::is_pure(formula) && !needs_body ? formula : Expr();
}

// TileLang starts each iteration from the outer value. A kernel that reads the new one in the same
// iteration may count on that, unless it is a sum from zero.
bool may_mean_outer_value(const Edit& edit, const Value& first) {
  return edit.slot.holder.as<eval::Scope>() && edit.new_was_read && first.as_int() != 0 &&
         first.as_float() != 0;
}

}  // namespace

bool is_usable(const Builder& builder, const Value& value) {
  if (const auto* scalar = value.as<Scalar>()) return builder.is_live(scalar->expr);
  if (const auto* slice = value.as<BufferSlice>())
    return builder.is_live(slice->buffer->view.storage);
  return !value.as<Buffer>() || builder.is_live(value.as<Buffer>()->view.storage);
}

Diagnostic doubt_about(Session& session, const Slot& slot, const Location& location, bool is_loop) {
  return {.message = fmt::format("{} is changed {}, so what it holds here is known only at run "
                                 "time; keep it in a T.alloc_var or a buffer{}",
                                 slot.describe(session),
                                 is_loop ? "in a device loop" : "under a device `if`",
                                 slot.kind == Slot::Kind::Variable ? ", or use another name" : ""),
          .notes = {{location, "it is changed here"}}};
}

void doubt_edits(Session& session, const std::vector<Edit>& edits, bool is_loop) {
  for (const Edit& edit : edits) {
    if (changes_nothing(session, edit) || is_new_variable(session, edit)) continue;
    if (is_loop && edit.old_was_read) {
      const Diagnostic error = doubt_about(session, edit.slot, edit.location, true);
      throw CompileError(edit.location, error.message);
    }
    doubt(session, edit, is_loop);
  }
}

TracedArm::TracedArm(Session& session, const Expr& condition, FunctionRef<void()> trace) {
  Builder& builder = session.builder();
  body_ = builder.branch(condition, [&] {
    Journal::Span span(session);
    trace();
    for (const Edit& edit : span.edits())
      if (!changes_nothing(session, edit))
        outcomes_.push_back(
            {edit, builder.has_enclosures() ? Expr() : as_storable(session, edit.after)});
    span.undo();
  });
  for (Outcome& outcome : outcomes_) {
    outcome.outlives_arm = !outcome.edit.after || is_usable(builder, *outcome.edit.after);
    // The other arm cannot have an iterator back as it was.
    const eval::Object& holder = *outcome.edit.slot.holder.object();
    if (outcome.edit.slot.kind == Slot::Kind::Contents && holder.is_iterator())
      doubt(session, outcome.edit, false);
  }
}

const TracedArm::Outcome* TracedArm::outcome_of(const Slot& slot) const {
  const auto is_it = [&](const Outcome& outcome) { return outcome.edit.slot.is(slot); };
  const auto found = std::ranges::find_if(outcomes_, is_it);
  return found == outcomes_.end() ? nullptr : &*found;
}

void TracedArm::emit_if(Session& session, const Expr& condition, TracedArm& if_true,
                        TracedArm& if_false) {
  Builder& builder = session.builder();
  std::vector<std::pair<Slot, ir::View>> variables;
  std::vector<const Edit*> in_doubt;
  const auto merge = [&](const Outcome& one, TracedArm& own, TracedArm& opposite) {
    const Edit& edit = one.edit;
    const Outcome* other = opposite.outcome_of(edit.slot);
    const bool agree = other && edit.after && other->edit.after &&
                       is_same(session, *edit.after, *other->edit.after);
    if (other ? agree : is_new_variable(session, edit)) return edit.slot.write(session, edit.after);
    const Expr alternative = other ? other->number : as_storable(session, edit.before);
    if (one.number && alternative && builder.has_locals()) {
      const ir::View variable =
          new_variable(session, edit.slot, promote(one.number.type(), alternative.type()));
      builder.allocate({variable.storage});
      own.body_ = ir::seq({own.body_, store_to(session, variable, one.number)});
      const Stmt store = store_to(session, variable, alternative);
      if (other) opposite.body_ = ir::seq({opposite.body_, store});
      if (!other) builder.add(store);
      if (!other && edit.slot.kind != Slot::Kind::Item)
        session.journal().has_read(*edit.slot.holder.object(), name_for(edit.slot), *edit.before);
      variables.emplace_back(edit.slot, variable);
    } else if (!one.outlives_arm && edit.slot.kind == Slot::Kind::Variable) {
      edit.slot.write(session, edit.after);  // Any use of it is refused.
    } else {
      in_doubt.push_back(&edit);
    }
  };
  for (const Outcome& outcome : if_true.outcomes_) merge(outcome, if_true, if_false);
  for (const Outcome& outcome : if_false.outcomes_)
    if (!if_true.outcome_of(outcome.edit.slot)) merge(outcome, if_false, if_true);
  builder.emit(
      ir::If{condition, if_true.body_, ir::is_empty(if_false.body_) ? Stmt() : if_false.body_});
  for (const auto& [slot, variable] : variables) load_into(session, slot, variable);
  for (const Edit* edit : in_doubt) doubt(session, *edit, false);
}

TracedLoop::TracedLoop(Session& session, Traits traits)
    : session_(session),
      builder_(session.builder("a loop")),
      traits_(std::move(traits)),
      location_(session.location()),
      start_(builder_.here()),
      has_locals_(builder_.has_locals() && !traits_.is_parallel),
      messages_(builder_.messages),
      finishers_(builder_.finishers.size()) {}

ir::View TracedLoop::make_variable(const Slot& slot, const Value& first, ir::Type type) {
  const Interpreter::At at(session_, location_);
  const Expr first_value = to_expr(session_, first);
  ir::View view = new_variable(session_, slot, promote(first_value.type(), type));
  builder_.insert(start_, {ir::Allocate{view.storage}, location_});
  builder_.insert(start_, store_to(session_, view, first_value));
  return view;
}

void TracedLoop::store_carried(const std::vector<Edit>& edits) {
  for (const Edit& edit : edits)
    for (const Variable& variable : carried_)
      if (const Expr value =
              edit.slot.is(variable.slot) ? as_storable(session_, edit.after) : Expr())
        builder_.add(store_to(session_, variable.view, value));
}

void TracedLoop::add_outcome(const Edit& edit, const Place& body_start) {
  if (changes_nothing(session_, edit)) return;
  Outcome outcome{edit, as_storable(session_, edit.after)};
  outcome.ended_inside = edit.after && !is_usable(builder_, *edit.after);
  const Expr before = as_storable(session_, edit.before);
  if (before && outcome.number && edit.old_was_read && edit.new_was_read) {
    const ir::Stmts body = builder_.statements_since(body_start);
    outcome.unrelated_if_live = show_unrelated(builder_, body, before, outcome.number);
    outcome.formula = integer_formula(builder_, body, outcome.number);
  }
  // It may have had another value at a `break` or `continue`.
  const auto is_it = [&](const auto& each) { return each.edit.slot.is(edit.slot); };
  const auto earlier = std::ranges::find_if(outcomes_, is_it);
  if (earlier == outcomes_.end()) return outcomes_.push_back(outcome);
  if (earlier->number && outcome.number)
    outcome.number =
        convert(promote(earlier->number.type(), outcome.number.type()), outcome.number);
  if (!earlier->number) outcome.number = {};
  *earlier = outcome;
}

void TracedLoop::trace_body(FunctionRef<void()> body) {
  outcomes_.clear();
  has_exits_ = false;
  Journal::Span heads(session_);
  for (const Variable& variable : carried_) load_into(session_, variable.slot, variable.view);
  const Place body_start = builder_.here();
  Journal::Span span(session_, true);
  const auto end_iteration = [&] {
    const std::vector<Edit> edits = span.edits();
    store_carried(edits);
    for (const Edit& edit : edits) add_outcome(edit, body_start);
  };
  const eval::AtExit restore([&, outer = std::exchange(builder_.before_leaving_iteration, [&] {
                                   has_exits_ = true;
                                   end_iteration();
                                 })] { builder_.before_leaving_iteration = outer; });
  body();
  end_iteration();
  for (Outcome& outcome : outcomes_) {
    const Edit& edit = outcome.edit;
    if (edit.old_was_read || !has_locals_ || has_exits_ || !outcome.number ||
        !as_storable(session_, edit.before))
      continue;
    outcome.last = make_variable(edit.slot, edit.before.value(), outcome.number.type());
    builder_.add(store_to(session_, *outcome.last, outcome.number));
  }
  span.undo();
  heads.undo();
}

// As in `row = row + i`, where `i` is the loop's index: the name stands for something else in the
// rest of the body.
bool TracedLoop::only_reuses_name(const Outcome& outcome) const {
  const Edit& edit = outcome.edit;
  if (!edit.slot.holder.as<eval::Scope>() || !edit.new_was_read || !edit.before || !edit.after)
    return false;
  if (is_number(*edit.before) && !as_run_time(*edit.before)) return false;
  if (traits_.is_parallel || outcome.ended_inside) return true;
  if (outcome.formula && !builder_.is_live(outcome.formula)) return true;
  if (outcome.unrelated_if_live) return builder_.is_live(outcome.unrelated_if_live);
  return !is_number(*edit.after) && !is_usable(builder_, *edit.after);
}

bool TracedLoop::is_carried(const Outcome& outcome) const {
  const Edit& edit = outcome.edit;
  const auto is_it = [&](const Slot& slot) { return slot.is(edit.slot); };
  return edit.old_was_read && !is_new_variable(session_, edit) && !only_reuses_name(outcome) &&
         std::ranges::none_of(doubted_, is_it);
}

TracedLoop::Next TracedLoop::prepare_for_carrying() {
  std::vector<const Outcome*> found;
  for (const Outcome& outcome : outcomes_) {
    const auto known = std::ranges::find_if(
        carried_, [&](const Variable& variable) { return variable.slot.is(outcome.edit.slot); });
    const bool fits = known != carried_.end() && outcome.number &&
                      promote(known->view.type, outcome.number.type()) == known->view.type;
    if (known == carried_.end() ? is_carried(outcome) : !fits) found.push_back(&outcome);
  }
  if (found.empty()) return Next::Done;

  const auto fits_variable = [&](const Outcome* outcome) {
    const Slot& slot = outcome->edit.slot;
    return has_locals_ && outcome->number &&
           (as_storable(session_, outcome->edit.before) ||
            std::ranges::any_of(carried_,
                                [&](const Variable& each) { return each.slot.is(slot); }));
  };
  // Unrolling also keeps a constant that stays one.
  const auto gains_by_unrolling = [&](const Outcome* outcome) {
    return !fits_variable(outcome) || (is_constant(outcome->number) &&
                                       !may_mean_outer_value(outcome->edit, *outcome->edit.before));
  };
  const auto is_iterator = [](const Outcome* outcome) {
    return outcome->edit.slot.holder.object()->is_iterator();
  };
  if (!has_exits_ && std::ranges::any_of(found, gains_by_unrolling) &&
      std::ranges::none_of(found, is_iterator) && traits_.can_unroll && traits_.can_unroll())
    return Next::Unroll;

  for (const Outcome* outcome : found) {
    const Edit& edit = outcome->edit;
    const bool fits = fits_variable(outcome);
    MaybeValue first = edit.before;
    std::erase_if(carried_, [&](const Variable& each) {
      if (each.slot.is(edit.slot)) first = each.first;
      return each.slot.is(edit.slot);
    });
    if (fits) {
      carried_.push_back({edit.slot, first.value(),
                          make_variable(edit.slot, first.value(), outcome->number.type())});
    } else {
      doubted_.push_back(edit.slot);
      doubt(session_, edit, true);
    }
  }
  return Next::TraceAgain;
}

void TracedLoop::leave(const Outcome& outcome) {
  const Edit& edit = outcome.edit;
  const bool is_live = !edit.after || is_usable(builder_, *edit.after);
  const bool is_sure = traits_.surely_runs && !has_exits_ && !edit.old_was_read && is_live &&
                       edit.slot.kind != Slot::Kind::Contents;
  // Any use of what ended with the loop is refused.
  const bool has_ended = !outcome.last && !is_live && edit.slot.kind == Slot::Kind::Variable;
  if (is_new_variable(session_, edit) || is_sure || has_ended)
    edit.slot.write(session_, edit.after);
  else if (outcome.last)
    load_into(session_, edit.slot, *outcome.last);
  else
    doubt(session_, edit, true);
}

TracedLoop::Next TracedLoop::finish() {
  if (const Next next = prepare_for_carrying(); next != Next::Done) {
    builder_.discard_since(start_);
    builder_.messages = messages_;
    builder_.finishers.resize(finishers_);
    return next;
  }
  for (const Outcome& outcome : outcomes_) {
    const Edit& edit = outcome.edit;
    const auto variable = std::ranges::find_if(
        carried_, [&](const Variable& each) { return each.slot.is(edit.slot); });
    if (variable == carried_.end()) {
      leave(outcome);
      continue;
    }
    if (edit.slot.kind != Slot::Kind::Item)
      session_.journal().has_read(*edit.slot.holder.object(), name_for(edit.slot), variable->first);
    const ir::Var result = load_into(session_, edit.slot, variable->view);
    if (may_mean_outer_value(edit, variable->first))
      builder_.kept.ambiguous.push_back(
          {variable->view.storage->id, result.id(),
           CompileError(
               edit.location,
               fmt::format("`{0}` is read and then assigned in a device loop, and the next "
                           "iteration could start from either value; make `{0}` a "
                           "T.alloc_var to carry it, or use another name",
                           name_for(edit.slot)))});
  }
  return Next::Done;
}

Stmt without_unused_variables(const Stmt& body, const KeptValues& kept) {
  if (kept.variables.empty()) return body;
  // The variable that a statement serves alone, or 0. Variables and storages share their ids.
  const auto served_by = [&](const Stmt& stmt) -> uint64_t {
    const auto* let = stmt.as<ir::Let>();
    const auto* load = let ? let->value.as<ir::Load>() : nullptr;
    if (load && kept.variables.contains(load->view.storage->id)) return let->var.id();
    uint64_t storage = 0;
    if (const auto* store = stmt.as<ir::Store>()) storage = store->view.storage->id;
    if (const auto* allocation = stmt.as<ir::Allocate>()) storage = allocation->storage->id;
    return kept.variables.contains(storage) ? storage : 0;
  };
  std::multimap<uint64_t, uint64_t> needs;
  ir::visit(body, [&](const Stmt& stmt) {
    const uint64_t served = served_by(stmt);
    const auto add = [&](const Expr& part) {
      if (const auto* variable = part.as<ir::Variable>()) needs.emplace(served, variable->id);
      if (const auto* load = part.as<ir::Load>()) needs.emplace(served, load->view.storage->id);
    };
    ir::for_each_expr(stmt, [&](const Expr& root) { ir::visit(root, add); });
    if (const auto* allocation = stmt.as<ir::Allocate>())
      for (const Expr& extent : allocation->storage->shape) ir::visit(extent, add);
  });
  std::set<uint64_t> used{0};
  for (std::vector<uint64_t> pending{0}; !pending.empty();) {
    const auto [first, end] = needs.equal_range(pending.back());
    pending.pop_back();
    for (auto each = first; each != end; ++each)
      if (used.insert(each->second).second) pending.push_back(each->second);
  }
  for (const KeptValues::Ambiguous& each : kept.ambiguous)
    if (used.contains(each.variable) && !used.contains(each.result)) throw CompileError(each.error);
  return ir::rewrite(body, [&](const Stmt& stmt) {
    if (const auto* branch = stmt.as<ir::If>();
        branch && branch->else_body && ir::is_empty(branch->else_body))
      return stmt.with(ir::If{branch->condition, branch->then_body});
    return used.contains(served_by(stmt)) ? stmt : ir::seq({});
  });
}

}  // namespace tirc::trace
