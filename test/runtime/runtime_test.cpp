// The runtime behind a hand-written object. Generated stubs are tested in test/codegen/host.
#include <gtest/gtest.h>
#include <malloc.h>

#include <cmath>
#include <latch>
#include <thread>

#include "test/runtime/mock_device.h"

namespace tirc::runtime {
namespace {

// fill(float A[n], int32 n), whose plans each make the launch that the test sets.
class Runtime : public testing::Test {
 protected:
  Runtime() {
    request = {.grid = {4, 1, 1}, .block = {128, 1, 1}, .cluster = {1, 1, 1}};
    temporary_bytes = 0;
    tirc_set_device(&device);
  }
  ~Runtime() override { tirc_set_device(nullptr); }

  int call(void* a, int64_t n) {
    const tirc_value arguments[] = {{.pointer = a}, {.integer = n}};
    return tirc_invoke(&entry, arguments, &device);
  }
  int call() { return call(data, 4); }

  static int run(tirc_call* call, const tirc_value* /*arguments*/) {
    ++runs;
    void* address = nullptr;
    const int status = tirc_call_temporary(call, "scratch", 0, temporary_bytes, &address);
    return status != TIRC_OK ? status : tirc_call_launch(call, &request);
  }
  static uint64_t workspace(const tirc_value* /*arguments*/) { return temporary_bytes; }
  static void describe(const tirc_value* arguments, int64_t* geometry) {
    geometry[0] = arguments[1].integer;
    geometry[1] = 1;
  }

  static inline tirc_launch request;
  static inline int64_t temporary_bytes;
  static inline thread_local int runs;

