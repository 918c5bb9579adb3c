// The simplifications and proofs that passes rely on.

#include <gtest/gtest.h>

#include "ir/arith/evaluator.h"
#include "ir/arith/scoped_mutator.h"
#include "ir/builder.h"
#include "ir/printer.h"

namespace tirc::ir {
namespace {

Expr wide(const Expr& value) { return cast(kInt64, value); }

class Arithmetic : public testing::Test {
 public:
  struct Row {
    Expr input;
    Operand expected;
  };

  Arithmetic() {
    analyzer.assume(le(0, n));
    for (const auto& [var, extent] : {Row{tx, 256}, {g, 1000}, {j, 64}, {v, 8}})
      analyzer.bind_range(Var(var), extent.expr);
  }

  void expect(std::initializer_list<Row> rows) {
    for (const auto& [input, expected] : rows) {
      const Expr result = analyzer.simplify(input);
      EXPECT_EQ(to_string(result), to_string(cast(input.type(), expected.expr)))
          << "from " << to_string(input);
      EXPECT_TRUE(analyzer.simplify(result).same_as(result)) << to_string(result);
    }
  }

  void expect_unchanged(const Exprs& exprs) {
    for (const Expr& expr : exprs) expect({{expr, expr}});
  }

  std::pair<int64_t, int64_t> bounds(const Expr& expr) {
    const Interval interval = analyzer.bounds(expr);
    return {interval.min, interval.max};
  }

