// The rules by which TileLang and TVMScript read the same words differently. How a name is bound is
// code and not a value: each dialect's rules.h has that.
#pragma once

#include <span>
#include <string_view>

#include "ir/expr.h"

namespace tirc::trace {

struct Dialect {
  struct Scope {
    std::string_view name;
    ir::Space space;
  };

  std::span<const Scope> scopes;  // What `scope=` takes.
  bool counts_from_end;           // `A[-1]` is the last element: see indices.h.
  bool slices_have_steps;         // `A[0:8:2]`, and so also `A[7:0:-1]`.
  bool sizes_may_be_text;         // `T.Buffer["n", 4]` is a shape.
  bool literals_adapt;            // In a comparison, to the other operand's type.
  bool guards_bounds;             // The default of ir::CompileOptions::guard_bounds.
  bool pointers_are_flat;         // `p + n` and `p[n]` count elements from a pointer.
  int most_lanes;
};

extern const Dialect kTileLang, kTvmScript;

}  // namespace tirc::trace
