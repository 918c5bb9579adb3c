// A CallExtern becomes a call of a small C++ function, so that Clang chooses among overloads and
// instantiates templates. The wrapper takes pointers alone, which spares tirc Clang's rules for
// passing values: one to the result, then one for each argument that is not written out in it.
#pragma once

#include <string>

#include "ir/expr.h"

namespace tirc::codegen {

struct Wrapper {
  std::string symbol;      // The same for equal wrappers.
  std::string definition;  // One line.
};

Wrapper wrap_call(const ir::Call& call, ir::Type result);

// Constants stand in the wrapper, where Clang can unroll loops by them.
bool is_written_out(const ir::Expr& argument);
// The element that an argument points at, or null.
const ir::Address* pointee(const ir::Expr& argument);

}  // namespace tirc::codegen
