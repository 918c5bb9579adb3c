// The builder, the traversals, targets and diagnostics.

#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/target.h"
#include "ir/visitor.h"

namespace tirc::ir {
namespace {

constexpr Type kInt8{Scalar::Int8};

template <class T>
Stmt make(T fields) {
  return {std::move(fields), {}};
}

class Trees : public testing::Test {
 public:
  Var x{"x", kInt32}, y{"y", kInt32};
  View table = whole(make_storage("table", Space::Global, kInt32, {x, int32(8)}));
  Expr element = load(table, {y, int32(0)});
  Expr ticket = call(Op::AtomicAdd, {address(table, {y, y}), int32(1), int32(0)});
};

TEST(Builder, Folds) {
  const struct {
    Op op;
    Type type;
    int64_t a, b;
    std::optional<int64_t> expected;
  } rows[] = {
      {Op::FloorDiv, kInt32, -7, 2, -4},
      {Op::FloorDiv, kInt32, 7, -2, -4},
      {Op::FloorMod, kInt32, -7, 2, 1},
      {Op::FloorMod, kInt32, 7, -2, -1},
      {Op::Div, kInt32, -7, 2, -3},
      {Op::Mod, kInt32, -7, 2, -1},
      {Op::Div, kInt64, INT64_MIN, -1, INT64_MIN},
      {Op::Div, kUInt64, -1, 2, INT64_MAX},
      {Op::Mod, kInt32, 1, 0, std::nullopt},
      {Op::Add, kInt8, 127, 1, -128},
      {Op::Sub, kUInt32, 0, 1, UINT32_MAX},
      {Op::Lt, kUInt64, -1, 1, 0},
      {Op::Max, kUInt64, -1, 1, -1},
      {Op::Shr, kInt32, -8, 1, -4},
      {Op::Shr, kUInt64, -1, 63, 1},
      {Op::Shl, kInt32, 1, 31, INT32_MIN},
      {Op::Shl, kInt32, 1, 32, std::nullopt},
  };
  for (const auto& row : rows)
    EXPECT_EQ(fold(row.op, row.type, row.a, row.b), row.expected) << info(row.op).name;
}

TEST_F(Trees, BuilderFoldsIdentitiesButNoFloatsOrEffects) {
  EXPECT_TRUE(((x + 0) * 1 / 1 - 0).same_as(x));
  EXPECT_TRUE(if_then_else(boolean(false), ticket, x).same_as(x));
  EXPECT_TRUE(is_int(logical_and(boolean(false), lt(ticket, 0)), 0));
  EXPECT_TRUE(is_int(cast(kInt8, int32(200)), -56));
  EXPECT_TRUE(has_effect(ticket * 0));
  EXPECT_TRUE(has_effect(logical_or(lt(ticket, 0), boolean(true))));
  EXPECT_TRUE(has_effect(select(boolean(true), x, ticket)));
  EXPECT_TRUE(has_effect(select(boolean(true), x, load(table, {ticket, y}))));
  EXPECT_TRUE(as_call(Var("f", kFloat32) + float_constant(kFloat32, 0), Op::Add));
}

TEST_F(Trees, OperandsMeetInATypeThatHoldsBoth) {
  const Var u("u", kUInt32), small("small", kInt8);
  EXPECT_EQ((u + 1).type(), kUInt32);
  EXPECT_EQ((u + -1).type(), kInt64);
  EXPECT_EQ((u + x).type(), kInt64);
  EXPECT_EQ((small + 1).type(), kInt32);
  EXPECT_EQ((x + (int64_t{1} << 31)).type(), kInt64);
  EXPECT_THROW(x + Var("f", kFloat32), InternalError);
}

TEST_F(Trees, ViewsResolveToOffsets) {
  EXPECT_EQ(to_string(logical_offset(table, {y, int32(3)}, kInt32)), "y * 8 + 3");
  const View strided{table.storage, kInt32, {int32(4), int32(2)}, {x, int32(2)}, int32(5)};
  EXPECT_EQ(to_string(logical_offset(strided, {y, int32(1)}, kInt32)), "5 + y * x + 2");
  EXPECT_EQ(logical_offset(strided, {y, y}, kInt64).type(), kInt64);
  EXPECT_TRUE(is_whole(table));
  EXPECT_FALSE(is_whole(strided));
}

TEST_F(Trees, PurityAndUses) {
  EXPECT_TRUE(is_pure(x + y));
  EXPECT_FALSE(is_pure(element) || has_effect(element));
  EXPECT_TRUE(has_effect(x + ticket));
  EXPECT_TRUE(uses(element, x));
  EXPECT_FALSE(uses(y + 1, x));
}

TEST_F(Trees, SubstitutionIsSimultaneousAndFolds) {
  EXPECT_TRUE(equal(substitute(x - y, {{x.id(), y}, {y.id(), x}}), y - x));
  EXPECT_TRUE(is_int(substitute(x * 4 + 1, {{x.id(), constant(kInt64, 2)}}), 9));
}

TEST_F(Trees, EveryExpressionOfEveryStatementIsReached) {
  const Region region{table, {y, y}, {y, y}};
  const Stmt body = make(Evaluate{y});
  const std::pair<Stmt, int> rows[] = {
      {make(Let{x, y}), 1},
      {make(Allocate{.storage = table.storage, .byte_offset = y}), 1},
      {make(Store{table, {y, y}, element}), 3},
      {make(Assert{lt(y, 1), ""}), 1},
      {make(If{lt(y, 1), body, body}), 3},
      {make(For{x, y, body}), 2},
      {make(While{lt(y, 1), body}), 2},
      {make(Parallel{{x}, {y}, body}), 2},
      {make(Copy{region, region, Op::TileCopy, y}), 9},
      {make(Gemm{region, region, region, false, false, lt(y, 1)}), 13},
      {make(Reduce{region, region}), 8},
      {make(Scan{region, region}), 8},
      {make(ThreadSet{0, 32, body}), 1},
      {make(Kernel{{x}, {y}, {}, {}, body}), 2},
      {make(MakeTensorMap{x, {table.storage, kInt32, {y}, {y}, y, y}}), 4},
      {make(Launch{"k", {y}, y, {y}}), 3},
  };
  const auto count = [](const Stmt& stmt, const Var& var) {
    int found = 0;
    visit_exprs(stmt, [&](const Expr& expr) { found += expr.same_as(var); });
    return found;
  };
  const Var z("z", kInt32);
  for (const auto& [stmt, expected] : rows) {
    SCOPED_TRACE(static_cast<int>(stmt.kind()));
    EXPECT_EQ(count(stmt, y), expected);
    EXPECT_EQ(count(substitute(stmt, {{y.id(), z}}), z), expected);
    EXPECT_TRUE(Mutator().mutate_stmt(stmt).same_as(stmt));
  }
}

TEST_F(Trees, RewritingSplicesSequencesAndShowsEachStatementOnce) {
  const Stmt first = make(Evaluate{x}), second = make(Evaluate{y});
  const Stmt loop = make(For{x, y, seq({first, second})});
  int shown = 0;
  const Stmt shrunk = rewrite(loop, [&](const Stmt& stmt) {
    shown += stmt.same_as(second);
    return stmt.same_as(first) ? seq({}) : stmt;
  });
  EXPECT_EQ(shown, 1);
  EXPECT_TRUE(shrunk.as<For>()->body.same_as(second));
  const Stmt grown = rewrite(
      loop, [&](const Stmt& stmt) { return stmt.as<Evaluate>() ? seq({stmt, stmt}) : stmt; });
  EXPECT_EQ(statements(grown.as<For>()->body).size(), 4);
}

TEST_F(Trees, RefreshedDefinitionsAreNewAndUsed) {
  const Storage storage = make_storage("t", Space::Local, kInt32, {x});
  const Stmts copy = statements(refresh_definitions(
      seq({make(Let{x, y}), make(Allocate{storage}), make(Store{whole(storage), {y}, x})})));
  const Var& var = copy[0].as<Let>()->var;
  const Store& store = *copy[2].as<Store>();
  EXPECT_NE(var.id(), x.id());
  EXPECT_TRUE(store.value.same_as(var));
  EXPECT_NE(store.view.storage, storage);
  EXPECT_EQ(store.view.storage, copy[1].as<Allocate>()->storage);
  EXPECT_TRUE(is_whole(store.view));
}

TEST(Target, NamesAndFeatures) {
  for (const std::string& name : target_names()) EXPECT_EQ(find_target(name).value().name, name);
  EXPECT_EQ(find_target("sm_90").value().name, "sm_90a");
  EXPECT_FALSE(find_target("sm_70"));
  const std::pair<Feature, std::string> rows[] = {
      {Feature::Wgmma, "sm_90a "},
      {Feature::TensorMemory, "sm_100a sm_103a "},
      {Feature::RegisterResizing, "sm_90a sm_100a sm_103a sm_120a "},
  };
  for (const auto& [feature, expected] : rows) {
    std::string names;
    for (const std::string& name : target_names())
      if (find_target(name).value().has(feature)) names += name + " ";
    EXPECT_EQ(names, expected);
  }
  EXPECT_FALSE(find_target("sm_75").value().has(Feature::AsyncCopy));
  EXPECT_FALSE(find_target("sm_87").value().has(Feature::Float8Mma));
  EXPECT_FALSE(find_target("sm_89").value().has(Feature::Hopper));
}

TEST(Target, Limits) {
  Target target = find_target("sm_90a").value();
  EXPECT_EQ(target.limits.max_shared_memory_per_block, 232448);
  for (const std::string& name : limit_names()) EXPECT_TRUE(target.set_limit(name, 7));
  EXPECT_EQ(target.limits.num_sms, 7);
  EXPECT_FALSE(target.set_limit("warps", 7));
}

Location at(int line, int column, int length) {
  static const auto file = std::make_shared<const SourceFile>(SourceFile{"k.py", "f()\n\té = bad"});
  return {file, line, column, length};
}

TEST(Diagnostic, CaretLinesUpAndCallersPrecedeNotes) {
  Location location = at(2, 7, 3);
  location.caller = std::make_shared<const CallSite>(CallSite{at(1, 1, 99), "f"});
  EXPECT_EQ(render({Severity::Error, location, "wrong", {{{}, "try again"}}}),
            "k.py:2:7: error: wrong\n\té = bad\n\t    ^~~\n"
            "k.py:1:1: note: in this call of 'f'\nf()\n^~~\n"
            "tirc: note: try again\n");
}

TEST(Diagnostic, PlacesOutsideTheText) {
  EXPECT_EQ(render({Severity::Warning, at(0, 0, 1), "odd"}), "k.py: warning: odd\n");
  EXPECT_EQ(render({Severity::Remark, at(9, 9, 1), "odd"}), "k.py:9:9: remark: odd\n\n^\n");
}

TEST(Diagnostic, RepeatsAreKeptOnceButNeverHideAnError) {
  Diagnostics diagnostics;
  diagnostics.warning(at(1, 1, 1), "odd");
  diagnostics.warning(at(1, 1, 1), "odd");
  diagnostics.warning(at(1, 2, 1), "odd");
  EXPECT_EQ(diagnostics.all().size(), 2);
  EXPECT_FALSE(diagnostics.has_errors());
  diagnostics.error(at(1, 1, 1), "odd");
  EXPECT_TRUE(diagnostics.has_errors());
}

}  // namespace
}  // namespace tirc::ir
