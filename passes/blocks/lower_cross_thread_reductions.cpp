// Splits a block whose reduction axis is bound to threads into a reduction in each thread, an
// all-reduce, and one store.
//
//   for k in range(4):                          partial[0] = 0
//       with block(reduced=[k * 32 + tx]):      for k in range(4):
//           if reduction_start():           ->      partial[0] += A[k * 32 + tx]
//               B[0] = 5                        all_reduce(partial[0], threads=[tx])
//           B[0] += A[k * 32 + tx]              if tx == 0:
//                                                   B[0] = 5 + partial[0]
#include <algorithm>
#include <ranges>

#include "passes/analysis/uniformity.h"
#include "passes/blocks/common.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// One element that the block reduces into.
struct Target {
  Expr element;       // A Load.
  Expr update;        // Its next value.
  Expr contribution;  // The operand of `update` that an iteration brings.
  Expr start;         // What T.init gives it, or else the element.
  Expr identity;      // Null where combining the start in again changes nothing.
  Op op = Op::Add;    // Of `update`.
  Expr partial;       // A Load of what this thread has gathered.
};

Expr without_cast(const Expr& expr) {
  return as_call(expr, Op::Cast) ? expr.as<Call>()->args[0] : expr;
}

Expr replace(const Expr& expr, const Exprs& from, const Exprs& to) {
  class Replacer : public Mutator {
   public:
    Replacer(const Exprs& from, const Exprs& to) : from_(from), to_(to) {}
    Expr mutate_expr(const Expr& expr) override {
      for (size_t i = 0; i < from_.size(); ++i)
        if (equal(expr, from_[i])) return cast(expr.type(), to_[i]);
      return Mutator::mutate_expr(expr);
    }

   private:
    const Exprs &from_, &to_;
  };
  return Replacer(from, to).mutate_expr(expr);
}

bool reads(const Expr& expr, const Expr& element) {
  return contains(expr, [&](const Expr& part) { return equal(part, element); });
}

Stmt with_replacement(const Stmt& stmt, const Stmt& old, const Stmt& replacement) {
  if (stmt.same_as(old)) return replacement;
  return map_bodies(stmt,
                    [&](const Stmt& body) { return with_replacement(body, old, replacement); });
}

// Each thread reduces into registers, an AllReduce follows the reduction's outermost loop or guard,
// and one thread stores the result.
class ReductionLowerer {
 public:
  ReductionLowerer(const Stmt& stmt, Site& site)
      : stmt_(stmt), block_(*stmt.as<Block>()), nest_(stmt) {
    for (const Var& var : site.enclosing<Kernel>()->thread_vars)
      if (note_if_reduced(var)) threads_.push_back(var);
    for (const Var& var : site.enclosing<Kernel>()->block_vars)
      if (any_uses(block_.reduced, var)) refuse("a reduction axis cannot be bound to blockIdx");
    survey(site.device_owners());
    find_start(site);
  }

  const Stmt& nest() const { return nest_; }

