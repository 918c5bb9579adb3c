// The runtime on a real GPU. Each scenario loads Inputs/square.py's library anew, and so begins
// with a first call. Usage: runtime_on_gpu LIBRARY
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <thread>
#include <vector>

namespace {

constexpr int kN = 256, kElements = kN * kN, kNoGpu = 77;
const char* library_path = nullptr;

void require(bool condition, const char* problem) {
  if (condition) return;
  std::printf("FAILED: %s\n", problem);
  std::fflush(stdout);
  std::_Exit(1);
}

void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

// Every element of A is `value`.
struct Problem {
  explicit Problem(int value) : value(value) {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&a, kElements));
    check(cudaMalloc(&c, kElements * sizeof(int32_t)));
    check(cudaMemsetAsync(a, value, kElements, stream));
    check(cudaMemsetAsync(c, 0, kElements * sizeof(int32_t), stream));
  }

  void verify() const {
    std::vector<int32_t> result(kElements);
    check(cudaStreamSynchronize(stream));
    check(cudaMemcpy(result.data(), c, kElements * sizeof(int32_t), cudaMemcpyDeviceToHost));
    require(std::ranges::count(result, kN * value * value + 1) == kElements, "a wrong result");
  }

  int value;
  cudaStream_t stream = nullptr;
  void* a = nullptr;
  void* c = nullptr;
};

class Library {
 public:
  Library() : handle_(dlopen(library_path, RTLD_NOW)) { require(handle_, "dlopen"); }
  ~Library() {
    dlclose(handle_);
    require(dlopen(library_path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the library stayed loaded");
  }

  void call(const Problem& problem) const {
    if (square_(problem.a, problem.c, problem.stream) != 0) require(false, last_error_());
  }

 private:
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(dlsym(handle_, symbol));
  }

  void* handle_;
  int (*square_)(const void*, void*, void*) = find<int(const void*, void*, void*)>("square");
  const char* (*last_error_)() = find<const char*()>("square_last_error");
};

// The threads have never used the GPU themselves, and each has a stream of its own.
void racing_first_calls() {
  constexpr int kThreads = 16;
  const Library library;
  std::vector<Problem> problems;
  for (int i = 0; i < kThreads; ++i) problems.emplace_back(i + 1);
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  for (const Problem& problem : problems) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      for (int i = 0; i < 100; ++i) library.call(problem);
    });
  }
  threads.clear();
  for (const Problem& problem : problems) problem.verify();
}

void capture_of_the_first_call() {
  const Library library;
  const Problem problem(3);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(problem.stream, cudaStreamCaptureModeGlobal));
  library.call(problem);
  check(cudaStreamEndCapture(problem.stream, &graph));
  check(cudaGraphInstantiate(&replay, graph, 0));
  for (int i = 0; i < 2; ++i) check(cudaGraphLaunch(replay, problem.stream));
  problem.verify();
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
}

void call_once(const Library& library, int value) {
  const Problem problem(value);
  library.call(problem);
  problem.verify();
}

void device_reset() {
  const Library library;
  call_once(library, 2);
  check(cudaDeviceReset());
  call_once(library, 5);
}

void reloading() {
  for (int round = 1; round <= 20; ++round) call_once(Library(), round);
}

void a_million_launches() {
  const Library library;
  const Problem problem(7);
  const auto launch = [&](int count) {
    for (int i = 0; i < count / 2; ++i) library.call(problem);  // Each is two kernels.
    problem.verify();
    size_t available = 0, total = 0;
    check(cudaMemGetInfo(&available, &total));
    return std::pair<int64_t, int64_t>(mallinfo2().uordblks, total - available);
  };
  const auto before = launch(20'000), after = launch(1'000'000);
  const long host = after.first - before.first, device = after.second - before.second;
  std::printf("(the host's heap grew by %ld bytes, and the GPU's memory by %ld) ", host, device);
  require(host < 500'000 && device <= 0, "memory leaked");
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "usage: runtime_on_gpu LIBRARY");
  library_path = argv[1];
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) return kNoGpu;
  const std::pair<const char*, void (*)()> scenarios[] = {
      {"capture of the first call", capture_of_the_first_call},
      {"racing first calls, on many streams", racing_first_calls},
      {"dlclose and reload", reloading},
      {"device reset", device_reset},
      {"a million launches", a_million_launches}};
  for (const auto& [name, scenario] : scenarios) {
    std::printf("%s: ", name);
    std::fflush(stdout);
    scenario();
    std::puts("right");
  }
}
