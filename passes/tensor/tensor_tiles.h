// Fragments that the compiler keeps in tensor memory, and their way there and back.
//
// A thread can reach only its own lane, so such a fragment has one row of each band of 128 in each
// thread. Warpgroups take turns at the bands, and then share the columns.
#pragma once

#include "passes/analysis/site.h"

namespace tirc::passes {

inline constexpr int kTensorColumns = 512;

// Null unless the tile divides among whole warpgroups.
std::optional<Layout> lane_layout(const Shape& shape, int threads);
// Of a fragment with such a layout.
int64_t columns_of(const Storage& fragment);
const Gemm* as_tensor_gemm(const Stmt& stmt);

// A fragment's place in tensor memory, in one or more versions.
struct TensorTile {
  View fragment;
  Layout layout;
  View stack;
  Expr start;  // Its address.

  Region region(const Expr& version) const;
  // By the threads that hold the fragment, which are the first of the block. Unless a load
  // `replaces` the fragment's values, it adds to them.
  Stmt load(const Expr& version, const Expr& replaces, const Expr& thread,
            const Location& at) const;
  Stmt store(const Expr& thread, const Location& at) const;
};

// The tensor memory of one kernel.
class TensorSpace {
 public:
  explicit TensorSpace(Stmt kernel) : kernel_(std::move(kernel)) {}

  TensorTile add(const Storage& fragment, int versions);
  int64_t columns() const { return columns_; }
  // Makes the kernel take the memory at its start, after `prologue`, which no thread passes before
  // all have ended it.
  Stmt allocate_in(const Stmt& kernel, const Stmt& prologue) const;

 private:
  Stmt kernel_;
  Var base_{"tensor_base", kInt32};
  int64_t columns_ = 0;
  Stmts allocations_;
};

}  // namespace tirc::passes
