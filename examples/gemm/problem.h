// The matrices of C = A @ B, at the size that gemm.py was compiled for.
#pragma once

#include <vector>

using Matrix = std::vector<_Float16>;  // Row-major.

struct Problem {
  Problem();  // A and B are random; C is all NaN.

  // Compares C with a float64 reference, and prints the verdict.
  bool check(const char* device) const;

  Matrix a, b, c;
};
