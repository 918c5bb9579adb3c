// The clock and the arrays of the programs that tvm_race.py writes.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

// On the GPU, and full of small integers.
template <class T>
struct Array {
  explicit Array(size_t elements) : count(elements) {
    std::minstd_rand random(elements);
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<float>(random() % 5) - 2;
    cudaMalloc(&data, count * sizeof(T));
    cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }

  // Leaves NaNs behind.
  std::vector<T> take() const {
    std::vector<T> values(count);
    cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
    cudaMemset(data, 0xff, count * sizeof(T));
    return values;
  }

  size_t count;
  T* data = nullptr;
};

// The median of launches that each have the GPU to themselves.
template <class Launch>
float microseconds(Launch launch) {
  constexpr int kLaunches = 41;
  cudaEvent_t marks[kLaunches + 1];
  for (cudaEvent_t& mark : marks) cudaEventCreate(&mark);
  for (cudaEvent_t mark : marks) {
    launch();
    cudaEventRecord(mark);
  }
  cudaDeviceSynchronize();
  std::vector<float> times(kLaunches);
  for (int i = 0; i < kLaunches; ++i) cudaEventElapsedTime(&times[i], marks[i], marks[i + 1]);
  std::sort(times.begin(), times.end());
  return times[kLaunches / 2] * 1000;
}

template <class T, class Tvm, class Tirc>
int race(const char* name, const Array<T>& output, Tvm by_tvm, Tirc by_tirc) {
  const float tvm = microseconds(by_tvm);
  const std::vector<T> wanted = output.take();
  const float tirc = microseconds(by_tirc);
  const std::vector<T> got = output.take();
  size_t wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const float want = wanted[i];
    wrong += !(std::abs(static_cast<float>(got[i]) - want) <= 1e-3f * (1e-2f + std::abs(want)));
  }
  const cudaError_t status = cudaGetLastError();
  std::printf("%-20s TVM %8.1f us   tirc %8.1f us   %5.2fx   %zu differ   %s\n", name, tvm, tirc,
              tvm / tirc, wrong, cudaGetErrorString(status));
  return wrong != 0 || status != cudaSuccess;
}
