// Warns where a kernel counts on a local or a fragment starting at zero, which other compilers do
// not promise. Tensor memory does not start at zero, so there it is an error.
//
// It looks for reads that no write can come before, and stays silent where one might:
//
//   for k in range(n):               for k in range(n):
//       total[0] += x[k]   # warns       if k > 0: y[k] = last[0]   # does not
//                                        last[0] = x[k]
#include <algorithm>
#include <map>

#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr Interval kAllBytes = {INT64_MIN, INT64_MAX};

// Whether the operands after the first count only under a condition on the first.
bool is_conditional(const Expr& expr) {
  return as_call(expr, Op::IfThenElse) || as_call(expr, Op::Select) || as_call(expr, Op::And) ||
         as_call(expr, Op::Or);
}

bool always_reads(const Expr& expr, const Expr& element) {
  if (is_conditional(expr)) return always_reads(expr.as<Call>()->args[0], element);
  bool reads = equal(expr, element);
  for_each_child(expr, [&](const Expr& child) { reads = reads || always_reads(child, element); });
  return reads;
}

// Whether the access may give elements a first value, unlike an update such as `a[i] += 1`.
bool initializes(const Stmt& stmt, const Access& access) {
  if (!access.writes || access.form == Access::Form::Address) return access.writes;
  if (const auto* store = stmt.as<Store>())
    return !always_reads(store->value, load(store->view, store->indices));
  return stmt.as<Gemm>() ? !is_int(stmt.as<Gemm>()->clear, 0) : !access.reads;
}

// `a[i] = a[i] & mask | bits`, as a 4-bit element is stored, gives those bits a first value.
bool stores_some_bits(const Stmt& stmt) {
  const auto* store = stmt.as<Store>();
  const Call* joined = store ? as_call(store->value, Op::BitOr) : nullptr;
  const Call* kept = joined ? as_call(joined->args[0], Op::BitAnd) : nullptr;
  return kept && equal(kept->args[0], load(store->view, store->indices));
}

const Region& region_of(const Stmt& stmt, const Access& access) {
  const auto among = [&](std::initializer_list<const Region*> regions) -> const Region& {
    return **std::ranges::find(regions, &access.view,
                               [](const Region* each) { return &each->view; });
  };
  if (const auto* gemm = stmt.as<Gemm>())
    return among({&gemm->a, &gemm->b, &gemm->c, gemm->metadata.data()});
  if (const auto* copy = stmt.as<Copy>()) return among({&copy->source, &copy->destination});
  if (const auto* scan = stmt.as<Scan>()) return among({&scan->source, &scan->destination});
  return among({&stmt.as<Reduce>()->source, &stmt.as<Reduce>()->destination});
}

Exprs last_element(const Region& region) {
  Exprs last = region.origin;
  for (size_t dim = 0; dim < last.size(); ++dim) last[dim] = last[dim] + region.extents[dim] - 1;
  return last;
}

IdSet initialized_by(const Stmt& body) {
  IdSet storages;
  visit(body, [&](const Stmt& stmt) {
    for_each_own_access(stmt, [&](const Access& access) {
      if (initializes(stmt, access)) storages.insert(access.view.storage->id);
    });
  });
  return storages;
}

class FirstValueCheck : public ScopedMutator {
 public:
  FirstValueCheck(const Stmt& body, Diagnostics& diagnostics)
      : diagnostics_(diagnostics), ever_initialized_(initialized_by(body)) {}

