// How a loop's layout and the layout of a fragment that it touches constrain each other.
#pragma once

#include "passes/analysis/uniformity.h"

namespace tirc::passes {

struct FragmentAccess {
  // `loop_vars` are those of the Parallel loop around the access; none outside one.
  FragmentAccess(const Access& access, const std::vector<Var>& loop_vars,
                 const Uniformity& uniformity, Analyzer& analyzer);

  // Whether every thread holds what it touches, all in the same slot, and every copy of an element
  // that is written gets the same write.
  bool fits(const Layout& loop, const Layout& fragment) const;
  // Guesses, which `fits` has to confirm.
  std::optional<Layout> loop_layout_for(const Layout& fragment, const Shape& loop_shape) const;
  std::optional<Layout> fragment_layout_for(const Layout& loop) const;

  Storage storage;
  bool writes;

 private:
  // For indices that group the variables anew, as those of a reshaped fragment do.
  std::optional<Layout> regrouped_layout_for(const Layout& fragment, const Shape& loop_shape) const;
  bool dimension_fits(int dim, const Layout& loop, const Layout& fragment) const;
  // The loop variable that `dim` is indexed by, give or take a uniform offset; else -1.
  int indexing_var(int dim) const { return indexing_vars_[dim]; }

  Exprs indices_;                 // Into the storage's own shape.
  std::vector<Var> vars_;         // The loop's, then the uniform ones with few values.
  std::vector<Interval> ranges_;  // Of the latter.
  size_t loop_rank_;
  std::vector<int> indexing_vars_;
  std::vector<bool> uniform_;
  bool in_registers_;  // False if it needs an address, or reads the bits as another type.
};

// The same element, indexed by the storage's own shape. The view has the storage's element size.
Exprs storage_indices(const View& view, const Exprs& indices);

}  // namespace tirc::passes
