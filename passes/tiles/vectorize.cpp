// Gives a loop over lanes its loads and stores in pieces of up to 16 bytes:
//
//   for lane in vectorized(8):                  X_lanes[0:8] = X[i : i + 8]
//       Y[i + lane] = X[i + lane] * 2    ->     for lane in unrolled(8):
//                                                   Y_lanes[lane] = X_lanes[lane] * 2
//                                               Y[i : i + 8] = Y_lanes[0:8]
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/effects.h"
#include "passes/analysis/load_boxes.h"
#include "passes/passes.h"
#include "passes/tiles/free_layout.h"
#include "passes/tiles/straight_line.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostLanes = 256;
// Iterations of the loops inside a lane, times the lanes: all their loads come first.
constexpr int64_t kMostHoisted = 128;

// Whether the kernel may read any element of the tensor early, or needlessly, if it is inside.
bool may_read_ahead(const Load& loaded, const Site& site) {
  // `i % n` counts as inside an extent of n, even where the source avoids it because n is 0.
  const auto divides = [](const Expr& each) { return is_variable_division(each); };
  for (size_t dim = 0; dim < loaded.indices.size(); ++dim)
    if (!as_int(loaded.view.shape[dim]) && contains(loaded.indices[dim], divides)) return false;
  return site.function().options.guard_bounds && site.parameter(loaded.view.storage) &&
         is_whole(loaded.view) && std::ranges::all_of(loaded.indices, is_pure) &&
         !written_storages(site.kernel(), site.function()).contains(loaded.view.storage->id);
}

// The lanes still run one after another, on registers: a contiguous load becomes a wide one before
// them, and a contiguous store a wide one after them. That is sound because lanes are independent.
class LoopVectorizer {
 public:
  LoopVectorizer(const Stmt& stmt, Site& site)
      : stmt_(stmt),
        lane_(stmt.as<For>()->var),
        lanes_(as_int(stmt.as<For>()->extent).value()),
        site_(site) {}

  int widened() const { return widened_; }

  Stmt run(const Stmt& body) {
    written_ = written_storages(body, site_.function());
    lane_vars_ = defined_vars(body);
    lane_vars_.insert(lane_.id());
    Stmts stmts = statements(body);
    if (const auto* guard = body.as<If>();
        guard && is_empty(guard->else_body) && is_invariant(guard->condition)) {
      const Analyzer::Scope scope(site_.analyzer());
      site_.analyzer().assume(guard->condition);
      return when(guard->condition, run(guard->then_body));
    }
    if (const Expr guard = common_guard(stmts)) {
      for (Stmt& each : stmts)
        if (each.as<If>()) each = each.as<If>()->then_body;
      return run(body.with(If{guard, seq(stmts)}));
    }
    if (stmts.size() > 1 && stmts[0].as<Let>() && is_invariant(stmts[0].as<Let>()->value)) {
      site_.analyzer().bind_value(stmts[0].as<Let>()->var, stmts[0].as<Let>()->value);
      return seq({stmts[0], run(seq(Stmts(stmts.begin() + 1, stmts.end())))});
    }
    const Stmt lanes = widen(body, boolean(true), {});
    return seq({seq(allocations_), seq(before_),
                stmt_.with(For{lane_, int32(lanes_), lanes, ForKind::Unrolled}), seq(after_)});
  }

 private:
  bool is_invariant(const Expr& expr) const { return is_independent(expr, lane_vars_, written_); }

  // The condition of all the statements but bindings, if there is one. Around the loop, it leaves
  // the lanes as straight-line code, where narrow floats can be paired.
  Expr common_guard(const Stmts& stmts) const {
    Expr guard;
    for (const Stmt& stmt : stmts) {
      if (stmt.as<Let>() && !has_effect(stmt.as<Let>()->value)) continue;
      const auto* branch = stmt.as<If>();
      if (!branch || !is_empty(branch->else_body) || (guard && !equal(guard, branch->condition)))
        return {};
      guard = branch->condition;
    }
    return guard && is_invariant(guard) ? guard : Expr();
  }