  Stmt run() {
    read_targets();
    Stmts allocations, fills, finish;
    Exprs elements, partials, others;
    Shape shape = {1};
    Exprs indices = {int32(0)};
    for (const For& loop : spatial_loops_) {
      if (!as_int(loop.extent)) refuse("a spatial loop inside the reduction has a run-time extent");
      shape.push_back(as_int(loop.extent).value());
      indices.push_back(loop.var);
    }
    const auto registers = [&](const Expr& like, const char* role, const Shape& extents) {
      const Storage storage = make_storage(like.as<Load>()->view.name() + role, Space::Local,
                                           like.type(), index_constants(extents), stmt_.location());
      allocations.push_back(stmt_.with(Allocate{storage}));
      return whole(storage);
    };
    for (Target& target : targets_) {
      target.partial = load(registers(target.element, "_partial", shape), indices);
      fills.push_back(assign(stmt_.location(), target.partial,
                             target.identity ? target.identity : target.start));
      finish.push_back(store_result(target));
      elements.push_back(target.element);
      partials.push_back(target.partial);
      others.push_back(load(registers(target.element, "_other", {1}), {int32(0)}));
    }
    Exprs gathered, combined;
    for (size_t index = 0; index < targets_.size(); ++index) {
      gathered.push_back(replace(targets_[index].update, elements, partials));
      combined.push_back(replace(with_others(index, others), elements, partials));
    }
    const Stmt gather =
        stmt_.with(Block{block_.name, block_.spatial, {}, block_.reduced, {}, update(gathered)});
    const Stmt combine = update(combined);
    if (contains_expr(combine, [&](const Expr& expr) { return uses_any(expr, reduced_vars_); }))
      refuse(kNotAReducer);
    const Stmt nest = with_replacement(nest_, stmt_, gather);
    for (const Target& target : targets_)
      if (touches(nest, target.element.as<Load>()->view.storage))
        refuse("its result is used before the reduction has ended");
    const Stmt all = stmt_.with(AllReduce{threads_, partials, others, combine});
    return seq({seq(allocations), for_each_result(in_block(seq(fills))), nest,
                for_each_result(seq({all, in_block(seq(finish))}))});
  }

 private:
  static constexpr const char* kNotAReducer =
      "its body must combine each result with one value, by +, *, min, max, a logical or bitwise "
      "operation, or T.Select";

  [[noreturn]] void refuse(std::string_view reason) const {
    throw CompileError(
        stmt_.location(),
        fmt::format("the block '{}' cannot be reduced across threads: {}", block_.name, reason));
  }

  bool note_if_reduced(const Var& var) {
    if (!any_uses(block_.reduced, var)) return false;
    if (any_uses(block_.spatial, var))
      refuse(fmt::format("'{}' runs over both a spatial and a reduction axis", var.name()));
    reduced_vars_.insert(var.id());
    return true;
  }

  void survey(std::span<const Stmt> owners) {
    for (const Stmt& owner : owners) {
      const auto* loop = owner.as<For>();
      const auto* branch = owner.as<If>();
      const bool is_part =
          loop ? note_if_reduced(loop->var) : branch && uses_any(branch->condition, reduced_vars_);
      if (is_part && nest_.same_as(stmt_)) nest_ = owner;
      if (nest_.same_as(stmt_)) continue;
      if (loop && !is_part) spatial_loops_.push_back(*loop);
      if (!branch) continue;
      if (!is_empty(branch->else_body)) refuse("it stands in an `if` with an `else`");
      for (const Expr& part : conjuncts(branch->condition))
        if (!uses_any(part, reduced_vars_)) wanted_ = logical_and(wanted_, part);
    }
    IdSet hidden = defined_vars(nest_);
    for (const For& loop : spatial_loops_) hidden.erase(loop.var.id());
    Exprs needed = block_.spatial;
    needed.push_back(wanted_);
    for (const Expr& expr : needed)
      if (uses_any(expr, hidden)) refuse("where its result goes is computed inside the reduction");
  }

  // T.init runs where every reduced axis is 0. If a loop of the host, or another kernel, holds a
  // part of the reduction, that may not be here, and the nest builds on what its result holds.
  void find_start(Site& site) {
    const IdSet on_device = defined_vars(site.kernel());
    Substitution first;
    for (const uint64_t id : reduced_vars_) first[id] = int32(0);
    for (const Expr& written : block_.reduced) {
      const Expr axis = site.analyzer().simplify(written);
      const std::vector<Var> vars = with_variables_of(axis, {});
      const auto is_reduced = [&](const Var& var) { return reduced_vars_.contains(var.id()); };
      Expr begins = boolean(site.analyzer().bounds(axis).min <= 0);
      if (!is_pure(axis) || !std::ranges::all_of(vars, is_reduced))
        begins = site.analyzer().simplify(eq(substitute(axis, first), 0));
      if (!is_independent(begins, on_device, {}) || !is_pure(begins)) {
        starts_ = {};
        return;
      }
      starts_ = logical_and(starts_, begins);
    }
  }

