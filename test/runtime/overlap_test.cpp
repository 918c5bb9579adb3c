// The test for overlap, against marking every byte.
#include "runtime/overlap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "runtime/arguments.h"

namespace tirc::runtime {
namespace {

struct View {
  int64_t start;  // In bytes.
  uint8_t element_bytes;
  std::vector<int64_t> extents;
  std::vector<int64_t> strides;
};

tirc_status check(const View& written, const View& other, uint32_t allowed = TIRC_OVERLAP_NEVER) {
  constexpr uintptr_t kBase = uintptr_t{1} << 32;
  std::vector<int64_t> geometry;
  std::vector<tirc_parameter> tensors;
  std::vector<tirc_value> arguments;
  for (const View* view : {&written, &other}) {
    tensors.push_back({.name = view == &written ? "B" : "A",
                       .flags = TIRC_PARAMETER_USED | TIRC_PARAMETER_SHAPED,
                       .alignment = 1,
                       .rank = static_cast<uint32_t>(view->extents.size()),
                       .first_extent = static_cast<uint32_t>(geometry.size()),
                       .type_bits = static_cast<uint8_t>(8 * view->element_bytes),
                       .type_lanes = 1});
    geometry.insert(geometry.end(), view->extents.begin(), view->extents.end());
    geometry.insert(geometry.end(), view->strides.begin(), view->strides.end());
    arguments.push_back({.integer = static_cast<int64_t>(kBase + view->start)});
  }
  const tirc_parameter* parameters[] = {&tensors[0], &tensors[1]};
  const tirc_overlap_rule rule = {0, 1, allowed};
  const tirc_entry entry = {.abi_version = TIRC_ABI_VERSION,
                            .name = "f",
                            .parameters = parameters,
                            .parameter_count = 2,
                            .overlap_rules = &rule,
                            .overlap_rule_count = 1};
  int64_t spans[2] = {};
  EXPECT_EQ(check_tensors(entry, arguments.data(), geometry.data(), spans), TIRC_OK);
  return check_overlaps({entry, arguments.data(), geometry.data(), spans});
}

std::set<int64_t> bytes_of(const View& view) {
  std::set<int64_t> bytes;
  for (int byte = 0; byte < view.element_bytes; ++byte) bytes.insert(view.start + byte);
  for (size_t axis = 0; axis < view.extents.size(); ++axis) {
    std::set<int64_t> stepped;
    for (const int64_t byte : bytes)
      for (int64_t index = 0; index < view.extents[axis]; ++index)
        stepped.insert(byte + index * view.strides[axis] * view.element_bytes);
    bytes = std::move(stepped);
  }
  return bytes;
}

TEST(Overlap, IsExactForAnyStrides) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  const auto any_view = [&] {
    View view{below(60), static_cast<uint8_t>(1 << below(3))};
    for (int64_t rank = below(4); rank > 0; --rank) {
      view.extents.push_back(below(20) == 0 ? 0 : 1 + below(4));
      view.strides.push_back(below(24));
    }
    return view;
  };
  int overlapping = 0;
  constexpr int kPairs = 20'000;
  for (int pair = 0; pair < kPairs; ++pair) {
    const View a = any_view(), b = any_view();
    const std::set<int64_t> taken = bytes_of(a);
    const bool meet =
        std::ranges::any_of(bytes_of(b), [&](int64_t x) { return taken.contains(x); });
    ASSERT_EQ(check(a, b), meet ? TIRC_ERROR_INVALID_ARGUMENT : TIRC_OK) << "pair " << pair;
    overlapping += meet;
  }
  EXPECT_GT(overlapping, kPairs / 10);
}

TEST(Overlap, SlicesOfALargeBufferAreApart) {
  constexpr int64_t kRows = 10'000'000;
  EXPECT_EQ(check({0, 4, {kRows, 512}, {1024, 2}}, {4, 4, {kRows, 512}, {1024, 2}}), TIRC_OK);
  // 32 heads of queries and 8 of keys, in rows of 48 heads.
  const View queries = {0, 2, {kRows, 32, 128}, {6144, 128, 1}};
  EXPECT_EQ(check(queries, {8192, 2, {kRows, 8, 128}, {6144, 128, 1}}), TIRC_OK);
  EXPECT_EQ(check(queries, {8190, 2, {kRows, 8, 128}, {6144, 128, 1}}),
            TIRC_ERROR_INVALID_ARGUMENT);
  // Every other row of the left half, and every third of the right.
  EXPECT_EQ(check({0, 4, {kRows, 64}, {256, 1}}, {256, 4, {kRows, 64}, {384, 1}}), TIRC_OK);
}

TEST(Overlap, InPlaceNeedsEqualStridesThatRepeatNoElement) {
  const auto in_place = [](const View& a, const View& b) {
    return check(a, b, TIRC_OVERLAP_SAME_ELEMENTS) == TIRC_OK;
  };
  EXPECT_TRUE(in_place({0, 4, {8, 8}, {16, 1}}, {0, 4, {4, 16}, {16, 1}}));
  EXPECT_TRUE(in_place({0, 4, {1, 8}, {3, 1}}, {0, 4, {1, 8}, {64, 1}}));
  EXPECT_FALSE(in_place({0, 4, {8, 8}, {8, 1}}, {0, 4, {8, 8}, {1, 8}}));
  EXPECT_FALSE(in_place({0, 4, {8, 8}, {8, 1}}, {0, 4, {8, 16}, {8, 1}}));
  EXPECT_FALSE(in_place({0, 4, {8, 8}, {8, 1}}, {0, 4, {8, 8}, {0, 1}}));
  EXPECT_FALSE(in_place({0, 4, {8, 8}, {8, 1}}, {4, 4, {8, 8}, {8, 1}}));
}

}  // namespace
}  // namespace tirc::runtime
