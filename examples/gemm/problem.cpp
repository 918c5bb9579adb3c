#include "examples/gemm/problem.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

namespace {

constexpr int kM = GEMM_M, kN = GEMM_N, kK = GEMM_K;
// A large product is checked on a sample of its rows; an odd step meets every row of a tile.
constexpr int kRowStep = kM > 512 ? 31 : 1;
// Of the largest element. Rounding to float16 alone accounts for half of it.
constexpr double kTolerance = 1e-3;

Matrix random_matrix(size_t size, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Matrix matrix(size);
  for (_Float16& element : matrix) element = static_cast<_Float16>(uniform(engine));
  return matrix;
}

}  // namespace

Problem::Problem()
    : a(random_matrix(size_t{kM} * kK, 1)),
      b(random_matrix(size_t{kK} * kN, 2)),
      c(size_t{kM} * kN, static_cast<_Float16>(NAN)) {}

bool Problem::check(const char* device) const {
  const std::vector<double> wide_b(b.begin(), b.end());
  double worst = 0;
  double largest = 0;
  int rows = 0;
  for (size_t i = 0; i < kM; i += kRowStep, ++rows) {
    std::vector<double> row(kN, 0);
    for (size_t k = 0; k < kK; ++k) {
      const double factor = a[i * kK + k];
      for (size_t j = 0; j < kN; ++j) row[j] += factor * wide_b[k * kN + j];
    }
    for (size_t j = 0; j < kN; ++j) {
      worst = std::max(worst, std::abs(static_cast<double>(c[i * kN + j]) - row[j]));
      largest = std::max(largest, std::abs(row[j]));
    }
  }
  const bool complete = std::all_of(c.begin(), c.end(), [](float x) { return std::isfinite(x); });
  const double error = complete ? worst / largest : INFINITY;
  std::printf("%s: %d x %d x %d GEMM on %s; %d rows are within %.1e of float64\n",
              error < kTolerance ? "PASS" : "FAIL", kM, kN, kK, device, rows, error);
  return error < kTolerance;
}