  // Whether the statement only puts a cheap value among those that a guarded wide store will send.
  bool only_collects(const Stmt& stmt) const {
    constexpr int64_t kMostInstructions = 12;
    const auto* store = stmt.as<Store>();
    if (!store || !lane_storages_.contains(store->view.storage->id)) return false;
    return !has_effect(store->value) && instruction_count(stmt) <= kMostInstructions &&
           !any_access(stmt, [&](const Access& access) {
             return access.view.space() != Space::Local ||
                    !(lane_storages_.contains(access.view.storage->id) || is_in_range(access));
           });
  }

  bool is_in_range(const Access& access) const {
    return is_int(in_bounds(access.view, access.indices, site_.analyzer()), 1);
  }

  Exprs at_lane(const Exprs& indices, int64_t lane) const {
    return substitute(indices, {{lane_.id(), int32(lane)}});
  }

  // Elements per instruction; 1 if the access stays as it is.
  int width_of(const View& view, const Exprs& indices) const {
    if (view.space() != Space::Global && view.space() != Space::Shared) return 1;
    if (!is_invariant(address(view, at_lane(indices, 0))) ||
        !has_unit_stride(view, indices, lane_, site_.analyzer()))
      return 1;
    return access_width(view, at_lane(indices, 0), lanes_, site_);
  }

  View lane_registers(const View& view, const Location& location) {
    ++widened_;
    View registers = allocate_temporary(allocations_, view.name() + "_lanes", Space::Local,
                                        view.type, {lanes_}, location);
    lane_storages_.insert(registers.storage->id);
    return registers;
  }

  // `path` is the condition under which `stmt` runs, and `later` what follows it in the lane.
  Stmt widen(const Stmt& stmt, const Expr& path, const Stmt& later) {
    if (const auto* sequence = stmt.as<Seq>()) {
      Stmts stmts = sequence->stmts;
      for (size_t i = 0; i < stmts.size(); ++i)
        stmts[i] =
            widen(stmts[i], path, seq({seq(Stmts(stmts.begin() + i + 1, stmts.end())), later}));
      return seq(stmts);
    }
    Stmt result = stmt;
    const auto* branch = stmt.as<If>();
    if (branch && is_invariant(branch->condition)) {
      const Stmt taken = widen(branch->then_body, logical_and(path, branch->condition), later);
      const Stmt other =
          branch->else_body
              ? widen(branch->else_body, logical_and(path, logical_not(branch->condition)), later)
              : Stmt();
      result =
          !other && only_collects(taken) ? taken : stmt.with(If{branch->condition, taken, other});
    } else if (branch) {
      result = stmt.with(
          If{widen_loads(branch->condition, path, stmt), branch->then_body, branch->else_body});
    } else if (const auto* let = stmt.as<Let>()) {
      result = stmt.with(Let{let->var, widen_loads(let->value, path, stmt)});
    } else if (const auto* store = stmt.as<Store>()) {
      result = widen_store(
          stmt.with(Store{store->view, store->indices, widen_loads(store->value, path, stmt)}),
          path, later);
    } else if (const auto* effect = stmt.as<Evaluate>();
               effect && is_private_atomic(effect->value)) {
      result = stmt.with(Evaluate{widen_loads(effect->value, path, stmt)});
    } else if (const Call* add = as_call(stmt, Op::AtomicAdd)) {
      result = widen_atomic(stmt, *add, path, later);
    }
    written_so_far_.merge(written_storages(stmt, site_.function()));
    return result;
  }

  Expr widen_loads(const Expr& expr, const Expr& path, const Stmt& owner) {
    if (Expr widened = widen_load(expr, path, owner)) return widened;
    const auto* called = expr.as<Call>();
    if (!called) return expr;
    Exprs args = called->args;
    const bool lazy = called->op == Op::IfThenElse || called->op == Op::And || called->op == Op::Or;
    for (size_t i = 0; i < args.size(); ++i) {
      const Expr& test = called->args[0];
      if (!lazy || i == 0)
        args[i] = widen_loads(args[i], path, owner);
      else if (is_invariant(test))
        args[i] = widen_loads(
            args[i], logical_and(path, i == 2 || called->op == Op::Or ? logical_not(test) : test),
            owner);
      else if (is_decided_by_data(test))
        args[i] = widen_ahead_of_test(args[i], path, owner);
    }
    return call(expr.type(), called->op, args);
  }

