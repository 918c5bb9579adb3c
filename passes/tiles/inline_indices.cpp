// Substitutes small integer bindings, so that an analysis sees from an index alone which variables
// move it, and by how much:
//
//   column = bx * 128 + j
//   Y[column] = X[column]      ->      Y[bx * 128 + j] = X[bx * 128 + j]
#include "passes/analysis/site.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

// Keeps a chain of Lets, each using the last twice, from growing exponentially.
constexpr int kLargestInlined = 64;

bool is_small_index(const Expr& value) {
  int nodes = 0;
  return !contains(value, [&](const Expr& each) {
    const bool exact = each.type().is_integer() || each.type().is_bool();
    return ++nodes > kLargestInlined || !exact;
  }) && is_pure(value);
}

class IndexInliner : public Mutator {
 public:
  Expr mutate_expr(const Expr& expr) override {
    const auto* variable = expr.as<Variable>();
    return variable && values_.contains(variable->id) ? values_[variable->id]
                                                      : Mutator::mutate_expr(expr);
  }

  Stmt mutate_stmt(const Stmt& stmt) override {
    Stmt result = Mutator::mutate_stmt(stmt);
    if (!stmt.as<Let>()) return result;
    // The Let stays for storages' shapes, which are not rewritten; simplify drops it if it can.
    const Let& let = *result.as<Let>();
    values_.erase(let.var.id());
    if (is_small_index(let.value)) values_[let.var.id()] = let.value;
    return result;
  }

  View mutate_view(const View& view) override {
    View result = Mutator::mutate_view(view);
    if (is_whole(view)) result.shape = view.shape;
    return result;
  }

 private:
  Substitution values_;
};

}  // namespace

void inline_indices(Module& module, const PassContext& /*context*/) {
  module.host.body = IndexInliner().mutate_stmt(module.host.body);
}

}  // namespace tirc::passes
