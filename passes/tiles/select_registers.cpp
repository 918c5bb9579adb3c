// One index that is known only at run time would send a local array to memory. Where it can reach
// few elements, the access chooses among their registers:
//
//   x = held[row * 4 + 1]     ->      x = select(i == 5, held[5], select(i == 9, ..., held[1]))
//   held[i] = x                       held[0] = select(i == 0, x, held[0]); held[1] = ...
//
// Narrow elements share registers, so a load chooses the register and then takes its part.
#include <algorithm>
#include <map>

#include "ir/local_arrays.h"
#include "passes/analysis/accesses.h"

namespace tirc::passes {
namespace {

constexpr int64_t kMostChoices = 32;
constexpr int64_t kLargestArrayBytes = 256;
// What one access to local memory is worth.
constexpr int64_t kSelectsPerAccess = 6;

bool is_dynamic(const View& view, const Exprs& indices) {
  return view.space() == Space::Local && !as_int(indices[0]);
}

// The values that the index can take inside the array. Empty if they are too many.
Shape choices(const View& view, const Expr& index, Analyzer& analyzer) {
  const int64_t bytes =
      as_int(view.storage->shape[0]).value_or(INT32_MAX) * view.storage->type.bytes();
  if (bytes > kLargestArrayBytes) return {};
  const Interval range = analyzer.bounds(index);
  const Congruence step = analyzer.congruence(index);
  Shape values;
  for (int64_t at = 0; at < bytes / view.type.bytes(); ++at)
    if (at >= range.min && at <= range.max &&
        (step.modulus == 0 || (at - step.remainder) % step.modulus == 0))
      values.push_back(at);
  if (values.empty() && bytes >= view.type.bytes()) return {0};  // It is never reached.
  return values.size() > kMostChoices ? Shape() : values;
}

// A load repeats its index in each comparison.
bool is_repeatable(const Expr& index) {
  return !has_effect(index) && !contains(index, [](const Expr& part) {
    const auto* loaded = part.as<Load>();
    return loaded && (loaded->view.space() != Space::Local || !as_int(loaded->indices[0]));
  });
}

IdSet arrays_worth_selecting(const Stmt& kernel, Site& site) {
  struct Tally {
    int64_t accesses = 0, selects = 0;
    bool possible = true;
  };
  std::map<uint64_t, Tally> tallies;
  site.visit_inside(kernel, [&](const Stmt& stmt) {
    for_each_own_access(stmt, [&](const Access& access) {
      if (access.view.space() != Space::Local) return;
      Tally& tally = tallies[access.view.storage->id];
      ++tally.accesses;
      if (!is_dynamic(access.view, access.indices)) return;
      const size_t count = choices(access.view, access.indices[0], site.analyzer()).size();
      tally.selects += static_cast<int64_t>(count);
      tally.possible &= access.form == Access::Form::Element && access.lanes == 1 && count > 0 &&
                        (access.writes || is_repeatable(access.indices[0]));
    });
  });
  IdSet arrays;
  for (const auto& [id, tally] : tallies)
    if (tally.possible && tally.selects > 0 && tally.selects <= kSelectsPerAccess * tally.accesses)
      arrays.insert(id);
  return arrays;
}

Expr select_element(const Load& element, Analyzer& analyzer) {
  const View& view = element.view;
  const Shape values = choices(view, element.indices[0], analyzer);
  if (values.empty()) return load(view, element.indices);
  int lanes = view.type.is_bool() ? 1 : std::max(4 / view.type.bytes(), 1);
  const int64_t part = values[0] % lanes;
  if (as_int(view.storage->shape[0]).value() * view.storage->type.bytes() % 4 != 0 ||
      std::ranges::any_of(values, [&](int64_t at) { return at % lanes != part; }))
    lanes = 1;
  const int lane = static_cast<int>(part % lanes);
  Expr chosen = load(view, {int32(values[0] - lane)}, lanes);
  for (const int64_t at : std::span(values).subspan(1))
    chosen = select(analyzer.simplify(eq(element.indices[0], at)),
                    load(view, {int32(at - lane)}, lanes), chosen);
  return extract_lane(chosen, lane);
}

Stmt update_each_element(const Stmt& stmt, const Shape& values) {
  const Store& store = *stmt.as<Store>();
  const Var value("value", store.value.type()), index("index", store.indices[0].type());
  Stmts stmts = {stmt.with(Let{index, store.indices[0]}), stmt.with(Let{value, store.value})};
  for (const int64_t at : values)
    stmts.push_back(stmt.with(Store{
        store.view, {int32(at)}, select(eq(index, at), value, load(store.view, {int32(at)}))}));
  return seq(stmts);
}

// Rewrites a statement's own expressions, with the facts that the tally had.
class LoadSelector : public Mutator {
 public:
  LoadSelector(const IdSet& arrays, Analyzer& analyzer) : arrays_(arrays), analyzer_(analyzer) {}

  template <class Node>
  bool is_chosen(const Node* access) const {
    return access && arrays_.contains(access->view.storage->id) &&
           is_dynamic(access->view, access->indices);
  }

  Expr mutate_expr(const Expr& expr) override {
    return is_chosen(expr.as<Load>()) ? select_element(*expr.as<Load>(), analyzer_)
                                      : Mutator::mutate_expr(expr);
  }

 protected:
  Stmt mutate_body(const Stmt& /*owner*/, const Stmt& body) override { return body; }

 private:
  const IdSet& arrays_;
  Analyzer& analyzer_;
};

Stmt select_inside(const Stmt& owner, const IdSet& arrays, Site& site) {
  return site.rewrite_inside(owner, [&](const Stmt& stmt, Site&) -> Stmt {
    if (stmt.as<Seq>()) return {};
    LoadSelector selector(arrays, site.analyzer());
    Stmt result = selector.mutate_stmt(select_inside(stmt, arrays, site));
    const auto* store = stmt.as<Store>();
    if (!selector.is_chosen(store)) return result;
    const Shape values = choices(store->view, store->indices[0], site.analyzer());
    return values.empty() ? result : update_each_element(result, values);
  });
}

}  // namespace

void select_registers(Module& module, const PassContext& /*context*/) {
  Site::rewrite_kernels(module, [](const Stmt& kernel, Site& site) {
    if (locals_in_memory(kernel).empty()) return kernel;
    const IdSet arrays = arrays_worth_selecting(kernel, site);
    return arrays.empty() ? kernel : select_inside(kernel, arrays, site);
  });
}

}  // namespace tirc::passes
