// The simulator as C functions, for the tests in Python.
#include <string>

#include "simulator/simulator.h"

using tirc::simulator::Simulator;

extern "C" {

tirc_device* simulator_create(const char* architecture, uint64_t seed, bool races_are_warnings,
                              uint64_t instruction_limit) {
  return Simulator::create({.architecture = architecture,
                            .seed = seed,
                            .races_are_warnings = races_are_warnings,
                            .instruction_limit = instruction_limit})
      .release();
}

void simulator_destroy(tirc_device* device) { delete static_cast<Simulator*>(device); }

void simulator_add(tirc_device* device, const char* name, void* address, size_t bytes,
                   bool initialized) {
  static_cast<Simulator*>(device)->add_allocation(name, address, bytes, initialized);
}

// Gives why it failed, or nothing.
const char* simulator_encode(tirc_device* device, tirc_tensor_map* map, const char* name,
                             void* encoded) {
  map->name = name;
  return static_cast<Simulator*>(device)->encode_tensor_map(*map, encoded).message;
}

// `sizes` are the blocks, the threads, the blocks of a cluster and the shared bytes.
int simulator_launch(tirc_device* device, const char* ptx, const char* name, const uint32_t* sizes,
                     void** arguments, size_t argument_count) {
  auto& simulator = *static_cast<Simulator*>(device);
  tirc::runtime::Launch launch{.grid = {sizes[0]},
                               .block = {sizes[1]},
                               .cluster = {sizes[2]},
                               .shared_bytes = sizes[3],
                               .arguments = arguments,
                               .argument_count = argument_count};
  tirc::runtime::ModuleHandle module = nullptr;
  tirc_status status = simulator.load_ptx(ptx, &module).status;
  if (status == TIRC_OK) status = simulator.find_kernel(module, name, &launch.kernel).status;
  return status == TIRC_OK ? simulator.launch(launch).status : status;
}

const char* simulator_reports(tirc_device* device) {
  static std::string text;
  text.clear();
  for (const auto& report : static_cast<Simulator*>(device)->reports()) text += report.text + "\n";
  return text.c_str();
}
}
