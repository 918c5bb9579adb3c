// Usage: app matmul.fatbin matmul.json
#include <cstdio>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <vector>

#include "launcher.h"

namespace {

constexpr int kM = 200, kN = 256, kK = 192;

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

template <class Element>
int64_t upload(const std::vector<Element>& values) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, values.size() * sizeof(Element)));
  check(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(Element)));
  return address;
}

int count_right(const Launcher& matmul) {
  std::vector<int8_t> a(kM * kK), b(kN * kK);
  std::vector<int32_t> c(kM * kN);
  for (size_t i = 0; i < a.size(); ++i) a[i] = i % 251 - 125;
  for (size_t i = 0; i < b.size(); ++i) b[i] = i % 241 - 120;

  const Launcher::Values arguments = {
      {"A", upload(a)}, {"B", upload(b)}, {"C", upload(c)}, {"m", kM}};
  matmul.launch(arguments, /*stream=*/nullptr);
  check(cuMemcpyDtoH(c.data(), arguments.at("C"), c.size() * sizeof c[0]));

  int right = 0;
  for (int i = 0; i < kM * kN; ++i) {
    int32_t sum = 0;
    for (int k = 0; k < kK; ++k) sum += a[i / kN * kK + k] * b[i % kN * kK + k];
    right += c[i] == sum;
  }
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: app matmul.fatbin matmul.json");
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));

  const int right = count_right(Launcher(read_file(argv[1]), read_file(argv[2])));
  std::printf("%d of %d elements are right\n", right, kM * kN);
  return right != kM * kN;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
