// Runs an entry on the current GPU. Failures throw CompileError.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runner/library.h"
#include "runner/tensors.h"

namespace tirc::runner {

struct Gpu {
  std::string name;
  int capability = 0;
  int64_t shared_bytes_per_block = 0;
};

// Null, with the reason in `why_not`, where there is no usable GPU.
std::optional<Gpu> find_gpu(std::string& why_not);

// Whether timed calls reuse one set of tensors, or take turns with enough copies to overflow L2.
enum class Cache { Warm, Cold };

struct Sampling {
  int samples = 31;
  double rest_seconds = 0;  // Before each.
};

// An entry's tensors in the GPU's memory.
class GpuArguments {
 public:
  // Uploads them. `arguments` must outlive the result.
  static std::unique_ptr<GpuArguments> create(const Arguments& arguments, Cache cache);
  virtual ~GpuArguments() = default;

  // Gives the tensors that `run` uses their first values again.
  virtual void upload() = 0;
  // Calls the entry once, and waits for it.
  virtual void run(const Library& library) = 0;
  virtual std::string download(const Tensor& tensor) = 0;
  // Of one call.
  virtual double median_seconds(const Library& library, const Sampling& sampling) = 0;
};

}  // namespace tirc::runner
