// Sorts the dimensions of a kernel's tiles, and the variables of its parallel loops, into classes
// whose members stand for each other: a copy, a GEMM or a plain index pairs them up.
#pragma once

#include "passes/grid/tile_axes.h"

namespace tirc::passes {

class TileDims {
 public:
  explicit TileDims(const Stmt& kernel);

  std::set<TileDim> class_of(TileDim dim);
  // Whether some statement tells its positions apart: it takes a part of them, computes an index
  // into them, or moves values along them. A GEMM's sum is counted apart.
  bool is_pinned(const std::set<TileDim>& dims) const;
  bool is_summed(const std::set<TileDim>& dims) const;

 private:
  void add(const Stmt& stmt);
  void add_element(const Access& access);
  void pair_up(const Region& a, std::span<const int> a_dims, const Region& b,
               std::span<const int> b_dims);
  void add_gemm(const Gemm& gemm);
  void pin_unless_whole(const Region& region);
  TileDim root(TileDim dim);
  void unite(TileDim a, TileDim b) { parents_[root(a)] = root(b); }

  std::map<TileDim, TileDim> parents_;
  std::set<TileDim> pinned_, summed_;
  std::map<uint64_t, Expr> loop_extents_;  // Of the variables of parallel loops.
};

}  // namespace tirc::passes
