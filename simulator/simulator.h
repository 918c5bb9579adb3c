// A device that executes a kernel's PTX on the CPU and checks it. Host memory is its global memory.
//
//   auto device = tirc::simulator::Simulator::create({.architecture = "sm_90a"});
//   device->add_allocation("C", c.data(), c.size(), /*initialized=*/false);
//   gemm_set_device(device.get());
//   gemm(...);  // Returns when the kernels have run; TIRC_ERROR_DEVICE after an error report.
//   for (const auto& report : device->reports()) puts(report.text.c_str());
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

namespace tirc::simulator {

struct Options {
  // The plan for this architecture runs; failing that, the newest one that such a GPU could run.
  std::string architecture = "sm_90a";
  // Chooses how warps interleave and when asynchronous operations complete.
  uint64_t seed = 0;
  bool races_are_warnings = false;
  // Each holds one block at a time. Few, so that persistent kernels go round their loops.
  uint32_t multiprocessors = 4;
  // Whether a kernel may touch host memory that is neither an allocation nor an argument.
  bool trust_unknown_memory = false;
  // A cluster whose warps execute more instructions than this is taken to loop forever.
  uint64_t instruction_limit = 100'000'000;
};

enum class Fault {
  OutOfBounds,
  Misaligned,
  Race,  // Also a result used before its wait, and a missing proxy fence.
  Uninitialized,
  Deadlock,
  Dropped,      // An access that a bounds guard kept from happening. Only a warning.
  Trap,         // A trap, or a device assertion that failed.
  Invalid,      // An instruction used against its rules.
  Unsupported,  // PTX that the simulator cannot execute.
};

struct Report {
  Fault fault = Fault::Invalid;
  bool is_error = true;
  // "file.py:12: error: race on 'slots': ...", then a line for each note. No final newline.
  std::string text;
};

// A launch runs to its end before it returns, or stops at its first error, whose text is then the
// message of the result.
class Simulator : public runtime::Device {
 public:
  static std::unique_ptr<Simulator> create(Options options = {});
  virtual ~Simulator() = default;

  // Names a range of host memory and says whether it holds values yet; replaces any that it
  // overlaps. A tensor argument needs this only to be tracked as uninitialized.
  virtual void add_allocation(std::string name, void* address, size_t bytes, bool initialized) = 0;
  virtual void remove_allocation(void* address) = 0;

  // Loads PTX that belongs to no compiled entry.
  virtual runtime::Result load_ptx(std::string_view ptx, runtime::ModuleHandle* module) = 0;

  // Of all launches so far, warnings included.
  virtual std::vector<Report> reports() const = 0;
};

}  // namespace tirc::simulator