  const tirc_parameter tensor{.name = "A",
                              .kind = TIRC_PARAMETER_TENSOR,
                              .flags = TIRC_PARAMETER_USED | TIRC_PARAMETER_SHAPED,
                              .alignment = 16,
                              .rank = 1,
                              .type_bits = 32,
                              .type_lanes = 1};
  const tirc_parameter size{.name = "n", .kind = TIRC_PARAMETER_INTEGER, .maximum = INT32_MAX};
  const tirc_parameter* parameters[2] = {&tensor, &size};
  const char* symbols[2] = {"fill_sm_80", "fill_sm_90a"};
  const tirc_plan ampere{"sm_80", "", &symbols[0], 1, 1, run, workspace};
  tirc_plan hopper{"sm_90a", "", &symbols[1], 1, 1, run, workspace};
  const tirc_plan* plans[2] = {&ampere, &hopper};
  void* state = nullptr;
  tirc_entry entry{TIRC_ABI_VERSION, 2,       "fill", parameters, 2, 2, plans, "", 0,
                   describe,         nullptr, &state};
  alignas(16) float data[8] = {};
  MockDevice device;
};

TEST_F(Runtime, EachGpuLoadsOnceAndKeepsItsOwnPlan) {
  for (const int gpu : {0, 1, 0, 1}) {
    device.ordinal = gpu;
    device.plan = device.loads;
    ASSERT_EQ(call(), TIRC_OK);
    EXPECT_EQ(device.launches.back().symbol, symbols[gpu]);
    EXPECT_EQ(device.launches.back().stream, &device);
  }
  EXPECT_EQ(device.loads, 2);
}

TEST_F(Runtime, APlanThatEndsWithItsLaunchIsCheckedAsItRuns) {
  hopper.ends_with_launch = 1;
  device.plan = 1;
  ASSERT_EQ(call(), TIRC_OK);
  runs = 0;
  ASSERT_EQ(call(), TIRC_OK);
  EXPECT_EQ(runs, 1);
  request.grid[1] = 65536;
  EXPECT_EQ(call(), TIRC_ERROR_LAUNCH_LIMIT);
  EXPECT_EQ(device.launches.size(), 2);
}

TEST_F(Runtime, BlocksThatWaitForEachOtherNeedRoomOnASmallerGpu) {
  request.flags = TIRC_KERNEL_ASSUMES_SMS;
  request.assumed_sms = 132;
  request.grid[0] = 1000;
  EXPECT_EQ(call(), TIRC_OK);  // On the GPU that it was built for, its author decides.

  device.sms = device.resident = 114;
  tirc_set_device(&device);
  request.grid[0] = 132;
  EXPECT_EQ(call(), TIRC_ERROR_LAUNCH_LIMIT);
  EXPECT_TRUE(std::string(tirc_last_error()).ends_with("--limit num_sms=114"));
  EXPECT_EQ(device.launches.size(), 1);

  device.resident = 228;
  tirc_set_device(&device);
  EXPECT_EQ(call(), TIRC_OK);
}

TEST_F(Runtime, AnObjectOfTheFirstVersionEndsBeforeTheOverlapRules) {
  entry.abi_version = 1;
  entry.overlap_rule_count = UINT64_MAX;  // Whatever follows it in memory.
  EXPECT_EQ(call(), TIRC_OK);
}

TEST_F(Runtime, AMapOfTheFirstVersionEndsBeforeItsWindows) {
  const auto encode = [](tirc_call* call, const tirc_value* arguments) {
    const tirc_tensor_map map = {.name = "A",
                                 .address = arguments[0].pointer,
                                 .rank = 1,
                                 .extents = {4},
                                 .strides = {4},
                                 .box = {4},
                                 .pixels = 64};
    alignas(TIRC_TENSOR_MAP_ALIGNMENT) char encoded[TIRC_TENSOR_MAP_BYTES];
    const int status = tirc_call_encode(call, &map, encoded);
    return status != TIRC_OK ? status : tirc_call_launch(call, &request);
  };
  const tirc_plan plan{"sm_90a", "", &symbols[1], 1, 1, encode, workspace};
  plans[0] = plans[1] = &plan;
  ASSERT_EQ(call(), TIRC_OK);
  EXPECT_EQ(device.maps.back().pixels, 64);
  entry.abi_version = 1;
  ASSERT_EQ(call(), TIRC_OK);
  EXPECT_EQ(device.maps.back().pixels, 0);
}

TEST_F(Runtime, TheWorkspaceOverlapsNoTensor) {
  temporary_bytes = 16;
  const tirc_value arguments[] = {{.pointer = data}, {.integer = 4}};
  EXPECT_EQ(tirc_invoke_with_workspace(&entry, arguments, data + 4, 16, nullptr), TIRC_OK);
  EXPECT_EQ(tirc_invoke_with_workspace(&entry, arguments, data, 16, nullptr),
            TIRC_ERROR_INVALID_ARGUMENT);
}

TEST_F(Runtime, RacingFirstCallsLoadOnce) {
  request.shared_bytes = 100000;
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back([&] { EXPECT_EQ(call(), TIRC_OK); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(device.loads, 1);
  EXPECT_EQ(device.allowances.size(), 1);
  EXPECT_EQ(device.launches.size(), 8);
}

TEST_F(Runtime, ThreadsShareAPersistentKernelWithTemporaries) {
  constexpr int kThreads = 8, kCalls = 200;
  request.flags = TIRC_KERNEL_PERSISTENT;
  temporary_bytes = 64;
  device.records = false;
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      if (i % 2 == 0) EXPECT_EQ(tirc_preload(&entry), TIRC_OK);
      for (int n = 0; n < kCalls; ++n) {
        EXPECT_EQ(call(), TIRC_OK);
        EXPECT_EQ(call(data, -1 - i), TIRC_ERROR_INVALID_ARGUMENT);
        EXPECT_TRUE(std::string(tirc_last_error()).ends_with(std::to_string(-1 - i)));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(device.loads, 1);
  EXPECT_EQ(device.frees, kThreads * kCalls);
}

TEST_F(Runtime, AMillionLaunchesKeepNoMemory) {
  constexpr int kCalls = 1'000'000;
  temporary_bytes = 64;
  device.records = false;
  ASSERT_EQ(tirc_preload(&entry), TIRC_OK);
  const size_t before = mallinfo2().uordblks;
  int failures = 0;
  for (int i = 0; i < kCalls; ++i) failures += call() != TIRC_OK;
  EXPECT_EQ(mallinfo2().uordblks, before);
  EXPECT_EQ(failures, 0);
  EXPECT_EQ(device.frees, kCalls);
}

TEST_F(Runtime, AFamilyLoadsAMemberOnItsFirstCall) {
  void* other_state = nullptr;
  tirc_entry other = entry;
  other.state = &other_state;
  const tirc_parameter key{.name = "width", .kind = TIRC_PARAMETER_INTEGER};
  const tirc_parameter* keyed[] = {&tensor, &size, &key};
  const tirc_entry* members[] = {&entry, &other};
  const tirc_value widths[] = {{.integer = 64}, {.integer = 128}};
  const tirc_family family = {1, 2, members, widths};
  const tirc_entry front = {.abi_version = TIRC_ABI_VERSION,
                            .name = "fill",
                            .parameters = keyed,
                            .parameter_count = 3,
                            .family = &family};
  const tirc_value arguments[] = {{.pointer = data}, {.integer = 4}, {.integer = 128}};
  EXPECT_EQ(tirc_invoke(&front, arguments, nullptr), TIRC_OK);
  EXPECT_TRUE(state == nullptr && other_state != nullptr);
  EXPECT_EQ(tirc_preload(&front), TIRC_OK);
  EXPECT_EQ(device.loads, 2);
  tirc_set_device(nullptr);  // While `other` still exists.
}

TEST_F(Runtime, ErrorsBelongToTheirThread) {
  EXPECT_NE(call(nullptr, 4), TIRC_OK);
  std::thread([] { EXPECT_STREQ(tirc_last_error(), ""); }).join();
}

TEST_F(Runtime, BadArgumentsAreNamedBeforeTheDeviceIsTouched) {
  const struct {
    void* a;
    int64_t n;
    std::string message;
  } cases[] = {
      {nullptr, 4, "fill: 'A' must point to device memory, but is null"},
      {data + 1, 4, "fill: 'A' must be aligned to 16 bytes, but is 0x"},
      {data, -1, "fill: 'n' must not be negative, but is -1"},
      {data, 1LL << 31, "fill: 'n' must be between 0 and 2147483647, but is 2147483648"},
  };
  for (const auto& [a, n, message] : cases) {
    EXPECT_EQ(call(a, n), TIRC_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(std::string(tirc_last_error()).substr(0, message.size()), message);
  }
  EXPECT_EQ(device.queries, 0);
}

TEST_F(Runtime, LaunchLimitsAreCheckedBeforeTheDeviceIsTouched) {
  const std::pair<tirc_launch, std::string> cases[] = {
      {{.grid = {1LL << 31, 1, 1}, .block = {1, 1, 1}, .cluster = {1, 1, 1}},
       "the grid's x must be at most 2147483647, but is 2147483648"},
      {{.grid = {1, 65536, 1}, .block = {1, 1, 1}, .cluster = {1, 1, 1}},
       "the grid's y must be at most 65535, but is 65536"},
      {{.grid = {1, 1, 1}, .block = {64, 32, 1}, .cluster = {1, 1, 1}},
       "the number of threads must be at most 1024, but is 2048"},
      {{.grid = {3, 1, 1}, .block = {1, 1, 1}, .cluster = {2, 1, 1}},
       "the grid's x must be a multiple of the cluster's, 2, but is 3"},
  };
  for (const auto& [launch, message] : cases) {
    request = launch;
    EXPECT_EQ(call(), TIRC_ERROR_LAUNCH_LIMIT);
    EXPECT_EQ(tirc_last_error(), "fill: " + message + " (with n = 4)");
  }
  EXPECT_EQ(device.queries, 0);
}

TEST_F(Runtime, AnEmptyGridNeedsNoDevice) {
  request.grid[1] = 0;
  EXPECT_EQ(call(nullptr, 0), TIRC_OK);
  EXPECT_EQ(device.queries, 0);
}

TEST_F(Runtime, ANewerObjectIsRefused) {
  entry.abi_version = TIRC_ABI_VERSION + 1;
  EXPECT_EQ(call(), TIRC_ERROR_ABI_MISMATCH);
  EXPECT_EQ(tirc_preload(&entry), TIRC_ERROR_ABI_MISMATCH);
  EXPECT_EQ(tirc_invoke_tvm_ffi(&entry, nullptr, 0), -1);
  EXPECT_NE(std::strstr(tirc_last_error(), "needs runtime ABI version 3"), nullptr);
  EXPECT_EQ(device.queries, 0);
}

TEST_F(Runtime, AFailedLoadIsTriedAgain) {
  device.plan = 2;
  EXPECT_EQ(call(), TIRC_ERROR_NO_IMAGE);
  EXPECT_STREQ(tirc_last_error(), "fill: no image");
  device.plan = 1;
  EXPECT_EQ(call(), TIRC_OK);
}

TEST_F(Runtime, SharedMemoryIsOnlyEverRaised) {
  for (const int bytes : {60000, 60000, 1000, 90000}) {
    request.shared_bytes = bytes;
    ASSERT_EQ(call(), TIRC_OK);
  }
  EXPECT_EQ(device.allowances, (std::vector<uint32_t>{60000, 90000}));
}

TEST_F(Runtime, APersistentGridIsClampedInWholeClusters) {
  request.flags = TIRC_KERNEL_PERSISTENT;
  device.resident = 135;
  const struct {
    int64_t x, y, cluster, launched;
  } cases[] = {{100, 1, 1, 100},
               {1LL << 40, 1, 1, 135},
               {1000, 2, 1, 67},
               {1000, 500, 1, 1},
               {1000, 1, 4, 132}};
  for (const auto& [x, y, cluster, launched] : cases) {
    request.grid[0] = x;
    request.grid[1] = y;
    request.cluster[0] = cluster;
    ASSERT_EQ(call(), TIRC_OK);
    EXPECT_EQ(device.launches.back().grid.x, launched);
  }
  EXPECT_EQ(device.occupancy_queries, 2);
}

TEST_F(Runtime, TemporariesAreFreedWhenALaunchFails) {
  temporary_bytes = 1000;
  device.launch_result = {TIRC_ERROR_DEVICE, "a fault"};
  EXPECT_EQ(call(), TIRC_ERROR_DEVICE);
  EXPECT_STREQ(tirc_last_error(), "fill: a fault");
  EXPECT_EQ(device.allocations, std::vector<size_t>{1000});
  EXPECT_EQ(device.frees, 1);
}

TEST_F(Runtime, AnotherDeviceLoadsAfresh) {
  ASSERT_EQ(tirc_preload(&entry), TIRC_OK);
  MockDevice other;
  tirc_set_device(&other);
  ASSERT_EQ(call(), TIRC_OK);
  EXPECT_EQ(other.loads, 1);
  EXPECT_EQ(other.launches.size(), 1);
  EXPECT_TRUE(device.launches.empty());
}

TEST(HalfFloat, KnownValues) {
  const struct {
    int format;
    double value;
    uint64_t bits;
  } cases[] = {
      {TIRC_FLOAT16, 1, 0x3c00},     {TIRC_FLOAT16, -0.0, 0x8000},   {TIRC_FLOAT16, 0x1p-24, 1},
      {TIRC_FLOAT16, 65519, 0x7bff}, {TIRC_FLOAT16, 65520, 0x7c00},  {TIRC_FLOAT16, NAN, 0x7fff},
      {TIRC_BFLOAT16, -2.5, 0xc020}, {TIRC_BFLOAT16, 1e300, 0x7f80}, {TIRC_BFLOAT16, 1e-320, 0}};
  for (const auto& [format, value, bits] : cases)
    EXPECT_EQ(tirc_encode_float(format, value), bits) << value;
  EXPECT_EQ(tirc_decode_float(TIRC_FLOAT16, 0xfc00), -INFINITY);
  EXPECT_TRUE(std::isnan(tirc_decode_float(TIRC_BFLOAT16, 0x7fc0)));
}

TEST(HalfFloat, EveryValueSurvivesAndEveryTieGoesToEven) {
  const std::pair<int, uint64_t> formats[] = {{TIRC_FLOAT16, 0x7bff}, {TIRC_BFLOAT16, 0x7f7f}};
  for (const auto& [format, largest] : formats) {
    for (uint64_t bits = 0; bits < largest; ++bits) {
      const double value = tirc_decode_float(format, bits);
      const double tie = (value + tirc_decode_float(format, bits + 1)) / 2;
      ASSERT_EQ(tirc_encode_float(format, value), bits);
      ASSERT_EQ(tirc_encode_float(format, tie), bits + bits % 2);
      ASSERT_EQ(tirc_encode_float(format, std::nextafter(tie, INFINITY)), bits + 1);
    }
  }
}

}  // namespace
}  // namespace tirc::runtime
