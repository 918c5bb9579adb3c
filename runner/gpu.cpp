#include "runner/gpu.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <memory>

#include "codegen/toolkit/files.h"
#include "ir/diagnostic.h"

namespace tirc::runner {
namespace {

constexpr int kSamples = 31;
constexpr double kSampleSeconds = 0.003;
constexpr double kMostCallsPerSample = 500;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

void check(cudaError_t error, std::string_view action) {
  if (error != cudaSuccess)
    toolkit::fail(fmt::format("cannot {} on the GPU: {}", action, cudaGetErrorString(error)));
}

template <class Handle, class... Rest>
Owned<Handle> create(cudaError_t (*make)(Handle*, Rest...), cudaError_t (*destroy)(Handle),
                     std::string_view action, std::type_identity_t<Rest>... rest) {
  Handle handle = nullptr;
  check(make(&handle, rest...), action);
  return {handle, destroy};
}

class Caller {
 public:
  Caller(const Library& library, const std::vector<tirc_value>& values)
      : library_(library), values_(values) {}

  void run() const {
    call();
    const cudaError_t error = cudaStreamSynchronize(stream_.get());
    if (error != cudaSuccess)
      toolkit::fail(fmt::format("the kernel faulted on the GPU: {}; --device sim can say where",
                                cudaGetErrorString(error)));
  }

  // Calls are replayed from a graph, which keeps the host's cost out of the figure.
  double median_seconds() const {
    const double once = std::max(replay(capture(1).get()), 1e-6);
    const int calls = static_cast<int>(std::clamp(kSampleSeconds / once, 1.0, kMostCallsPerSample));
    const Owned<cudaGraphExec_t> graph = capture(calls);
    std::vector<double> samples(kSamples);
    for (double& sample : samples) sample = replay(graph.get()) / calls;
    std::nth_element(samples.begin(), samples.begin() + kSamples / 2, samples.end());
    return samples[kSamples / 2];
  }

 private:
  void call() const {
    if (library_.call(values_, stream_.get()) != TIRC_OK) toolkit::fail(library_.last_error());
  }

  Owned<cudaGraphExec_t> capture(int calls) const {
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal), "capture calls");
    for (int i = 0; i < calls; ++i) call();
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(stream_.get(), &captured), "capture calls");
    const Owned<cudaGraph_t> graph(captured, cudaGraphDestroy);
    auto ready = create(cudaGraphInstantiateWithFlags, cudaGraphExecDestroy, "build a graph",
                        graph.get(), 0);
    replay(ready.get());  // The first launch also uploads it.
    return ready;
  }

  double replay(cudaGraphExec_t graph) const {
    check(cudaEventRecord(start_.get(), stream_.get()), "time the kernel");
    check(cudaGraphLaunch(graph, stream_.get()), "time the kernel");
    check(cudaEventRecord(end_.get(), stream_.get()), "time the kernel");
    check(cudaEventSynchronize(end_.get()), "time the kernel");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()), "time the kernel");
    return milliseconds / 1e3;
  }

  const Library& library_;
  const std::vector<tirc_value>& values_;
  Owned<cudaStream_t> stream_ = create(cudaStreamCreate, cudaStreamDestroy, "create a stream");
  Owned<cudaEvent_t> start_ = create(cudaEventCreate, cudaEventDestroy, "create an event");
  Owned<cudaEvent_t> end_ = create(cudaEventCreate, cudaEventDestroy, "create an event");
};

}  // namespace

std::optional<Gpu> find_gpu(std::string& why_not) {
  int driver_version = 0;
  if (cudaDriverGetVersion(&driver_version) != cudaSuccess || driver_version == 0) {
    why_not = "no NVIDIA driver is installed";
    return std::nullopt;
  }
  cudaDeviceProp properties = {};
  if (const cudaError_t error = cudaGetDeviceProperties(&properties, 0); error != cudaSuccess) {
    why_not = cudaGetErrorString(error);
    return std::nullopt;
  }
  return Gpu{properties.name, properties.major * 10 + properties.minor};
}

std::optional<double> run_on_gpu(const Library& library, Arguments& arguments, bool bench) {
  std::vector<Owned<void*>> memory;
  for (const Tensor& tensor : arguments.tensors) {
    memory.push_back(create(cudaMalloc, cudaFree, fmt::format("allocate '{}'", tensor.name),
                            std::max<size_t>(tensor.bytes.size(), 1)));
    void* address = arguments.values[tensor.position].pointer = memory.back().get();
    check(cudaMemcpy(address, tensor.bytes.data(), tensor.bytes.size(), cudaMemcpyHostToDevice),
          fmt::format("write '{}'", tensor.name));
  }
  const Caller caller(library, arguments.values);
  caller.run();
  for (Tensor& tensor : arguments.tensors) {
    if (tensor.output_files.empty()) continue;
    check(cudaMemcpy(tensor.bytes.data(), arguments.values[tensor.position].pointer,
                     tensor.bytes.size(), cudaMemcpyDeviceToHost),
          fmt::format("read '{}'", tensor.name));
  }
  return bench ? std::optional(caller.median_seconds()) : std::nullopt;
}

}  // namespace tirc::runner