  // As a mask is. A test of the indices alone may spare whole runs their loads.
  bool is_decided_by_data(const Expr& test) const {
    return contains(test, [&](const Expr& each) {
      return each.as<Load>() ? !is_invariant(each)
                             : each.as<Variable>() && !each.same_as(lane_) && !is_invariant(each);
    });
  }

  // Loads whole runs for an arm that only some lanes take, of a tensor that the kernel leaves alone
  // and where they are inside it.
  Expr widen_ahead_of_test(const Expr& arm, const Expr& path, const Stmt& owner) {
    if (const auto* called = arm.as<Call>()) {
      Exprs args = called->args;
      for (Expr& arg : args) arg = widen_ahead_of_test(arg, path, owner);
      return call(arm.type(), called->op, args);
    }
    const auto* loaded = arm.as<Load>();
    if (!loaded || !may_read_ahead(*loaded, site_)) return arm;
    const Expr inside =
        site_.analyzer().simplify(in_bounds(loaded->view, loaded->indices, site_.analyzer()));
    const Expr widened =
        is_invariant(inside) ? widen_load(arm, logical_and(path, inside), owner) : Expr();
    return widened ? widened : arm;
  }

  // A guarded load is taken whole, so that its guard chooses between packed registers.
  Expr widen_load(const Expr& expr, const Expr& path, const Stmt& owner) {
    const Call* guard = as_call(expr, Op::IfThenElse);
    if (guard && !(is_invariant(guard->args[0]) && is_invariant(guard->args[2]))) return {};
    const auto* loaded = (guard ? guard->args[1] : expr).as<Load>();
    if (!loaded || expr.type().lanes > 1 || written_so_far_.contains(loaded->view.storage->id))
      return {};
    const int width = width_of(loaded->view, loaded->indices);
    if (width == 1) {
      // LLVM would not share a load between the lanes' branches.
      const bool branches = guard || !is_int(path, 1);
      if (!branches || loaded->view.space() != Space::Global || !is_invariant(expr)) return {};
      const View common = allocate_temporary(allocations_, loaded->view.name() + "_common",
                                             Space::Local, expr.type(), {1}, owner.location());
      before_.push_back(when(path, owner.with(Store{common, {int32(0)}, expr})));
      return load(common, {int32(0)});
    }
    const View registers = lane_registers(loaded->view, owner.location());
    for (int64_t first = 0; first < lanes_; first += width) {
      Expr value = load(loaded->view, at_lane(loaded->indices, first), width);
      if (guard)
        value = if_then_else(guard->args[0], value, make_vector(Exprs(width, guard->args[2])));
      before_.push_back(when(path, owner.with(Store{registers, {int32(first)}, value})));
    }
    return load(registers, {lane_});
  }

  // Collects each lane's value, and after the last has `write` send them out, `width` at a time.
  Stmt collect(const Stmt& stmt, const View& view, const Exprs& indices, const Expr& value,
               const Expr& path, const Stmt& later,
               FunctionRef<Stmt(const Exprs& start, const Expr& vector)> write) {
    const IdSet clobbered = written_storages(stmt, site_.function());
    const auto may_signal = [&] {
      const Effects effects = effects_of(later, site_.function());
      return effects.releases != SyncScope::None || effects.acquires != SyncScope::None;
    };
    const bool observed =
        later && any_access(later, [&](const Access& access) {
          return clobbered.contains(access.view.storage->id) || access.traits.mbarrier ||
                 (access.traits.atomic && access.view.space() != Space::Local && may_signal());
        });
    const int width = observed || value.type().lanes > 1 ? 1 : width_of(view, indices);
    if (width == 1) return stmt;
    const View registers = lane_registers(view, stmt.location());
    for (int64_t first = 0; first < lanes_; first += width)
      after_.push_back(
          when(path, write(at_lane(indices, first), load(registers, {int32(first)}, width))));
    return stmt.with(Store{registers, {lane_}, value});
  }

