#include "runner/gpu.h"

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "codegen/toolkit/files.h"
#include "ir/diagnostic.h"

namespace tirc::runner {
namespace {

constexpr double kSampleSeconds = 0.003;
constexpr double kMostCallsPerSample = 500;
constexpr size_t kTimesTheCache = 4;
constexpr size_t kMostCopies = 256;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

void check(cudaError_t error, std::string_view action) {
  if (error != cudaSuccess)
    toolkit::fail(fmt::format("cannot {} on the GPU: {}", action, cudaGetErrorString(error)));
}

template <class Handle, class... Rest>
Owned<Handle> own(cudaError_t (*make)(Handle*, Rest...), cudaError_t (*destroy)(Handle),
                  std::string_view action, std::type_identity_t<Rest>... rest) {
  Handle handle = nullptr;
  check(make(&handle, rest...), action);
  return {handle, destroy};
}

size_t copies_to_overflow_cache(const Arguments& arguments) {
  int cache_bytes = 0;
  check(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, 0), "measure the cache");
  size_t bytes = 1;
  for (const Tensor& tensor : arguments.tensors) bytes += tensor.bytes.size();
  return std::min(kTimesTheCache * cache_bytes / bytes + 1, kMostCopies);
}

class CudaArguments final : public GpuArguments {
 public:
  CudaArguments(const Arguments& arguments, size_t copies)
      : arguments_(arguments), copies_(copies, arguments.values) {
    for (std::vector<tirc_value>& values : copies_) {
      for (const Tensor& tensor : arguments.tensors) {
        memory_.push_back(own(cudaMalloc, cudaFree, fmt::format("allocate '{}'", tensor.name),
                              std::max<size_t>(tensor.bytes.size(), 1)));
        values[tensor.position].pointer = memory_.back().get();
      }
      write(values);
    }
  }

  void upload() override { write(copies_.front()); }

  void run(const Library& library) override {
    call(library, 0);
    const cudaError_t error = cudaStreamSynchronize(stream_.get());
    if (error != cudaSuccess)
      toolkit::fail(fmt::format("the kernel faulted on the GPU: {}; --device sim can say where",
                                cudaGetErrorString(error)));
  }

  std::string download(const Tensor& tensor) override {
    std::string bytes(tensor.bytes.size(), 0);
    check(cudaMemcpy(bytes.data(), copies_.front()[tensor.position].pointer, bytes.size(),
                     cudaMemcpyDeviceToHost),
          fmt::format("read '{}'", tensor.name));
    return bytes;
  }

  // Calls are replayed from a graph, which keeps the host's cost out of the figure.
  double median_seconds(const Library& library, const Sampling& sampling) override {
    const double once = std::max(replay(capture(library, 1).get()), 1e-6);
    const int calls = static_cast<int>(std::clamp(kSampleSeconds / once, 1.0, kMostCallsPerSample));
    const Owned<cudaGraphExec_t> graph = capture(library, calls);
    std::vector<double> samples(sampling.samples);
    for (double& sample : samples) {
      usleep(static_cast<useconds_t>(sampling.rest_seconds * 1e6));
      sample = replay(graph.get()) / calls;
    }
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
  }

 private:
  void write(const std::vector<tirc_value>& values) const {
    for (const Tensor& tensor : arguments_.tensors)
      check(cudaMemcpy(values[tensor.position].pointer, tensor.bytes.data(), tensor.bytes.size(),
                       cudaMemcpyHostToDevice),
            fmt::format("write '{}'", tensor.name));
  }

  void call(const Library& library, size_t turn) const {
    if (library.call(copies_[turn % copies_.size()], stream_.get()) != TIRC_OK)
      toolkit::fail(library.last_error());
  }

  Owned<cudaGraphExec_t> capture(const Library& library, int calls) const {
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal), "capture calls");
    for (int i = 0; i < calls; ++i) call(library, i);
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(stream_.get(), &captured), "capture calls");
    const Owned<cudaGraph_t> graph(captured, cudaGraphDestroy);
    auto ready =
        own(cudaGraphInstantiateWithFlags, cudaGraphExecDestroy, "build a graph", graph.get(), 0);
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

  const Arguments& arguments_;
  std::vector<std::vector<tirc_value>> copies_;
  std::vector<Owned<void*>> memory_;
  Owned<cudaStream_t> stream_ = own(cudaStreamCreate, cudaStreamDestroy, "create a stream");
  Owned<cudaEvent_t> start_ = own(cudaEventCreate, cudaEventDestroy, "create an event");
  Owned<cudaEvent_t> end_ = own(cudaEventCreate, cudaEventDestroy, "create an event");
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
  return Gpu{properties.name, properties.major * 10 + properties.minor,
             static_cast<int64_t>(properties.sharedMemPerBlockOptin)};
}

std::unique_ptr<GpuArguments> GpuArguments::create(const Arguments& arguments, Cache cache) {
  return std::make_unique<CudaArguments>(
      arguments, cache == Cache::Cold ? copies_to_overflow_cache(arguments) : 1);
}

}  // namespace tirc::runner
