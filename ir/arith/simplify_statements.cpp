// simplify(Function&): one walk forwards with facts, then one backwards that drops dead code.

#include <unordered_set>

#include "ir/arith/scoped_mutator.h"
#include "ir/builder.h"

namespace tirc::ir {
namespace {

// Whether `body` has a break or a continue that belongs to the loop around it.
bool jumps_out(const Stmt& body) {
  if (is_sequential_loop(body)) return false;
  bool found = as_call(body, Op::Break) || as_call(body, Op::Continue);
  for_each_body(body, [&](const Stmt& inner) { found = found || jumps_out(inner); });
  return found;
}

// A body that can be spliced into the sequence around its owner, where what it defines lives on.
Stmt spliceable(const Stmt& body) {
  for (const Stmt& each : statements(body))
    if (each.as<Let>() || each.as<Allocate>() || each.as<MakeTensorMap>())
      return refresh_definitions(body);
  return body ? body : seq({});
}

class StatementSimplifier : public ScopedMutator {
 public:
  Expr mutate_expr(const Expr& expr) override { return analyzer().simplify(expr); }
  View mutate_view(const View& view) override { return analyzer().simplify(view); }

  Stmt mutate_stmt(const Stmt& stmt) override {
    Stmt result = ScopedMutator::mutate_stmt(stmt);
    if (stmt.as<Seq>()) return result;
    if (const auto* branch = result.as<If>()) {
      if (const std::optional<int64_t> taken = as_int(branch->condition))
        return spliceable(*taken ? branch->then_body : branch->else_body);
    } else if (const auto* loop = result.as<For>()) {
      if (is_int(loop->extent, 1) && loop->loop_kind == ForKind::Serial && !jumps_out(loop->body))
        return spliceable(
            seq({result.with(Let{loop->var, constant(loop->var.type(), 0)}), loop->body}));
    } else if (const auto* check = result.as<Assert>()) {
      if (is_int(check->condition, 1)) return seq({});
    } else if (const Call* assumption = as_call(result, Op::Assume)) {
      if (is_int(assumption->args[0], 1)) return seq({});
    }
    return result;
  }

 protected:
  Stmt mutate_body(const Stmt& owner, const Stmt& body) override {
    return never_runs(owner, body) ? seq({}) : ScopedMutator::mutate_body(owner, body);
  }

 private:
  bool never_runs(const Stmt& owner, const Stmt& body) {
    const auto is_empty_count = [&](const Expr& extent) {
      return analyzer().bounds(extent).max <= 0;
    };
    if (const auto* branch = owner.as<If>()) {
      const std::optional<int64_t> taken = as_int(branch->condition);
      return taken && !body.same_as(*taken ? branch->then_body : branch->else_body);
    }
    if (const auto* loop = owner.as<For>()) return is_empty_count(loop->extent);
    if (const auto* loop = owner.as<Parallel>())
      for (const Expr& extent : loop->extents)
        if (is_empty_count(extent)) return true;
    return false;
  }
};

class DeadCodeRemover {
 public:
  Stmt sweep(const Stmt& stmt) {
    if (const auto* sequence = stmt.as<Seq>()) {
      Stmts kept = sequence->stmts;
      for (size_t i = kept.size(); i-- > 0;) kept[i] = sweep(kept[i]);
      return seq(kept);
    }
    Stmt result = map_bodies(stmt, [&](const Stmt& body) { return sweep(body); });
    if (does_nothing(result) && !evaluates_effect(result)) return seq({});
    note_uses(result);
    const auto* branch = result.as<If>();
    if (branch && branch->else_body && is_empty(branch->else_body))
      return result.with(If{branch->condition, branch->then_body});
    return result;
  }

 private:
  // Apart from evaluating its own expressions.
  bool does_nothing(const Stmt& stmt) {
    // The variable may be bound again earlier, where the uses seen so far do not count.
    if (const auto* let = stmt.as<Let>()) return used_.erase(let->var.id()) == 0;
    if (const auto* loop = stmt.as<While>()) return is_int(loop->condition, 0);
    if (!stmt.as<Evaluate>() && !stmt.as<If>() && !stmt.as<For>() && !stmt.as<Parallel>() &&
        !stmt.as<ThreadSet>())
      return false;
    bool empty = true;
    for_each_body(stmt, [&](const Stmt& body) { empty &= is_empty(body); });
    return empty;
  }

  static bool evaluates_effect(const Stmt& stmt) {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& expr) { found = found || has_effect(expr); });
    return found;
  }

  void note_uses(const Stmt& stmt) {
    const auto note = [&](const Expr& expr) {
      visit(expr, [&](const Expr& each) {
        if (const auto* variable = each.as<Variable>()) used_.insert(variable->id);
      });
    };
    for_each_expr(stmt, note);
    if (const auto* allocate = stmt.as<Allocate>())
      for (const Expr& extent : allocate->storage->shape) note(extent);
  }

  std::unordered_set<uint64_t> used_;
};

}  // namespace

void simplify(Function& function) {
  StatementSimplifier().run(function);
  function.body = DeadCodeRemover().sweep(function.body);
}

}  // namespace tirc::ir