  Stmt widen_store(const Stmt& stmt, const Expr& path, const Stmt& later) {
    const Store& store = *stmt.as<Store>();
    return collect(stmt, store.view, store.indices, store.value, path, later,
                   [&](const Exprs& start, const Expr& vector) {
                     return stmt.with(Store{store.view, start, vector});
                   });
  }

  Stmt widen_atomic(const Stmt& stmt, const Call& add, const Expr& path, const Stmt& later) {
    const Address& target = *add.args[0].as<Address>();
    if (target.view.space() != Space::Global || !target.view.type.is_float() ||
        !is_int(add.args[2], static_cast<int>(MemoryOrder::Relaxed)))
      return stmt;
    return collect(stmt, target.view, target.indices, widen_loads(add.args[1], path, stmt), path,
                   later, [&](const Exprs& start, const Expr& vector) {
                     return perform(stmt.location(), Op::AtomicAdd,
                                    {address(target.view, start), vector, add.args[2]});
                   });
  }

  const Stmt& stmt_;
  const Var lane_;
  const int64_t lanes_;
  Site& site_;
  IdSet lane_vars_, written_, written_so_far_, lane_storages_;
  Stmts allocations_, before_, after_;
  int widened_ = 0;
};

// The comparisons that guard a global access and change, once at most, from lane to lane.
Exprs lane_dependent_guards(const For& loop, Analyzer& analyzer) {
  const IdSet local_vars = defined_vars(loop.body);
  Exprs guards;
  const auto consider = [&](const Expr& condition) {
    const Call* test =
        as_call(condition, Op::Lt) ? condition.as<Call>() : as_call(condition, Op::Le);
    if (!test || !test->args[0].type().is_signed() || !uses(condition, loop.var) ||
        !is_pure(condition) || !is_independent(condition, local_vars, {}))
      return;
    const Expr gap = test->args[0] - test->args[1];
    const Expr slope = analyzer.simplify(substitute(gap, {{loop.var.id(), loop.var + 1}}) - gap);
    if (as_int(slope)) add_once(guards, condition);
  };
  const auto gather = [&](const Expr& condition) {
    for (const Expr& part : conjuncts(condition)) consider(part);
  };
  visit(loop.body, [&](const Stmt& stmt) {
    if (stmt.as<If>() && touches(stmt.as<If>()->then_body, Space::Global))
      gather(stmt.as<If>()->condition);
  });
  visit_exprs(loop.body, [&](const Expr& expr) {
    const Call* guard = as_call(expr, Op::IfThenElse);
    const auto is_global_load = [](const Expr& each) {
      return each.as<Load>() && each.as<Load>()->view.space() == Space::Global;
    };
    if (guard && contains(guard->args[1], is_global_load)) gather(guard->args[0]);
  });
  return guards;
}

// Unrolls the loops that hide an access which is contiguous along `lane`, up to `copies` of a body.
Stmt expose_accesses(const Stmt& stmt, const Var& lane, int64_t copies, Analyzer& analyzer) {
  const auto inside = [&](const Stmt& body) {
    Stmts stmts = statements(body);
    for (Stmt& each : stmts) each = expose_accesses(each, lane, copies, analyzer);
    return seq(stmts);
  };
  if (stmt.as<Seq>()) return inside(stmt);
  if (stmt.as<If>()) return map_bodies(stmt, inside);
  const auto* loop = stmt.as<For>();
  const int64_t count = loop ? as_int(loop->extent).value_or(0) : 0;
  if (count < 1 || count > copies || can_leave(loop->body)) return stmt;
  if (!any_access(loop->body, [&](const Access& access) {
        return access.form == Access::Form::Element && access.view.space() != Space::Local &&
               has_unit_stride(access.view, access.indices, lane, analyzer);
      }))
    return stmt;
  const Stmt body = expose_accesses(loop->body, lane, copies / count, analyzer);
  Stmts iterations;
  for (int64_t index = 0; index < count; ++index)
    iterations.push_back(refresh_definitions(
        substitute(body, {{loop->var.id(), constant(loop->var.type(), index)}})));
  return seq(iterations);
}