  Var n{"n", kInt32}, x{"x", kInt32}, bx{"bx", kInt32}, tx{"tx", kInt32}, i{"i", kInt32},
      g{"g", kInt32}, j{"j", kInt32}, v{"v", kInt32};
  View table = whole(make_storage("table", Space::Global, kInt32, {int32(1024)}));
  Expr data = load(table, {tx});
  Analyzer analyzer;
};

using Ends = std::pair<int64_t, int64_t>;

TEST_F(Arithmetic, Sums) {
  expect({{3 + v + tx * 2 - 1, tx * 2 + v + 2},
          {(tx + v) * 4 - v * 4, tx * 4},
          {v - tx, v - tx},
          {(x + n) * 0, 0},
          {data - data, 0},
          {load(table, {v + tx}) - load(table, {tx + v}), 0},
          {(x + 2) * n, n * 2 + n * x},
          {wide(tx * 8 + v + 64), wide(tx * 8 + v) + 64},
          {cast(kInt32, wide(tx * 8 + v) + 1), tx * 8 + v + 1}});
  expect_unchanged({wide(x * 128 + tx), n * (x * 128 + tx)});
}

TEST_F(Arithmetic, Digits) {
  expect({{(tx / 32 * 16 + tx % 16 + 64) / 8 % 8, tx / 32 % 4 * 2 + tx / 8 % 2},
          {(tx % 32 / 16 * 8 + 48) / 8 % 8, tx / 16 % 2 + 6},
          {x / 4 / 8, x / 32},
          {x % 32 / 4, x / 4 % 8},
          {x % 32 % 4, x % 4},
          {tx % 256, tx},
          {tx / 256, 0},
          {(i * 64 + j) / 64, i},
          {(g * 8 + v) / 8, g},
          {(g * 8 + v) % 8, v},
          {(g * 8 + v) % 64, g % 8 * 8 + v},
          {(g * 8 + v) / 64, g / 8},
          {wide(g * 8 + v) / 64, wide(g / 8)},
          {((n + 63) / 64 * 4 + 7) / 8, (n + 127) / 128},
          {(tx - 77) / 8, (tx + 3) / 8 - 10}});
  expect_unchanged({tx % 10 % 4, x / -4, (tx / 3 + v) / 5});
}

TEST_F(Arithmetic, DigitsJoin) {
  expect({{x / 12 * 12 + x % 12, x},
          {x / 64 * 64 + x / 8 % 8 * 8 + x % 8, x},
          {x / 8 % 8 * 16 + x % 8 * 2, x % 64 * 2},
          {(x + 70) / 64 * 64 + (x + 70) / 8 % 8 * 8 + (x + 70) % 8, x + 70},
          {(tx * 4 + 1026) / 64 * 64 + (tx * 4 + 1026) % 64, tx * 4 + 1026},
          {x - x / 8 * 8, x % 8},
          {x - x % 8, x / 8 * 8},
          {x / n * n + x % n, x}});
}

TEST_F(Arithmetic, BitsAndTruncation) {
  expect({{binary(Op::Shr, tx, 5), tx / 32},
          {binary(Op::BitAnd, tx, 31), tx % 32},
          {binary(Op::BitOr, binary(Op::Shl, tx, 3), v), tx * 8 + v},
          {x ^ (v - v), x},
          {(tx ^ v) ^ v, tx},
          {(j ^ v) / 64, 0},
          {binary(Op::Div, tx, 8), tx / 8},
          {binary(Op::Mod, tx, n), tx % n}});
  expect_unchanged({binary(Op::Div, x, 8), binary(Op::Mod, tx - 5, 8)});
  EXPECT_EQ(bounds(tx % 8 ^ v), Ends(0, 7));
  EXPECT_EQ(bounds(binary(Op::BitAnd, data, 0x70)), Ends(0, 0x70));
  EXPECT_EQ(bounds(binary(Op::BitOr, j, v)), Ends(0, 63));
  EXPECT_EQ(bounds(binary(Op::Shl, 1, v)), Ends(1, 128));
  EXPECT_EQ(bounds(binary(Op::Shr, data, 28)), Ends(-8, 7));
}

TEST_F(Arithmetic, ChoicesAndLogic) {
  expect({{minimum(tx, 256), tx},
          {maximum(n, 0), n},
          {minimum(x + 1, x + v + 1), x + 1},
          {select(lt(v, 8), x, n), x},
          {if_then_else(lt(tx, 32), tx % 32, tx / 256), if_then_else(lt(tx, 32), tx, int32(0))},
          {logical_and(lt(x, 5), lt(x, 9)), lt(x, 5)},
          {logical_or(lt(x, n), le(n, x)), boolean(true)},
          {logical_not(lt(x, n)), le(n, x)},
          {eq(tx * 2, 7), boolean(false)}});
  // Both arms of a Select may run, so its condition does not keep this load in range.
  expect_unchanged({select(lt(x, 0), int32(0), load(table, {maximum(x, 0)}))});
}

TEST_F(Arithmetic, FloatsKeepTheirAlgebra) {
  const Var f("f", kFloat32);
  expect_unchanged({f - f, f * float_constant(kFloat32, 0), logical_not(lt(f, f))});
  expect({{cast(kFloat32, tx + v - v) * f, cast(kFloat32, tx) * f}});
}

TEST_F(Arithmetic, EffectsStay) {
  const Expr ticket = call(Op::AtomicAdd, {address(table, {int32(0)}), int32(1), int32(0)});
  expect_unchanged({ticket * 0, ticket - ticket, logical_and(lt(ticket, 0), boolean(false))});
  expect({{ticket + tx / 256, ticket}});
  EXPECT_FALSE(analyzer.can_prove(eq(ticket, ticket)));
}

TEST_F(Arithmetic, DataWraps) {
  const Var held("held", kInt32);
  analyzer.bind_value(held, data);
  expect_unchanged({data * 65536 / 65536, held * 31 % 31, lt(data + 1, data), wide(data * 3),
                    binary(Op::Shr, binary(Op::Shl, data, 28), 28), le(0, tx * 1103515245),
                    le(0, n * 1103515245), (data + 1000000) / 16});
  expect({{(data * 64 + j) % 8, j % 8},
          {(g - g / 8 * 8) * 300000007 / 70000001, g % 8 * 300000007 / 70000001}});
}

TEST_F(Arithmetic, Differences) {
  const auto step = [&](const Expr& f) { return substitute(f, {{v.id(), v + 1}}) - f; };
  const auto drift = [&](const Expr& f) { return f - substitute(f, {{v.id(), int32(0)}}) - v; };
  for (const Expr& f : {i * n + v, (bx * 128 + i) * n + j * 8 + v, data * n + v,
                        wide(bx * 128 + i) * wide(n) + wide(j * 8 + v), wide(i * n + v + 3),
                        wide(data * 64 + v), wide(data + v), wide(data + i) * 64 + v})
    expect({{step(f), 1}, {drift(f), 0}});
  expect({{step((bx * 128 + v) * n), n}, {(bx * 128 + i) * n - bx * 128 * n, n * i}});
}

TEST_F(Arithmetic, Alignment) {
  EXPECT_FALSE(analyzer.is_multiple(i * n + j * 8, 8));
  analyzer.assume(logical_and(eq(n % 8, 0), eq((x + bx) % 4, 0)));
  EXPECT_TRUE(analyzer.is_multiple(i * n + j * 8, 8));
  EXPECT_TRUE(analyzer.is_multiple(wide(i) * wide(n) + wide(data * 8), 8));
  EXPECT_TRUE(analyzer.is_multiple(x + bx + n, 4));
  EXPECT_FALSE(analyzer.is_multiple(data * 3, 3));
  EXPECT_EQ(analyzer.congruence(n * 2 + 19).modulus, 16);
  EXPECT_EQ(analyzer.congruence(n * 2 + 19).remainder, 3);
  expect({{(n + 7) / 8, n / 8}, {n / 8 * 8, n}, {(n + v) % 8, v}});
}

TEST_F(Arithmetic, AlignedGuardsLoseTheLane) {
  const Expr start = bx * 2048 + tx * 8;
  expect_unchanged({lt(start + v, n), lt(start + v, 4041), lt(x + 2, n), lt(x, n - 1)});
  analyzer.assume(eq(n % 8, 0));
  expect({{lt(start + v, 4040), lt(start, 4040)},
          {lt(start + v, n), lt(start, n)},
          {le(0, 8 * x + v), le(0, x)},
          {lt(data * 8 + v, n), lt(data * 8, n)},
          {lt(tx + 64, 100), lt(tx, 36)}});
  EXPECT_FALSE(uses(analyzer.simplify(lt(wide(start + v), wide(n))), v));
}

TEST_F(Arithmetic, GuardsFromLoopBounds) {
  analyzer.bind_range(i, int32(128));
  {
    const Analyzer::Scope scope(analyzer);
    analyzer.bind_range(bx, int32(32));
    EXPECT_TRUE(analyzer.can_prove(lt(bx * 128 + i, 4096)));
    EXPECT_FALSE(analyzer.can_prove(lt(bx * 128 + i, 4095)));
  }
  EXPECT_FALSE(analyzer.can_prove(le(0, bx)));
  const Var blocks("blocks", kInt32), row("row", kInt32);
  analyzer.bind_value(blocks, (n + 127) / 128);
  analyzer.bind_range(bx, blocks);
  analyzer.bind_value(row, bx * 128 + i);
  EXPECT_TRUE(analyzer.can_prove(lt(bx * 128, n)));
  EXPECT_FALSE(analyzer.can_prove(lt(row, n)));
  analyzer.assume(eq(n % 128, 0));
  EXPECT_TRUE(analyzer.can_prove(lt(row, n)));
}

TEST_F(Arithmetic, FactsAboutSeveralVariables) {
  analyzer.bind_range(i, minimum(n, x));
  EXPECT_TRUE(analyzer.can_prove(logical_and(lt(i, n), lt(i, x))));
  EXPECT_TRUE(analyzer.can_prove(lt(bx % n, n)));
  expect({{(bx * n + i) / n, bx}, {(bx * n + i) % n, i}});
  analyzer.assume(lt(g + 2, n));
  EXPECT_TRUE(analyzer.can_prove(lt(g + 1, n)));
  EXPECT_FALSE(analyzer.can_prove(lt(g + 3, n)));
  analyzer.assume(lt(j + v, 10));
  EXPECT_EQ(bounds(j + v), Ends(0, 9));
  analyzer.assume(eq(tx / 128, 1));
  EXPECT_EQ(bounds(tx), Ends(128, 255));
  analyzer.assume(lt(data, 5));
  EXPECT_FALSE(analyzer.can_prove(lt(data, 5)));
}

TEST_F(Arithmetic, EvaluatorRefusesWhatItCannotCompute) {
  EXPECT_FALSE(Evaluator::prepare(tx + v, {tx}));
  EXPECT_FALSE(Evaluator::prepare(data, {tx}));
  EXPECT_FALSE(Evaluator::prepare(cast(kInt32, cast(kFloat32, tx)), {tx}));
  EXPECT_EQ(Evaluator::prepare(7 / tx + 1, {tx}).value()(std::vector<int64_t>{0}), 1);
}

class Statements : public Arithmetic {
 public:
  template <class T>
  static Stmt make(T fields) {
    return {std::move(fields), {}};
  }
  Stmt store(const Expr& value) const { return make(Store{table, {int32(0)}, value}); }

