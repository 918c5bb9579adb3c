// An application that knows nothing of the simulator, and is linked with it in place of the GPU.
#include <gtest/gtest.h>

#include <numeric>
#include <string>
#include <vector>

#include "reverse.h"
#include "tirc/runtime.h"

namespace {

TEST(DropIn, RunsOnHostMemory) {
  std::vector<int> input(64);
  std::iota(input.begin(), input.end(), 0);
  std::vector<int> output(64);
  const std::vector<int> shift = {0};
  ASSERT_EQ(reverse(input.data(), shift.data(), output.data(), nullptr), 0) << reverse_last_error();
  EXPECT_EQ(output, std::vector<int>(input.rbegin(), input.rend()));
}

TEST(DropIn, GivesAFaultAsTheLastError) {
  const std::vector<int> input(64);
  std::vector<int> output(64);
  const std::vector<int> shift = {1};
  EXPECT_EQ(reverse(input.data(), shift.data(), output.data(), nullptr), TIRC_ERROR_DEVICE);
  const std::string error = reverse_last_error();
  EXPECT_NE(error.find("reverse.py:11: error: out of bounds access to 'staged'"), std::string::npos)
      << error;
}

}  // namespace
