#include "passes/analysis/uniformity.h"

#include <map>
#include <set>

namespace tirc::passes {

namespace {

// Finds the locals that a thread set stores to, and that some of its threads then read together
// with threads outside it.
class PartialStores {
 public:
  IdSet found;

  void walk(const Stmt& stmt, ThreadRange threads, bool in_loop) {
    if (const auto* set = stmt.as<ThreadSet>()) threads = {set->first, set->first + set->count};
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() == Space::Local) record(access, threads);
    });
    const bool repeats = is_sequential_loop(stmt);
    for_each_body(stmt, [&](const Stmt& body) { walk(body, threads, in_loop || repeats); });
    if (repeats && !in_loop) walk(stmt, threads, true);
  }

 private:
  void record(const Access& access, ThreadRange threads) {
    std::set<ThreadRange>& writers = writers_[access.view.storage->id];
    for (const ThreadRange writer : writers)
      if (access.reads && writer.overlaps(threads) && !writer.covers(threads))
        found.insert(access.view.storage->id);
    if (access.writes) writers.insert(threads);
  }

  std::map<uint64_t, std::set<ThreadRange>> writers_;
};

}  // namespace

Uniformity::Uniformity(const Stmt& kernel) {
  if (contains_a<ThreadSet>(kernel)) {
    PartialStores stores;
    stores.walk(kernel, {0, static_cast<int>(element_count(kernel.as<Kernel>()->threads))}, false);
    varying_ = stores.found;
  }
  for (const Var& var : kernel.as<Kernel>()->thread_vars) varying_.insert(var.id());
  for (size_t known = 0; known != varying_.size();) {
    known = varying_.size();
    propagate(kernel, false, false);
  }
}

bool Uniformity::is_uniform(const Expr& expr) const {
  if (as_call(expr, Op::NamedBarrierAny)) return true;
  return !contains(expr, [&](const Expr& each) {
    if (const auto* variable = each.as<Variable>()) return varying_.contains(variable->id);
    if (const auto* loaded = each.as<Load>()) return varying_.contains(loaded->view.storage->id);
    return each.as<Call>() && info(each.as<Call>()->op).traits.varying;
  });
}

bool Uniformity::diverges(const Stmt& stmt) const {
  if (const auto* branch = stmt.as<If>()) return !is_uniform(branch->condition);
  if (const auto* loop = stmt.as<For>())
    return !is_uniform(loop->extent) || is_left_divergently(stmt);
  const auto* loop = stmt.as<While>();
  return loop && (!is_uniform(loop->condition) || is_left_divergently(stmt));
}

bool Uniformity::is_left_divergently(const Stmt& loop) const {
  bool leaves = false;
  for_each_body(loop, [&](const Stmt& body) { leaves = leaves_divergently(body, false); });
  return leaves;
}

void Uniformity::forget(const Stmt& stmt) {
  visit(stmt, [&](const Stmt& each) {
    if (const auto* let = each.as<Let>()) varying_.insert(let->var.id());
  });
}

bool Uniformity::leaves_divergently(const Stmt& stmt, bool divergent) const {
  if (as_call(stmt, Op::Break) || as_call(stmt, Op::Continue)) return divergent;
  if (is_sequential_loop(stmt)) return false;
  divergent = divergent || stmt.as<ThreadSet>() || diverges(stmt);
  bool leaves = false;
  for_each_body(stmt,
                [&](const Stmt& body) { leaves = leaves || leaves_divergently(body, divergent); });
  return leaves;
}

void Uniformity::propagate(const Stmt& stmt, bool divergent, bool in_parallel) {
  bool uniform = true;
  for_each_expr(stmt, [&](const Expr& expr) { uniform = uniform && is_uniform(expr); });
  if (stmt.as<Parallel>() || (stmt.as<Let>() && !uniform))
    for (const Var& var : bound_vars(stmt)) varying_.insert(var.id());
  const auto* copy = stmt.as<Copy>();
  const bool repeats_operands =
      stmt.as<Store>() || (copy && !varying_.contains(copy->source.view.storage->id));
  if (divergent || !uniform || !repeats_operands) {
    for_each_own_access(stmt, [&](const Access& access) {
      // Scalar code writes each thread's own copy of a fragment's element.
      const bool own = access.view.space() == Space::Local ||
                       (access.view.space() == Space::Fragment && stmt.as<Store>() && !in_parallel);
      if (access.writes && own) varying_.insert(access.view.storage->id);
    });
  }
  in_parallel = in_parallel || stmt.as<Parallel>();
  divergent = divergent || in_parallel || diverges(stmt);
  for_each_body(stmt, [&](const Stmt& body) { propagate(body, divergent, in_parallel); });
}

}  // namespace tirc::passes
