// The sizes that `tirc tune` works at: `--in m=1,16,64` sweeps one of them.
#pragma once

#include "compiler/survey.h"
#include "runner/run.h"

namespace tirc::runner {

struct Sweep {
  struct Point {
    int64_t value = 0;
    RunOptions run;              // With just that value for the size.
    compiler::SizeValues sizes;  // Every input that is an integer.
  };

  std::string size;           // Empty if no input has several values; there is one point then.
  std::vector<Point> points;  // By rising value.
};

// Throws CompileError.
Sweep find_sweep(const RunOptions& run);

}  // namespace tirc::runner
