#include "ir/wide_indices.h"

#include <algorithm>
#include <set>

#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::ir {
namespace {

// A hash, which is meant to wrap, has loaded data or a large factor.
bool is_position(const Expr& expr) {
  constexpr int64_t kLargestFactor = 1 << 20;
  return is_pure(expr) && !contains(expr, [](const Expr& each) {
           const Call* product = as_call(each, Op::Mul);
           return product &&
                  std::any_of(product->args.begin(), product->args.end(), [](const Expr& side) {
                    const int64_t factor = as_int(side).value_or(0);
                    return factor > kLargestFactor || factor < -kLargestFactor;
                  });
         });
}

class IndexWidener final : public Mutator {
 public:
  // Null stands for every extent.
  explicit IndexWidener(const Exprs* extents) : extents_(extents) {}

  Stmt run(const Stmt& body) {
    return rewrite(mutate_stmt(body), [&](const Stmt& stmt) {
      return stmt.as<Let>() && unused_.contains(stmt.as<Let>()->var.id()) ? seq({}) : stmt;
    });
  }

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    if (const auto* loaded = expr.as<Load>())
      return {expr.type(), Load{loaded->view, widened(loaded->view, loaded->indices)}};
    if (const auto* named = expr.as<Address>())
      return address(named->view, widened(named->view, named->indices));
    if (as_call(expr, Op::Cast) && expr.type() == kInt64 && is_position(expr)) return widened(expr);
    const Call* test = as_call(expr, Op::Lt) ? expr.as<Call>() : as_call(expr, Op::Le);
    if (!extents_ || !test || test->args[0].type() != kInt64) return expr;
    Exprs sides = test->args;
    for (const int side : {0, 1})
      if (is_pure(test->args[side]) && is_long(test->args[1 - side]))
        sides[side] = widened(sides[side]);
    return call(test->op, sides);
  }

  Stmt mutate_stmt(const Stmt& original) override {
    Stmt stmt = Mutator::mutate_stmt(original);
    if (original.as<Seq>()) return stmt;
    if (const auto* let = stmt.as<Let>();
        let && is_arithmetic(let->value) && !has_effect(let->value)) {
      const Var twin(let->var.name(), kInt64);
      const Stmt wide = stmt.with(Let{twin, widened(let->value)});
      twins_[let->var.id()] = twin;
      unused_.insert(twin.id());
      return seq({stmt, wide});
    }
    if (const auto* store = stmt.as<Store>())
      return stmt.with(Store{store->view, widened(store->view, store->indices), store->value});
    if (stmt.as<Copy>()) return with_wide_regions<Copy>(stmt);
    if (stmt.as<Reduce>()) return with_wide_regions<Reduce>(stmt);
    return stmt.as<Scan>() ? with_wide_regions<Scan>(stmt) : stmt;
  }

  Expr widened(const Expr& index) {
    if (const auto* variable = index.as<Variable>(); variable && twins_.contains(variable->id)) {
      unused_.erase(Var(twins_[variable->id]).id());
      return twins_[variable->id];
    }
    if (!is_arithmetic(index)) return cast(kInt64, index);
    Exprs args = index.as<Call>()->args;
    for (Expr& arg : args) arg = widened(arg);
    return as_call(index, Op::Cast) ? args[0] : call(index.as<Call>()->op, args);
  }

 private:
  bool is_long(const Expr& extent) const {
    return !extents_ || std::any_of(extents_->begin(), extents_->end(),
                                    [&](const Expr& each) { return equal(each, extent); });
  }

  bool is_arithmetic(const Expr& expr) const {
    using enum Op;
    const auto* called = expr.as<Call>();
    if (!called || (expr.type() != kInt32 && expr.type() != kInt64)) return false;
    const auto is_among = [&](std::initializer_list<Op> ops) {
      return std::find(ops.begin(), ops.end(), called->op) != ops.end();
    };
    return is_among({Add, Sub, Mul, Neg, Min, Max, Shl}) ||
           (called->op == Cast && called->args[0].type() == kInt32) ||
           (is_among({Div, Mod, FloorDiv, FloorMod, Shr}) && (!extents_ || is_position(expr)));
  }

  template <class Operation>
  Stmt with_wide_regions(const Stmt& stmt) {
    Operation operation = *stmt.as<Operation>();
    for (Region* region : {&operation.source, &operation.destination})
      region->origin = widened(region->view, region->origin);
    return stmt.with(operation);
  }

  Exprs widened(const View& view, Exprs indices) {
    for (size_t dim = 0; view.space() == Space::Global && dim < indices.size(); ++dim)
      if (is_long(view.shape[dim])) indices[dim] = widened(indices[dim]);
    return indices;
  }

  const Exprs* extents_;
  Substitution twins_;  // The int64 form of each named sum.
  std::set<uint64_t> unused_;
};

}  // namespace

Expr as_wide_position(const Expr& expr) {
  return is_position(expr) ? IndexWidener(nullptr).widened(expr) : Expr();
}

Stmt with_wide_indices(const Stmt& body) { return IndexWidener(nullptr).run(body); }

Stmt with_wide_indices(const Stmt& body, const Exprs& extents) {
  return IndexWidener(&extents).run(body);
}

}  // namespace tirc::ir
