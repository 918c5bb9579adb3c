#include "runner/simulation.h"

#include <cstring>
#include <memory>

#include "codegen/toolkit/files.h"

namespace tirc::runner {
namespace {

constexpr size_t kAlignment = 256;  // As cudaMalloc's.
// Unowned bytes on both sides, so that an overrun is not taken for an access to a neighbour.
constexpr size_t kMargin = size_t{1} << 20;

// A copy of some bytes, placed as a device would place them.
class Allocation {
 public:
  explicit Allocation(const std::string& bytes)
      : block_(std::make_unique_for_overwrite<char[]>(bytes.size() + 2 * kMargin)) {
    std::memcpy(address(), bytes.data(), bytes.size());
  }

  char* address() const {
    return block_.get() + kMargin - reinterpret_cast<uintptr_t>(block_.get()) % kAlignment;
  }

 private:
  std::unique_ptr<char[]> block_;
};

}  // namespace

std::vector<simulator::Report> run_in_simulator(const Library& library, Arguments& arguments,
                                                const simulator::Options& options) {
  const std::unique_ptr<simulator::Simulator> device = simulator::Simulator::create(options);
  std::vector<Allocation> memory;
  for (const Tensor& tensor : arguments.tensors) {
    char* address = memory.emplace_back(tensor.bytes).address();
    arguments.values[tensor.position].pointer = address;
    device->add_allocation(tensor.name, address, tensor.bytes.size(), tensor.initialized);
  }

  library.set_device(device.get());
  const bool called = library.call(arguments.values, nullptr) == TIRC_OK;
  const std::string refusal = library.last_error();
  library.set_device(nullptr);

  std::vector<simulator::Report> reports = device->reports();
  for (const simulator::Report& report : reports)
    if (report.is_error) return reports;
  if (!called) toolkit::fail(refusal);
  for (Tensor& tensor : arguments.tensors)
    std::memcpy(tensor.bytes.data(), arguments.values[tensor.position].pointer,
                tensor.bytes.size());
  return reports;
}

}  // namespace tirc::runner
