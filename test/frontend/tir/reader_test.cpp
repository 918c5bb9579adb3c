#include "frontend/tir/reader.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "frontend/syntax/parser.h"
#include "ir/printer.h"
#include "ir/signature.h"
#include "ir/text/operators.h"
#include "ir/visitor.h"

namespace tirc::ir {
namespace {

// Trees over the whole operation table, valid or not, with names that need care.
class RandomExprs {
 public:
  explicit RandomExprs(uint64_t seed) : engine_(seed) {}

  const std::vector<Var> vars = {{"i", kInt32},     {"i", kInt32},      {"i_1", kInt64},
                                 {"for", kFloat32}, {"int32", kBool},   {"a.b", kFloat16},
                                 {"", kUInt64},     {"größe", kUInt32}, {"min", kInt32}};

  Expr make(int depth) {
    if (depth == 0 || below(5) == 0) return leaf();
    const text::Operator& infix = text::kOperators[below(std::size(text::kOperators))];
    const bool is_infix = below(4) != 0;
    Call call{is_infix ? infix.op : all_ops()[below(static_cast<int>(Op::TileCopy))].op};
    call.args.resize(is_infix ? infix.operands() : below(4));
    for (Expr& arg : call.args) arg = make(depth - 1);
    const Type type =
        below(10) == 0 ? kInt64.with_lanes(2) : implied_type(call.op, call.args).value_or(kFloat16);
    return {type, std::move(call)};
  }

 private:
  size_t below(size_t count) { return engine_() % count; }

  Expr leaf() {
    const auto bits = static_cast<int64_t>(engine_());
    const Var& var = vars[below(vars.size())];
    const Type type = var.type();
    const double reals[] = {0.0, -0.0, 3.0, 1e21, INFINITY, -INFINITY, NAN, std::ldexp(bits, -70)};
    if (below(2) == 0) return var;
    if (below(10) == 0) return {type, TypeLiteral{}};
    if (below(10) == 0) return {kVoid, StringImm{std::string(2, static_cast<char>(below(128)))}};
    if (type.is_float()) return {type, FloatImm{reals[below(std::size(reals))]}};
    return {type, IntImm{wrap_to(type, bits >> below(64))}};
  }

  std::mt19937_64 engine_;
};

// Not `substitute` and `equal`: rewriting may fold.
bool same_tree(const Expr& printed, const Expr& read, const Substitution& renamed) {
  if (printed.as<Variable>()) return renamed.at(Var(printed).id()).same_as(read);
  const Call *a = printed.as<Call>(), *b = read.as<Call>();
  if (!a || !b) return equal(printed, read);
  return a->op == b->op && printed.type() == read.type() &&
         std::equal(a->args.begin(), a->args.end(), b->args.begin(), b->args.end(),
                    [&](const Expr& x, const Expr& y) { return same_tree(x, y, renamed); });
}

TEST(Reader, GivesBackExactlyWhatWasPrinted) {
  RandomExprs random(1);
  Stmts stmts(1000);
  for (Stmt& stmt : stmts) stmt = {Evaluate{random.make(4)}, {}};
  Module module{{.name = "f", .body = seq(stmts)}};
  for (const Var& var : random.vars)
    module.host.parameters.push_back({.name = var.name(), .scalar = var});

  const Function read = tir::read_module(syntax::make_source("f.tir", to_string(module))).host;
  Substitution renamed;
  for (size_t index = 0; index < random.vars.size(); ++index) {
    EXPECT_EQ(read.parameters.at(index).name, random.vars[index].name());
    renamed[random.vars[index].id()] = read.parameters[index].scalar;
  }
  const Stmts read_stmts = statements(read.body);
  ASSERT_EQ(read_stmts.size(), stmts.size());
  for (size_t index = 0; index < stmts.size(); ++index)
    EXPECT_TRUE(same_tree(stmts[index].as<Evaluate>()->value,
                          read_stmts[index].as<Evaluate>()->value, renamed))
        << to_string(stmts[index]);
}

}  // namespace
}  // namespace tirc::ir
