// Joins several configurations of one entry into one host function, which picks among them.
//
//   def gemm(A, B, C, m):
//       if m <= 64: the body that block_m=64 gives
//       else:       the body that block_m=128 gives
//
// This comes before the passes, which then treat it as a program with several kernels.
#pragma once

#include "compiler/source.h"

namespace tirc::compiler {

// The parameters and options as text. Only functions that agree in it can be joined.
std::string interface_of(const ir::Function& host);

// `expr`, which is in terms of the parameters `from`, in terms of `to`.
ir::Expr rebind(const ir::Expr& expr, const std::vector<ir::Parameter>& from,
                const std::vector<ir::Parameter>& to);

// Loads the first choice into `build`, and returns each one's body in terms of its parameters.
// Empty where load_source is false.
ir::Stmts load_bodies(const Options& options, const std::vector<Choice>& choices, Build& build);

// Loads the cases of the build's configuration file, each under its range. False as load_source is.
bool load_cases(const Options& options, Build& build);

}  // namespace tirc::compiler
