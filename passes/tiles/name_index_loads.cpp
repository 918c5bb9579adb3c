// A gather's index stands in its address and in each of its bounds checks, and each would load it
// again, behind a branch. Once it has a name it is loaded once, and hoist-loads can issue a whole
// tile's indices together:
//
//   cp_async(tile[i], K[Rows[i]],               row = Rows[i]
//            0 <= Rows[i] and Rows[i] < n)  ->  cp_async(tile[i], K[row], 0 <= row and row < n)
#include <algorithm>

#include "passes/analysis/effects.h"
#include "passes/tiles/straight_line.h"

namespace tirc::passes {
namespace {

constexpr size_t kMostRemembered = 32;

// An integer from a tensor, perhaps behind its own bounds guard.
bool is_index_load(const Expr& expr) {
  const Call* guard = as_call(expr, Op::IfThenElse);
  if (guard && !(is_pure(guard->args[0]) && is_pure(guard->args[2]))) return false;
  const auto* loaded = (guard ? guard->args[1] : expr).as<Load>();
  return loaded && loaded->view.space() == Space::Global && expr.type().is_integer() &&
         expr.type().lanes == 1 && is_pure(loaded->indices[0]);
}

// The first that is loaded whenever `expr` is evaluated, and decides an address or a branch.
Expr find_index_load(const Expr& expr, bool decides) {
  if (decides && is_index_load(expr)) return expr;
  const auto* called = expr.as<Call>();
  if (called && (called->op == Op::IfThenElse || called->op == Op::And || called->op == Op::Or))
    return find_index_load(called->args[0], true);
  Expr found;
  for_each_child(expr, [&](const Expr& child) {
    if (!found) found = find_index_load(child, decides || !called);
  });
  return found;
}

class Renamer : public Mutator {
 public:
  explicit Renamer(std::span<const Let> names) : names_(names) {}

  Expr mutate_expr(const Expr& original) override {
    if (const Expr name = name_of(original)) return name;
    Expr expr = Mutator::mutate_expr(original);
    const Expr name = expr.same_as(original) ? Expr() : name_of(expr);
    return name ? name : expr;
  }
  View mutate_view(const View& view) override { return view; }

 private:
  Expr name_of(const Expr& expr) const {
    if (!expr.as<Load>() && !as_call(expr, Op::IfThenElse)) return {};
    const auto found =
        std::ranges::find_if(names_, [&](const Let& each) { return equal(each.value, expr); });
    return found == names_.end() ? Expr() : Expr(found->var);
  }

  std::span<const Let> names_;
};

class IndexNamer {
 public:
  explicit IndexNamer(const Function& function) : function_(function) {}

  void add(const Stmt& original) {
    const bool is_copy = as_call(original, Op::CpAsync) != nullptr;
    if (!is_copy &&
        !((original.as<Let>() || as_guarded_store(original).stmt) && !is_fence(original))) {
      if (!original.as<Allocate>()) names_.clear();
      return done_.push_back(original);
    }
    Stmt stmt = names_.empty() ? original : Renamer(names_).mutate_stmt(original);
    while (const Expr index = first_index_load(stmt)) {
      if (names_.size() == kMostRemembered) names_.erase(names_.begin());
      names_.push_back({Var("index", index.type()), index});
      done_.push_back(stmt.with(names_.back()));
      stmt = Renamer(names_).mutate_stmt(stmt);
    }
    done_.push_back(stmt);
    if (names_.empty()) return;
    const IdSet written = written_storages(stmt, function_);
    std::erase_if(names_,
                  [&](const Let& each) { return !is_independent(each.value, {}, written); });
  }

  Stmt finish() const { return seq(done_); }

 private:
  static Expr first_index_load(const Stmt& stmt) {
    Expr found;
    const auto* store = stmt.as<Store>();
    for_each_expr(stmt, [&](const Expr& expr) {
      const bool decides = stmt.as<If>() || (store && !expr.same_as(store->value));
      if (!found) found = find_index_load(expr, decides);
    });
    return found;
  }

  const Function& function_;
  Stmts done_;
  std::vector<Let> names_;
};

}  // namespace

void name_index_loads(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    const bool loads_integers = any_access(kernel, [](const Access& access) {
      return access.reads && access.view.space() == Space::Global && access.view.type.is_integer();
    });
    return loads_integers
               ? rewrite_bodies(kernel, site, [&] { return IndexNamer(site.function()); })
               : kernel;
  });
}

}  // namespace tirc::passes