// Binds ahead of the loop the table entries that all its lanes share, such as a row's length or
// place. The tests and indices that use them are then plain arithmetic.
Stmt name_table_entries(const For& loop, Stmts& bindings, Site& site) {
  IdSet lane_vars = defined_vars(loop.body);
  lane_vars.insert(loop.var.id());
  return rewrite_exprs(loop.body, [&](const Expr& expr) -> Expr {
    const auto* loaded = expr.as<Load>();
    if (!loaded || (expr.type() != kInt32 && expr.type() != kInt64) || uses_any(expr, lane_vars) ||
        !may_read_ahead(*loaded, site))
      return expr;
    const Expr value =
        load_or_zero(in_bounds(loaded->view, loaded->indices, site.analyzer()), expr);
    for (const Stmt& known : bindings)
      if (equal(known.as<Let>()->value, value)) return known.as<Let>()->var;
    Var entry(loaded->view.name() + "_entry", expr.type());
    bindings.push_back(loop.body.with(Let{entry, value}));
    return entry;
  });
}

Stmt vectorize_loop(const Stmt& stmt, Site& site) {
  const For& loop = *stmt.as<For>();
  const Analyzer::Scope scope(site.analyzer());
  site.analyzer().bind_range(loop.var, loop.extent);
  LoopVectorizer plain(stmt, site);
  Stmt result = plain.run(loop.body);
  const Exprs guards = lane_dependent_guards(loop, site.analyzer());
  if (guards.empty()) return result;

  // Only the run that straddles an edge needs those guards; the others get a loop without them.
  Expr all_pass = boolean(true);
  for (const Expr& guard : guards)
    for (const Expr& end : {int32(0), loop.extent - 1})
      all_pass = logical_and(all_pass, substitute(guard, {{loop.var.id(), end}}));
  const Stmt unguarded = rewrite(
      rewrite_exprs(loop.body,
                    [&](const Expr& expr) {
                      return std::any_of(guards.begin(), guards.end(),
                                         [&](const Expr& guard) { return equal(guard, expr); })
                                 ? boolean(true)
                                 : expr;
                    }),
      [](const Stmt& each) {
        const auto* branch = each.as<If>();
        return branch && is_int(branch->condition, 1) ? refresh_definitions(branch->then_body)
                                                      : each;
      });
  LoopVectorizer interior(stmt, site);
  const Stmt fast = interior.run(unguarded);
  // merge-accesses joins interleaved accesses, if they are under one guard.
  const bool gains =
      interior.widened() > plain.widened() || any_access(loop.body, [&](const Access& access) {
        return access.view.space() == Space::Global &&
               short_stride(access, loop.var, site.analyzer()) > 1;
      });
  return gains ? stmt.with(If{all_pass, fast, result}) : result;
}

}  // namespace

void vectorize(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) -> Stmt {
    const auto* loop = stmt.as<For>();
    if (!loop || loop->loop_kind != ForKind::Vectorized || loop->var.type() != kInt32) return {};
    const int64_t lanes = as_int(loop->extent).value_or(0);
    const bool nested = contains(loop->body, [](const Stmt& each) {
      return each.as<For>() && each.as<For>()->loop_kind == ForKind::Vectorized;
    });
    if (lanes < 2 || lanes > kMostLanes || nested || has_ordered_effect(loop->body)) return {};
    For flat = *loop;
    flat.body = expose_accesses(loop->body, loop->var, kMostHoisted / lanes, site.analyzer());
    Stmts bindings;
    flat.body = name_table_entries(flat, bindings, site);
    return refresh_definitions(seq({seq(bindings), vectorize_loop(stmt.with(flat), site)}));
  });
}

}  // namespace tirc::passes