  Stmt mutate_stmt(const Stmt& stmt) override {
    if (stmt.as<Seq>()) return ScopedMutator::mutate_stmt(stmt);
    location_ = stmt.location();
    if (const auto* allocate = stmt.as<Allocate>()) watch(allocate->storage);
    note_wait(stmt);
    if (stores_some_bits(stmt)) watched_.erase(stmt.as<Store>()->view.storage->id);
    if (const auto* all = stmt.as<AllReduce>())
      for (const Expr& other : all->others) watched_.erase(other.as<Load>()->view.storage->id);
    if (const auto* let = stmt.as<Let>(); let && changes(let->value))
      changing_.insert(let->var.id());
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.form == Access::Form::Region && access.reads) read_region(stmt, access);
    });
    ScopedMutator::mutate_stmt(stmt);
    for_each_own_access(stmt, [&](const Access& access) { note_write(stmt, access); });
    // What follows a break, continue or return may be skipped in any iteration.
    if (can_leave(stmt)) scopes_.push_back({.is_conditional = true, .runs_at_once = false});
    return stmt;
  }

  Expr mutate_expr(const Expr& expr) override {
    if (!is_conditional(expr)) {
      for_each_child(expr, [&](const Expr& child) { mutate_expr(child); });
      if (const auto* loaded = expr.as<Load>())
        read(loaded->view, loaded->indices, loaded->indices);
      // Foreign code may write through it, before the rest of the statement reads.
      if (const auto* at = expr.as<Address>(); at && watched_.contains(at->view.storage->id))
        watched_.at(at->view.storage->id).written.push_back(kAllBytes);
      return expr;
    }
    const Exprs& operands = expr.as<Call>()->args;
    mutate_expr(operands[0]);
    for (size_t arm = 1; arm < operands.size(); ++arm) {
      const bool on_false = arm == 2 || as_call(expr, Op::Or);
      scopes_.push_back(scope_under(on_false ? logical_not(operands[0]) : operands[0]));
      mutate_expr(operands[arm]);
      scopes_.pop_back();
    }
    return expr;
  }

 protected:
  Stmt mutate_body(const Stmt& owner, const Stmt& body) override {
    const size_t depth = scopes_.size();
    scopes_.push_back(scope_of(owner, body));
    ScopedMutator::mutate_body(owner, body);
    scopes_.resize(depth);
    return body;
  }

 private:
  // A loop or a branch around the current statement.
  struct Scope {
    bool is_conditional = false;
    bool runs_at_once = true;  // If it runs at all, it does in the first iteration of every loop.
    IdSet initialized;         // By the body of a sequential loop.
  };
  struct Watched {
    size_t depth = 0;  // Of the scopes at its allocation.
    std::vector<Interval> written;
  };

  void watch(const Storage& storage) {
    if (storage->space != Space::Global && storage->space != Space::Shared)
      watched_[storage->id] = {scopes_.size()};
    if (storage->space == Space::Tensor) in_tensor_memory_.insert(storage->id);
  }

  // The threads that it waits for may have written tensor memory, further down in the text.
  void note_wait(const Stmt& stmt) {
    const bool in_branch = std::ranges::any_of(scopes_, &Scope::is_conditional);
    if (as_call(stmt, Op::MbarrierWait) || as_call(stmt, Op::NamedBarrier) ||
        (in_branch && as_call(stmt, Op::SyncThreads)))
      for (const uint64_t id : in_tensor_memory_)
        if (ever_initialized_.contains(id)) watched_.erase(id);
  }

  // From one iteration of a sequential loop to another.
  bool changes(const Expr& expr) const { return !is_pure(expr) || uses_any(expr, changing_); }

  Scope scope_under(const Expr& condition) {
    return {!is_int(condition, 1),
            !changes(condition) || analyzer().can_prove(substitute(condition, first_iteration_))};
  }

  Scope scope_of(const Stmt& owner, const Stmt& body) {
    if (const auto* branch = owner.as<If>())
      return scope_under(body.same_as(branch->then_body) ? branch->condition
                                                         : logical_not(branch->condition));
    if (const auto* loop = owner.as<Parallel>())
      for (size_t dim = 0; dim < loop->vars.size(); ++dim)
        count_over(loop->vars[dim], loop->extents[dim]);
    if (!is_sequential_loop(owner)) return {};
    const auto* counted = owner.as<For>();
    Scope scope = scope_under(counted ? lt(0, counted->extent) : owner.as<While>()->condition);
    if (counted) {
      count_over(counted->var, counted->extent);
      changing_.insert(counted->var.id());
    }
    scope.initialized = initialized_by(body);
    return scope;
  }

  void count_over(const Var& var, const Expr& extent) {
    first_iteration_[var.id()] = constant(var.type(), 0);
    last_iteration_[var.id()] = as_int(extent) ? extent - 1 : Expr(var);
  }

  Interval bytes_of(const View& view, const Exprs& first, const Exprs& last, int lanes = 1) {
    const auto bounds = [&](const Exprs& indices) {
      return analyzer().bounds(logical_offset(view, indices, kInt64));
    };
    const auto in_bytes = [&](int64_t element, int more) {
      return (std::clamp<int64_t>(element, INT32_MIN, INT32_MAX) + more) * view.type.bytes();
    };
    return {in_bytes(bounds(first).min, 0), in_bytes(bounds(last).max, lanes) - 1};
  }

  void note_write(const Stmt& stmt, const Access& access) {
    const auto found = watched_.find(access.view.storage->id);
    if (found == watched_.end() || access.form == Access::Form::Address ||
        !initializes(stmt, access))
      return;
    const Exprs last = access.form == Access::Form::Region ? last_element(region_of(stmt, access))
                                                           : access.indices;
    found->second.written.push_back(bytes_of(access.view, access.indices, last, access.lanes));
  }

  void read_region(const Stmt& stmt, const Access& access) {
    const auto* gemm = stmt.as<Gemm>();
    const Expr is_read = gemm && access.writes ? logical_not(gemm->clear) : boolean(true);
    if (is_int(is_read, 0)) return;
    scopes_.push_back(scope_under(is_read));
    // With a `clear` that is known only at run time, the author has seen to the first value.
    if (scopes_.back().runs_at_once && (!scopes_.back().is_conditional || changes(is_read)))
      read(access.view, access.indices, last_element(region_of(stmt, access)));
    scopes_.pop_back();
  }

  void read(const View& view, const Exprs& first, const Exprs& last) {
    const auto found = watched_.find(view.storage->id);
    if (found == watched_.end() || !finds_nothing_written(found->second, view, first, last)) return;
    watched_.erase(found);
    report(view.storage);
  }

  bool finds_nothing_written(const Watched& watched, const View& view, const Exprs& first,
                             const Exprs& last) {
    const auto inside = std::span(scopes_).subspan(watched.depth);
    const bool carried = std::ranges::any_of(
        inside, [&](const Scope& scope) { return scope.initialized.contains(view.storage->id); });
    if (watched.written.empty())
      return !carried || std::ranges::all_of(inside, &Scope::runs_at_once);
    // Some of it has a value, so try the first and the last element that the read reaches.
    if (std::ranges::any_of(inside, &Scope::is_conditional)) return false;
    const auto is_unwritten = [&](const Exprs& element) {
      const Interval bytes = bytes_of(view, element, element);
      return std::ranges::none_of(watched.written, [&](const Interval& written) {
        return written.min <= bytes.max && bytes.min <= written.max;
      });
    };
    return is_unwritten(substitute(first, first_iteration_)) ||
           (!carried && is_unwritten(substitute(last, last_iteration_)));
  }

  void report(const Storage& storage) {
    const bool starts_at_zero = storage->space != Space::Tensor;
    diagnostics_.report(
        {starts_at_zero ? Severity::Warning : Severity::Error,
         location_,
         fmt::format("'{}' is read before it is written, and {}", storage->name,
                     starts_at_zero
                         ? "starts at zero only under tirc; clear it first to be portable"
                         : "tensor memory does not start at zero; copy to it first, or "
                           "give the first GEMM clear_accum=True"),
         {{storage->location, "it is allocated here"}}});
  }

  Diagnostics& diagnostics_;
  const IdSet ever_initialized_;
  IdSet in_tensor_memory_;
  Location location_;
  std::vector<Scope> scopes_;
  std::map<uint64_t, Watched> watched_;  // By the storage's id, until it is reported.
  IdSet changing_;
  Substitution first_iteration_, last_iteration_;
};

}  // namespace

void check_first_values(Module& module, const PassContext& context) {
  FirstValueCheck(module.host.body, context.diagnostics).run(module.host);
}

}  // namespace tirc::passes
