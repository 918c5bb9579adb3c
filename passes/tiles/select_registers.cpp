#include <map>

#include "passes/analysis/accesses.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr int64_t kLargestArray = 32;
// What one access to local memory is worth.
constexpr int64_t kSelectsPerAccess = 6;

bool is_dynamic(const View& view, const Exprs& indices) {
  return view.space() == Space::Local && !as_int(indices[0]);
}

// In the view's type. More than any limit if it is not constant.
int64_t length_of(const View& view) {
  return as_int(view.storage->shape[0]).value_or(INT32_MAX) * view.storage->type.bytes() /
         view.type.bytes();
}

// A load repeats its index in each comparison.
bool is_repeatable(const Expr& index) {
  return !has_effect(index) && !contains(index, [](const Expr& part) {
    const auto* loaded = part.as<Load>();
    return loaded && (loaded->view.space() != Space::Local || !as_int(loaded->indices[0]));
  });
}

IdSet arrays_worth_selecting(const Stmt& body) {
  struct Tally {
    int64_t accesses = 0, selects = 0;
    bool possible = true;
  };
  std::map<uint64_t, Tally> tallies;
  for_each_access(body, [&](const Access& access) {
    if (access.view.space() != Space::Local) return;
    Tally& tally = tallies[access.view.storage->id];
    ++tally.accesses;
    if (!is_dynamic(access.view, access.indices)) return;
    const int64_t length = length_of(access.view);
    tally.selects += length;
    tally.possible &= access.form == Access::Form::Element && access.lanes == 1 && length >= 1 &&
                      length <= kLargestArray &&
                      (access.writes || is_repeatable(access.indices[0]));
  });
  IdSet arrays;
  for (const auto& [id, tally] : tallies)
    if (tally.possible && tally.selects > 0 && tally.selects <= kSelectsPerAccess * tally.accesses)
      arrays.insert(id);
  return arrays;
}

Expr select_element(const Load& element) {
  Expr value = load(element.view, {int32(0)});
  for (int64_t at = 1; at < length_of(element.view); ++at)
    value = select(eq(element.indices[0], at), load(element.view, {int32(at)}), value);
  return value;
}

Stmt update_each_element(const Stmt& stmt) {
  const Store& store = *stmt.as<Store>();
  const Var value("value", store.value.type()), index("index", store.indices[0].type());
  Stmts stmts = {stmt.with(Let{index, store.indices[0]}), stmt.with(Let{value, store.value})};
  for (int64_t at = 0; at < length_of(store.view); ++at)
    stmts.push_back(stmt.with(Store{
        store.view, {int32(at)}, select(eq(index, at), value, load(store.view, {int32(at)}))}));
  return seq(stmts);
}

}  // namespace

void select_registers(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site&) {
    const IdSet arrays = arrays_worth_selecting(kernel.as<Kernel>()->body);
    if (arrays.empty()) return kernel;
    const auto is_chosen = [&](const auto* access) {
      return access && arrays.contains(access->view.storage->id) &&
             is_dynamic(access->view, access->indices);
    };
    const Stmt selected = rewrite_exprs(kernel, [&](const Expr& expr) {
      return is_chosen(expr.as<Load>()) ? select_element(*expr.as<Load>()) : expr;
    });
    return rewrite(selected, [&](const Stmt& stmt) {
      return is_chosen(stmt.as<Store>()) ? update_each_element(stmt) : stmt;
    });
  });
}

}  // namespace tirc::passes
