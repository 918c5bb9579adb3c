// Calls the compiled gemm.py with the simulator in place of a GPU, and checks the product.
#include <cstdio>

#include "examples/gemm/problem.h"
#include "gemm.h"
#include "simulator/simulator.h"

int main() {
  const auto simulator = tirc::simulator::Simulator::create({.architecture = "sm_90a"});
  gemm_set_device(simulator.get());

  // The simulator's device memory is the host's.
  Problem problem;
  if (gemm(problem.a.data(), problem.b.data(), problem.c.data(), /*stream=*/nullptr) != TIRC_OK) {
    std::fprintf(stderr, "%s\n", gemm_last_error());
    return 1;
  }
  return problem.check("the simulator") ? 0 : 1;
}
