// The cost model's view of a whole host function, by which configurations of one source compare.
#pragma once

#include <array>
#include <map>
#include <set>

#include "passes/analysis/site.h"

namespace tirc::passes {

struct Prediction {
  // In picoseconds, of the kernels that the model knows, as plan-grid would leave them. It is an
  // expression of the scalar parameters, or null where the model has no opinion.
  Expr time;
  // As text, all else that the function does or asks of its sizes.
  std::string rest;
  // An upper bound on the extent that the kernels touch, by parameter, rank of view and dimension.
  std::map<std::array<size_t, 3>, int64_t> reach;
  // What would be harmless only by luck, or under a contract with the caller, by the parameter that
  // it concerns; for a tile, by the number of parameters.
  enum class Liberty { Reads, Stores, Accumulates, StartsOutside, SharedByBlocks };
  std::set<std::pair<size_t, Liberty>> liberties;
};

// `module` is ready for plan-grid.
Prediction predict(Module module, const PassContext& context);
// Of one kernel; null where the model has no opinion. Defined with plan-grid.
Expr predict_kernel(const Stmt& kernel, Site& site, const PassContext& context);

// Whether the two times leave out the same.
bool are_comparable(const Prediction& a, const Prediction& b);
bool reaches_as_far(const Prediction& a, const Prediction& b);
// Whether `a` takes only liberties that `b` takes too.
bool is_as_careful(const Prediction& a, const Prediction& b);

}  // namespace tirc::passes
