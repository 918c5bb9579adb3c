// Every claim about a layout, checked at each of its positions.

#include "ir/layout.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "ir/arith/analyzer.h"
#include "ir/arith/evaluator.h"
#include "ir/builder.h"
#include "ir/function_ref.h"
#include "ir/printer.h"

namespace tirc::ir {
namespace {

const Layout kAccumulator{{16, 8}, {{4, 1, 2}, {8, 0, 1}}, {{2, 1, 1}, {2, 0, 8}}};

// Deals the digits of each dimension, and some replicas, to threads and slots in any order.
Layout random_layout(std::mt19937& random) {
  Layout layout{Shape(1 + random() % 3)};
  const auto deal = [&](Digits& digits, const Digit& digit) {
    digits.insert(digits.begin() + random() % (digits.size() + 1), digit);
  };
  for (int dim = 0; dim < layout.shape.size(); ++dim) {
    int64_t stride = 1;
    for (int count = 1 + random() % 2; count-- > 0;) {
      const int64_t extent = 1 + random() % 4;
      deal(random() % 2 ? layout.thread : layout.slot, {extent, dim, stride});
      stride *= extent;
    }
    layout.shape[dim] = stride > 1 && random() % 4 == 0 ? stride - 1 : stride;
  }
  if (random() % 3 == 0) deal(layout.thread, {2});
  return layout;
}

std::vector<Layout> examples() {
  std::vector<Layout> layouts{
      kAccumulator,
      row_major_layout({3, 77}),
      replicated_layout({5, 3}, 6),
      {{96}, {{32, 0, 3}}, {{3, 0, 1}}},
      {{77}, {{2}, {32, 0, 1}}, {{3, 0, 32}}},
      swizzled_layout({13, 96}, kFloat16, 64),
      swizzled_layout({2, 8, 32}, kFloat32, 128),
      swizzled_layout({77, 8}, kFloat32, 32),
  };
  std::mt19937 random(layouts.size());
  while (layouts.size() < 60) layouts.push_back(random_layout(random));
  return layouts;
}

bool holds_element(const Layout& layout, const Shape& element) {
  return std::equal(element.begin(), element.end(), layout.shape.begin(), std::less());
}

void for_each_position(const Layout& layout,
                       FunctionRef<void(int64_t, int64_t, const Shape&)> action) {
  SCOPED_TRACE(to_string(layout));
  for (int64_t thread = 0; thread < layout.threads(); ++thread)
    for (int64_t slot = 0; slot < layout.slots() && !testing::Test::HasFailure(); ++slot)
      action(thread, slot, layout.coordinates(thread, slot));
}

TEST(Layout, TheAccumulatorOfMma) {
  EXPECT_EQ(kAccumulator.coordinates(6, 3), (Shape{9, 5}));
  EXPECT_EQ(kAccumulator.contiguous_run(1), 2);
  EXPECT_EQ(kAccumulator.contiguous_run(0), 1);
}

TEST(Layout, FirstReplicasHoldEachElementOnce) {
  const Var tx("tx", kInt32);
  for (const Layout& layout : examples()) {
    ASSERT_TRUE(layout.is_well_formed()) << to_string(layout);
    const Evaluator is_first = Evaluator::prepare(layout.is_first_replica(tx), {tx}).value();
    std::set<Shape> held;
    bool padded = false, replicated = false;
    for_each_position(layout, [&](int64_t thread, int64_t slot, const Shape& element) {
      EXPECT_EQ(layout.slot_of(element), slot);
      const bool first = is_first({&thread, 1});
      replicated |= !first;
      padded |= !holds_element(layout, element);
      EXPECT_TRUE(!first || !holds_element(layout, element) || held.insert(element).second);
    });
    EXPECT_EQ(held.size(), element_count(layout.shape));
    EXPECT_EQ(layout.is_padded(), padded);
    EXPECT_EQ(layout.is_replicated(), replicated);
  }
}

TEST(Layout, ExpressionsAgreeWithNumbers) {
  const Var tx("tx", kInt32), index("index", kInt32);
  for (const Layout& layout : examples()) {
    Analyzer analyzer;
    analyzer.bind_range(tx, int32(layout.threads()));
    analyzer.bind_range(index, int32(layout.slots()));
    Exprs exprs = layout.coordinates(tx, index);
    exprs.push_back(layout.slot_of(exprs));
    std::vector<Evaluator> plain, simplified;
    for (const Expr& expr : exprs) {
      plain.push_back(Evaluator::prepare(expr, {tx, index}).value());
      simplified.push_back(Evaluator::prepare(analyzer.simplify(expr), {tx, index}).value());
    }
    for_each_position(layout, [&](int64_t thread, int64_t slot, Shape expected) {
      expected.push_back(slot);
      const int64_t position[] = {thread, slot};
      for (size_t i = 0; i < exprs.size(); ++i) {
        EXPECT_EQ(plain[i](position), expected[i]);
        EXPECT_EQ(simplified[i](position), expected[i]);
      }
    });
    // Fragment indexing depends on the simplifier seeing that the two maps are inverses.
    EXPECT_EQ(to_string(analyzer.simplify(exprs.back())), to_string(analyzer.simplify(index)))
        << to_string(layout);
  }
}

TEST(Layout, CanonicalKeepsTheMapAndForgetsTheSpelling) {
  for (const Layout& layout : examples()) {
    const Layout merged = canonical(layout);
    for_each_position(layout, [&](int64_t thread, int64_t slot, const Shape& element) {
      EXPECT_EQ(merged.coordinates(thread, slot), element);
    });
    Layout split{layout.shape, {}, {}, layout.swizzle};
    for (const auto list : {&Layout::thread, &Layout::slot}) {
      for (const Digit& digit : layout.*list) {
        const int64_t low = digit.extent % 2 ? 1 : 2;
        (split.*list).push_back({low, digit.dim, digit.stride});
        (split.*list).push_back({digit.extent / low, digit.dim, digit.stride * low});
      }
    }
    EXPECT_EQ(canonical(split), merged) << to_string(layout);
  }
}

TEST(Layout, AThreadKeepsTheRowsThatItHadPartOf) {
  for (const Layout& layout : examples()) {
    for (int dim = 0; dim < layout.shape.size() && layout.swizzle.bits == 0; ++dim) {
      const Layout reduced = without_dim(layout, dim);
      ASSERT_TRUE(reduced.is_well_formed());
      std::map<int64_t, std::set<Shape>> before, after;
      for_each_position(layout, [&](int64_t thread, int64_t, Shape element) {
        element.erase(element.begin() + dim);
        before[thread].insert(element);
      });
      for_each_position(reduced, [&](int64_t thread, int64_t, const Shape& element) {
        EXPECT_TRUE(after[thread].insert(element).second);
      });
      EXPECT_EQ(before, after);
    }
  }
}

TEST(Layout, RunsAreContiguous) {
  for (const Layout& layout : examples()) {
    for (int dim = 0; dim < layout.shape.size(); ++dim) {
      const int64_t run = layout.contiguous_run(dim);
      for_each_position(layout, [&](int64_t thread, int64_t slot, Shape element) {
        const int64_t offset = element[dim] % run;
        element[dim] -= offset;
        EXPECT_EQ(layout.coordinates(thread, slot - offset), element);
      });
    }
  }
}

// TMA stores a box row by row, then XORs bits 4 and up of each byte address with bits 7 and up.
TEST(Layout, SwizzlesAsTmaDoes) {
  for (const Type type : {Type{Scalar::Int8}, kFloat16, kFloat32, kFloat64}) {
    for (const int row_bytes : {32, 64, 128}) {
      const int64_t width = row_bytes / type.bytes(), padded_rows = 16;
      const Layout layout = swizzled_layout({13, 3 * width}, type, row_bytes);
      for_each_position(layout, [&](int64_t, int64_t slot, const Shape& element) {
        const int64_t box = element[1] / width * padded_rows * row_bytes;
        const int64_t byte = box + element[0] * row_bytes + element[1] % width * type.bytes();
        EXPECT_EQ(slot * type.bytes(), byte ^ ((byte >> 3) & (row_bytes - 16)));
      });
    }
  }
}

TEST(Layout, WidestSwizzle) {
  EXPECT_EQ(widest_swizzle({8, 192}, kFloat16), 128);
  EXPECT_EQ(widest_swizzle({8, 96}, kFloat16), 64);
  EXPECT_EQ(widest_swizzle({8, 24}, kFloat32), 32);
  EXPECT_EQ(widest_swizzle({8, 77}, kFloat16), 0);
  EXPECT_EQ(widest_swizzle({64}, kFloat16), 0);
  EXPECT_THROW(swizzled_layout({8, 77}, kFloat16, 32), InternalError);
}

TEST(Layout, IllFormed) {
  const Layout layouts[] = {
      {{8}, {{2, 0, 1}}, {{2, 0, 2}}},      // Stops short.
      {{8}, {{2, 0, 1}}, {{4, 0, 4}}},      // Leaves gaps.
      {{4}, {{4, 0, 1}}, {{4, 0, 1}}},      // Overlaps.
      {{4}, {{4, 1, 1}}, {{4, 0, 1}}},      // Has no such dimension.
      {{4}, {{4, 0, 1}}, {{2}}},            // Replicates a slot.
      {{12}, {}, {{12, 0, 1}}, {1, 2, 1}},  // Swizzles out of its slots.
  };
  for (const Layout& layout : layouts) EXPECT_FALSE(layout.is_well_formed());
}

}  // namespace
}  // namespace tirc::ir
