// Replaces the runtime's default device, the GPU, in any program that links this object.
#include <cstdlib>
#include <utility>

#include "simulator/simulator.h"

namespace {

tirc::simulator::Options options_from_environment() {
  tirc::simulator::Options options;
  options.trust_unknown_memory = true;
  if (const char* architecture = std::getenv("TIRC_SIM_ARCH")) options.architecture = architecture;
  if (const char* seed = std::getenv("TIRC_SIM_SEED")) {
    options.seed = std::strtoull(seed, nullptr, 10);
  }
  return options;
}

}  // namespace

extern "C" tirc_device* tirc_default_device(void) {
  // Never destroyed: the runtime unloads its modules while the program exits.
  static tirc_device* const device =
      tirc::simulator::Simulator::create(options_from_environment()).release();
  return device;
}
