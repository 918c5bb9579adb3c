// The arm of a mask is evaluated only where the mask holds. If it loads from shared memory, each
// element becomes a branch of its own, and waits for its load alone. Where nothing can go wrong,
// both arms are computed and one is selected, as in the decay of linear attention:
//
//   for i, j in parallel(64, 64):
//       if i >= j: s[i, j] *= exp(g[i] - g[j])      ->      s[i, j] = select(i >= j,
//       else:      s[i, j] = 0                                  s[i, j] * exp(g[i] - g[j]), 0)
#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/load_boxes.h"
#include "passes/analysis/scheduling.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

bool loads_shared(const Expr& expr) {
  return contains(expr, [](const Expr& each) {
    return each.as<Load>() && each.as<Load>()->view.space() == Space::Shared;
  });
}

bool branches_on_shared(const Expr& expr) {
  return (as_call(expr, Op::IfThenElse) || as_call(expr, Op::And) || as_call(expr, Op::Or)) &&
         loads_shared(expr.as<Call>()->args[0]);
}

class MaskFlattener {
 public:
  MaskFlattener(const Stmt& loop, Site& site)
      : loop_(loop),
        vars_(loop.as<Parallel>()->vars),
        site_(site),
        scope_(site.analyzer()),
        own_vars_(defined_vars(loop)) {
    const Parallel& fields = *loop.as<Parallel>();
    for (size_t axis = 0; axis < fields.vars.size(); ++axis)
      site.analyzer().bind_range(fields.vars[axis], fields.extents[axis]);
  }

  Stmt run() const {
    const Stmt flat = rewrite_exprs(loop_, [&](const Expr& expr) {
      const Call* choice = as_call(expr, Op::IfThenElse);
      return choice && gains(choice->args[0], choice->args[1], choice->args[2])
                 ? select(choice->args[0], choice->args[1], choice->args[2])
                 : expr;
    });
    return rewrite(flat, [&](const Stmt& stmt) { return stmt.as<If>() ? flatten(stmt) : stmt; });
  }

 private:
  // An element that the mask hides may never have been written, so it must steer nothing.
  bool is_safe(const Expr& value) const {
    return !has_effect(value) && !contains(value, [&](const Expr& each) {
      const auto* loaded = each.as<Load>();
      if (!loaded) return is_variable_division(each) || branches_on_shared(each);
      return loaded->view.space() == Space::Global || each.type().lanes > 1 ||
             !is_whole(loaded->view) || std::ranges::any_of(loaded->indices, loads_shared) ||
             !is_int(in_bounds(loaded->view, loaded->indices, site_.analyzer()), 1);
    });
  }

  // A test that all elements share is cheaper as a branch.
  bool gains(const Expr& test, const Expr& a, const Expr& b) const {
    const auto computes_from_shared = [](const Expr& arm) {
      return arm.as<Call>() && loads_shared(arm);
    };
    return a.type().is_float() && (computes_from_shared(a) || computes_from_shared(b)) &&
           uses_any(test, own_vars_) && !has_effect(test) && is_safe(a) && is_safe(b);
  }

  Stmt flatten(const Stmt& stmt) const {
    const If& branch = *stmt.as<If>();
    const auto* taken = branch.then_body.as<Store>();
    if (!taken || taken->value.type().lanes > 1) return stmt;
    const Expr element = load(taken->view, taken->indices);
    Expr otherwise;
    if (const auto* other = branch.else_body.as<Store>()) {
      if (other->value.type() == element.type() &&
          equal(load(other->view, other->indices), element))
        otherwise = other->value;
    } else if (is_empty(branch.else_body) && taken->view.space() == Space::Fragment &&
               equal(taken->indices, Exprs(vars_.begin(), vars_.end()))) {
      otherwise = element;
    }
    if (!otherwise || !gains(branch.condition, taken->value, otherwise)) return stmt;
    return stmt.with(
        Store{taken->view, taken->indices, select(branch.condition, taken->value, otherwise)});
  }

  const Stmt& loop_;
  const std::vector<Var>& vars_;
  Site& site_;
  const Analyzer::Scope scope_;
  const IdSet own_vars_;
};

// An element that the loop skipped may be one that another iteration writes.
bool reads_what_it_shares(const Stmt& loop, const Function& function) {
  const IdSet written = written_storages(loop, function);
  return any_access(loop, [&](const Access& access) {
    return access.reads && access.view.space() == Space::Shared &&
           written.contains(access.view.storage->id);
  });
}

}  // namespace

void flatten_masks(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (!contains_a<Gemm>(kernel) || has_own_roles(kernel)) return kernel;
    return site.rewrite_inside(kernel, [&](const Stmt& stmt, Site&) {
      if (!stmt.as<Parallel>()) return Stmt();
      return touches(stmt, Space::Fragment) && !reads_what_it_shares(stmt, site.function())
                 ? MaskFlattener(stmt, site).run()
                 : stmt;
    });
  });
}

}  // namespace tirc::passes