  void expect_body(const Stmts& body, const Stmts& expected) {
    Function function{"f", {{.role = ParameterRole::Size, .scalar = n}, {.scalar = x}}, seq(body)};
    simplify(function);
    EXPECT_EQ(to_string(function.body), to_string(seq(expected)));
  }
};

TEST_F(Statements, BranchesAndLoopsAreDecided) {
  expect_body({make(For{i, n, make(If{lt(i, n), store(i), store(x)})})},
              {make(For{i, n, store(i)})});
  expect_body({make(For{i, 0 - n, store(i)}), make(For{i, int32(1), store(i + x)})}, {store(x)});
  const Stmt jumps = make(For{i, int32(1), seq({store(x), perform({}, Op::Break)})});
  expect_body({jumps}, {jumps});
  const Stmt shared = store(minimum(x, 4));
  expect_body({make(If{lt(x, 4), shared, shared})}, {make(If{lt(x, 4), shared, shared})});
}

TEST_F(Statements, FactsEndWithTheirBody) {
  const Stmt check = make(Assert{lt(x, 4), "small"});
  expect_body({make(If{lt(n, 9), seq({check, store(minimum(x, 4))})}), store(minimum(x, 4))},
              {make(If{lt(n, 9), seq({check, store(x)})}), store(minimum(x, 4))});
  const Stmt exit = make(If{le(n, x), perform({}, Op::ThreadReturn)});
  expect_body({exit, store(minimum(x, n))}, {exit, store(x)});
}

TEST_F(Statements, ThreadSetsNarrowTheThread) {
  const auto kernel = [&](const Expr& value) {
    return make(Kernel{{bx}, {int32(1)}, {tx}, {256}, make(ThreadSet{128, 128, store(value)})});
  };
  expect_body({kernel(tx / 128 + bx)}, {kernel(int32(1))});
}

TEST_F(Statements, OnlyDeadLetsGo) {
  const Expr ticket = call(Op::AtomicAdd, {address(table, {int32(0)}), int32(1), int32(0)});
  const Stmt effect = make(Let{v, ticket}), size = make(Let{g, n * 2});
  const Stmt allocate = make(Allocate{make_storage("t", Space::Global, kInt32, {g})});
  expect_body({make(Let{i, n + 1}), make(Let{j, i * 2}), effect, size, allocate},
              {effect, size, allocate});
  expect_body({make(Let{i, n}), make(Let{j, int32(3)}), store(i + j)}, {store(n + 3)});
}

}  // namespace
}  // namespace tirc::ir