  void read_targets() {
    Substitution named;
    Stmts starts;
    Exprs stored, updates;
    // In terms of what the results held before this instance.
    const auto resolved = [&](const Expr& value) {
      return substitute(replace(value, stored, updates), named);
    };
    for (const Stmt& stmt : statements(block_.body)) {
      const auto* branch = stmt.as<If>();
      if (branch && as_call(branch->condition, Op::ReductionStart)) {
        starts = statements(branch->then_body);
      } else if (const auto* let = stmt.as<Let>(); let && !has_effect(let->value)) {
        named[let->var.id()] = resolved(let->value);
      } else if (const auto* store = stmt.as<Store>()) {
        const Expr element = load(store->view, store->indices);
        targets_.push_back(read_target(substitute(element, named), resolved(store->value)));
        if (!add_once(stored, element)) refuse(kNotAReducer);
        updates.push_back(targets_.back().update);
      } else {
        refuse(kNotAReducer);
      }
    }
    for (const Target& target : targets_)
      for (const Target& other : targets_)
        if (reads(target.contribution, other.element)) refuse(kNotAReducer);
    for (const Stmt& stmt : starts) {
      const auto* store = stmt.as<Store>();
      const auto target = std::find_if(targets_.begin(), targets_.end(), [&](const Target& each) {
        return store && equal(each.element, load(store->view, store->indices));
      });
      if (target == targets_.end()) refuse("its T.init may only store to its results");
      if (uses_any(store->value, reduced_vars_)) refuse("its T.init depends on a reduction axis");
      if (!starts_) refuse("its reduction axis must be a formula of loop variables");
      target->start = if_then_else(starts_, store->value, target->element);
    }
  }

  Target read_target(const Expr& element, const Expr& update) const {
    const auto* called = without_cast(update).as<Call>();
    if (!called || called->args.size() < 2 || uses_any(element, reduced_vars_))
      refuse(kNotAReducer);
    Expr own = called->args[called->args.size() - 2], brought = called->args.back();
    if (equal(without_cast(brought), element)) std::swap(own, brought);
    if (!equal(without_cast(own), element)) refuse(kNotAReducer);
    Target target{element, update, brought, element};
    const Op op = target.op = called->op;
    constexpr Op kIdempotent[] = {Op::Min,    Op::Max,   Op::And,    Op::Or,
                                  Op::BitAnd, Op::BitOr, Op::Select, Op::IfThenElse};
    if (op == Op::Add || op == Op::BitXor || op == Op::Mul)
      target.identity = constant(element.type(), op == Op::Mul ? 1 : 0);
    else if (std::find(kIdempotent, std::end(kIdempotent), op) == std::end(kIdempotent))
      refuse(kNotAReducer);
    return target;
  }

  // A target's update, on what another thread has gathered. Two targets may bring the same value,
  // so it stands for the target's own, or else for that of a result which the update compares.
  Expr with_others(size_t index, const Exprs& others) const {
    const Target& own = targets_[index];
    Exprs from = {own.contribution}, to = {others[index]};
    for (size_t each = 0; each < targets_.size(); ++each) {
      if (!reads(own.update, targets_[each].element)) continue;
      if (each != index && targets_[each].identity) refuse(kNotAReducer);
      // An element is left whole, even where a contribution is one of its indices.
      from.insert(from.end(), {targets_[each].contribution, targets_[each].element});
      to.insert(to.end(), {others[each], targets_[each].element});
    }
    return replace(own.update, from, to);
  }

  // All the next values are computed before the first is stored.
  Stmt update(const Exprs& values) const {
    Stmts lets, stores;
    for (size_t index = 0; index < targets_.size(); ++index) {
      const Var next("next", values[index].type());
      lets.push_back(stmt_.with(Let{next, values[index]}));
      stores.push_back(assign(stmt_.location(), targets_[index].partial, next));
    }
    return seq({seq(lets), seq(stores)});
  }

  Stmt store_result(const Target& target) const {
    const bool adds_start = target.identity && !equal(target.identity, target.start);
    const Expr total =
        adds_start ? call(target.op, {target.start, target.partial}) : target.partial;
    Expr stores = boolean(true);
    if (target.element.as<Load>()->view.space() != Space::Local)
      for (const Expr& thread : threads_) stores = logical_and(stores, eq(thread, 0));
    return when(stores, assign(stmt_.location(), target.element, total));
  }

  Stmt in_block(const Stmt& body) const {
    return when(wanted_,
                stmt_.with(Block{.name = block_.name, .spatial = block_.spatial, .body = body}));
  }

  Stmt for_each_result(Stmt body) const {
    for (const auto& loop : std::views::reverse(spatial_loops_))
      body = stmt_.with(For{loop.var, loop.extent, body});
    return body;
  }

  const Stmt stmt_;
  const Block& block_;
  Stmt nest_;  // The outermost statement that belongs to the reduction.
  Exprs threads_;
  IdSet reduced_vars_;
  std::vector<For> spatial_loops_;  // Inside the nest.
  Expr wanted_ = boolean(true);     // The nest's guards on spatial axes.
  Expr starts_ = boolean(true);     // Whether T.init runs in the nest; null if that is not known.
  std::vector<Target> targets_;
};

bool reduces_across_threads(const Stmt& stmt, const Kernel& kernel) {
  const auto* block = stmt.as<Block>();
  const auto is_reduced = [&](const Var& var) { return any_uses(block->reduced, var); };
  if (!block || (std::none_of(kernel.thread_vars.begin(), kernel.thread_vars.end(), is_reduced) &&
                 std::none_of(kernel.block_vars.begin(), kernel.block_vars.end(), is_reduced)))
    return false;
  // Without T.init, a block that keeps to registers gathers one thread's part; and one whose
  // stores have the reduced axes for indices reduces nothing, whatever it calls them.
  return calls(stmt, Op::ReductionStart) || any_access(stmt, [&](const Access& access) {
           const auto is_index = [&](const Expr& axis) {
             return std::ranges::any_of(access.indices,
                                        [&](const Expr& index) { return equal(index, axis); });
           };
           return access.writes && access.view.space() != Space::Local &&
                  !std::ranges::all_of(block->reduced, is_index);
         });
}

// An axis that gets the thread's number through a variable would have all threads race for a
// result.
void refuse_hidden_reductions(const Stmt& kernel) {
  const Uniformity uniformity(kernel);
  const auto is_uniform = [&](const Expr& expr) { return uniformity.is_uniform(expr); };
  const auto walk = [&](const auto& self, const Stmt& stmt) -> void {
    if (stmt.as<If>() && uniformity.diverges(stmt)) return;  // It may leave one thread.
    const auto* block = stmt.as<Block>();
    if (block && !std::ranges::all_of(block->reduced, is_uniform) &&
        !reduces_across_threads(stmt, *kernel.as<Kernel>()) &&
        any_access(stmt, [&](const Access& access) {
          return access.writes && access.view.space() != Space::Local && !access.traits.atomic &&
                 is_uniform(address(access.view, access.indices));
        }))
      throw CompileError(
          stmt.location(),
          fmt::format("the block '{}' cannot be reduced across threads: write its reduction axis "
                      "as a formula of the loop variables, with no variable between",
                      block->name));
    for_each_body(stmt, [&](const Stmt& body) { self(self, body); });
  };
  walk(walk, kernel);
}

}  // namespace

void lower_cross_thread_reductions(Module& module, const PassContext& /*context*/) {
  if (!contains_a<Block>(module.host.body)) return;
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    refuse_hidden_reductions(kernel);
    return kernel;
  });
  // One at a time, since two may share a nest.
  while (contains_a<Block>(module.host.body)) {
    Stmt nest, lowered;
    Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) {
      if (nest) return stmt;
      if (!reduces_across_threads(stmt, *site.enclosing<Kernel>())) return Stmt();
      ReductionLowerer lowerer(stmt, site);
      nest = lowerer.nest();
      lowered = lowerer.run();
      return stmt;
    });
    if (!nest) return;
    module.host.body = with_replacement(module.host.body, nest, lowered);
  }
}

}  // namespace tirc::passes
