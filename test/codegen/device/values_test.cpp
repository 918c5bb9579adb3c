// Runs generated code in the simulator and checks what it computes. ptxas must accept it too.
#include <gtest/gtest.h>
#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APSInt.h>

#include <cmath>
#include <cstring>
#include <functional>

#include "codegen/device/device.h"
#include "codegen/toolkit/binaries.h"
#include "frontend/tir/reader.h"
#include "simulator/simulator.h"

namespace tirc {
namespace {

using ir::Type;
using llvm::APFloat;
using Bits = std::vector<uint64_t>;

constexpr int kThreads = 32;
constexpr auto kNearest = APFloat::rmNearestTiesToEven;

Type type_named(std::string_view name) { return ir::parse_type(name).value(); }

std::vector<Type> numeric_types() {
  std::vector<Type> types;
  for (auto i = int(ir::Scalar::Bool); i <= int(ir::Scalar::Float64); ++i) {
    types.push_back({static_cast<ir::Scalar>(i)});
  }
  return types;
}

const llvm::fltSemantics& semantics(Type type) {
  if (type.scalar == ir::Scalar::Float8E4M3) return APFloat::Float8E4M3FN();
  if (type.scalar == ir::Scalar::Float8E5M2) return APFloat::Float8E5M2();
  if (type == ir::kFloat16) return APFloat::IEEEhalf();
  if (type == ir::kBFloat16) return APFloat::BFloat();
  return type == ir::kFloat32 ? APFloat::IEEEsingle() : APFloat::IEEEdouble();
}

uint64_t low_bits(Type type, uint64_t bits) { return bits & ~uint64_t{0} >> (64 - type.bits()); }

// Holds a value of any type exactly.
APFloat exact(Type type, uint64_t bits) {
  APFloat value(APFloat::IEEEquad());
  const llvm::APInt integer(type.bits(), bits);
  if (type.is_float()) {
    bool lost = false;
    value = APFloat(semantics(type), integer);
    value.convert(APFloat::IEEEquad(), kNearest, &lost);
  } else {
    value.convertFromAPInt(integer, type.is_signed(), kNearest);
  }
  return value;
}

uint64_t round_to(Type type, APFloat value) {
  const bool was_nan = value.isNaN();
  const bool was_negative = value.isNegative();
  bool lost = false;
  value.convert(semantics(type), kNearest, &lost);
  if (type.bits() == 8 && !was_nan && !value.isFinite()) {
    value = APFloat::getLargest(semantics(type), was_negative);
  }
  return value.bitcastToAPInt().getZExtValue();
}

double to_double(Type type, uint64_t bits) {
  return std::bit_cast<double>(round_to(ir::kFloat64, exact(type, bits)));
}

uint64_t from_double(Type type, double value) {
  return type.is_float() ? round_to(type, APFloat(value)) : low_bits(type, int64_t(value));
}

Bits from_doubles(Type type, const std::vector<double>& values) {
  Bits bits;
  for (double value : values) bits.push_back(from_double(type, value));
  return bits;
}

bool same(Type type, uint64_t a, uint64_t b) {
  return a == b || (type.is_float() && exact(type, a).isNaN() && exact(type, b).isNaN());
}

struct Tensor {
  std::string name;
  Type type;
  Bits bits;
};

struct Machine {
  const char* arch = "sm_90a";
  bool fast_math = false;
  bool optimize = true;
};

std::string compile(const Machine& machine, const std::vector<Tensor>& tensors,
                    const std::string& body) {
  std::string text = fmt::format(
      "@host(fast_math={})\ndef f():\n    pass\n"
      "@device(threads={}, block_vars=[bx], thread_var=tx)\ndef k(",
      machine.fast_math ? "True" : "False", kThreads);
  for (const auto& [name, type, bits] : tensors) {
    text += fmt::format("{}: tensor({}, [{}]), ", name, type.name(), bits.size());
  }
  text += fmt::format("):\n    i: int32 = bx * {} + tx\n{}", kThreads, body);
  const auto toolkit = toolkit::Toolkit::find("");
  const Target target = find_target(machine.arch).value();
  std::string ptx = codegen::emit_ptx(tir::read_module(std::make_shared<SourceFile>("k.tir", text)),
                                      target, {machine.optimize, toolkit.libdevice()});
  EXPECT_TRUE(toolkit::assemble(toolkit, ptx, target, false).log.findings.empty());
  return ptx;
}

// Runs `body`, in which `i` numbers the threads, and leaves the results in `tensors`.
void run(const Machine& machine, std::vector<Tensor>& tensors, size_t threads,
         const std::string& body) {
  const auto device = simulator::Simulator::create({.architecture = machine.arch});
  runtime::ModuleHandle module = nullptr;
  runtime::Launch launch{.grid = {uint32_t((threads + kThreads - 1) / kThreads)},
                         .block = {kThreads},
                         .shared_bytes = 4096};
  const auto check = [](runtime::Result result) {
    if (result.status != TIRC_OK) throw std::runtime_error(result.message);
  };
  check(device->load_ptx(compile(machine, tensors, body), &module));
  check(device->find_kernel(module, fmt::format("k_{}", machine.arch).c_str(), &launch.kernel));

  std::vector<std::vector<char>> memory;
  std::vector<void*> pointers;
  std::vector<void*> arguments;
  for (const auto& [name, type, bits] : tensors) {
    std::vector<char>& bytes = memory.emplace_back(bits.size() * type.bytes());
    for (size_t i = 0; i < bits.size(); ++i)
      std::memcpy(&bytes[i * type.bytes()], &bits[i], type.bytes());
    pointers.push_back(bytes.data());
    device->add_allocation(name, bytes.data(), bytes.size(), true);
  }
  for (void*& pointer : pointers) arguments.push_back(static_cast<void*>(&pointer));
  launch.arguments = arguments.data();
  launch.argument_count = arguments.size();
  check(device->launch(launch));
  for (size_t t = 0; t < tensors.size(); ++t) {
    auto& [name, type, bits] = tensors[t];
    for (size_t i = 0; i < bits.size(); ++i)
      std::memcpy(&bits[i], &memory[t][i * type.bytes()], type.bytes());
  }
}

struct Formula {
  Type type;  // Of one lane.
  std::string text;
};

// Each formula of `x` and `y`, for every pair of `xs` and `ys` in step, `lanes` pairs at a time.
std::vector<Bits> evaluate(const Machine& machine, Type type, const Bits& xs, const Bits& ys,
                           const std::vector<Formula>& formulas, int lanes = 1) {
  std::vector<Tensor> tensors = {{"X", type, xs}, {"Y", type, ys}};
  std::string body = fmt::format(
      "    if i < {0}:\n        x: {1} = load({1}, X[i * {2}])\n        y: {1} = load({1}, Y[i * "
      "{2}])\n",
      xs.size() / lanes, type.with_lanes(lanes).name(), lanes);
  for (const Formula& formula : formulas) {
    tensors.push_back({fmt::format("R{}", tensors.size()), formula.type, Bits(xs.size())});
    body += fmt::format("        {}[i * {}] = {}\n", tensors.back().name, lanes, formula.text);
  }
  run(machine, tensors, xs.size() / lanes, body);
  std::vector<Bits> results;
  for (size_t i = 2; i < tensors.size(); ++i) results.push_back(tensors[i].bits);
  return results;
}

std::pair<Bits, Bits> all_pairs(const Bits& values) {
  std::pair<Bits, Bits> pairs;
  for (uint64_t x : values) {
    pairs.first.insert(pairs.first.end(), values.size(), x);
    pairs.second.insert(pairs.second.end(), values.begin(), values.end());
  }
  return pairs;
}

// The ties of every narrower float and their neighbours, which rounding twice gets wrong.
Bits conversion_inputs(Type type) {
  if (type.is_bool()) return {0, 1, 1, 0};
  Bits values;
  for (int i = 0; type.bits() == 8 && i < 256; ++i) values.push_back(i);
  const auto add_around = [&](uint64_t middle) {
    for (uint64_t bits : {middle - 1, middle, middle + 1}) {
      const uint64_t negated = type.is_float() ? bits ^ uint64_t{1} << (type.bits() - 1) : -bits;
      values.insert(values.end(), {low_bits(type, bits), low_bits(type, negated)});
    }
  };
  for (int exponent : {-134, -25, -17, -14, -10, -7, -6, 0, 8, 15, 25, 30, 31, 40, 62, 127}) {
    if (!type.is_float() && (exponent < 0 || exponent >= type.bits())) continue;
    for (int place : {3, 4, 8, 11, 24}) {
      for (int odd : {0, 1, 3})
        add_around(from_double(type, std::ldexp(1 + std::ldexp(odd, -place), exponent)));
    }
  }
  for (double value : {0.0, 448.0, 464.0, 57344.0, 61440.0, 65520.0})
    add_around(from_double(type, value));
  if (type.is_float()) add_around(from_double(type, INFINITY));
  values.resize(values.size() / 4 * 4 + 4);
  return values;
}

// Null where the result is unspecified.
std::optional<uint64_t> converted(Type from, Type to, uint64_t bits) {
  if (from == to) return bits;
  const APFloat value = exact(from, bits);
  if (to.is_bool()) return !value.isZero();
  if (to.is_float()) return round_to(to, value);
  if (!from.is_float()) return low_bits(to, ir::wrap_to(from, bits));
  llvm::APSInt integer(to.bits(), to.is_unsigned());
  bool is_exact = false;
  if (value.convertToInteger(integer, APFloat::rmTowardZero, &is_exact) == APFloat::opInvalidOp)
    return {};
  return integer.getZExtValue();
}

void check_casts(const Machine& machine, int lanes) {
  const std::vector<Type> types = numeric_types();
  std::vector<Formula> casts;
  for (Type to : types)
    casts.push_back({to, fmt::format("cast({}, x)", to.with_lanes(lanes).name())});
  for (Type from : types) {
    const Bits xs = conversion_inputs(from);
    const std::vector<Bits> results = evaluate(machine, from, xs, xs, casts, lanes);
    for (size_t t = 0; t < types.size(); ++t) {
      for (size_t i = 0; i < xs.size(); ++i) {
        const uint64_t wanted = converted(from, types[t], xs[i]).value_or(results[t][i]);
        ASSERT_TRUE(same(types[t], results[t][i], wanted))
            << fmt::format("{} {:#x} to {} on {}: {:#x}, not {:#x}", from.name(), xs[i],
                           types[t].name(), machine.arch, results[t][i], wanted);
      }
    }
  }
}

TEST(Casts, RoundOnceWithoutInstructions) { check_casts({.arch = "sm_75"}, 1); }
TEST(Casts, RoundOnceInPairs) { check_casts({.arch = "sm_80"}, 2); }
TEST(Casts, RoundOnceInVectors) { check_casts({}, 4); }

using Wide = __int128;

Wide floor_divide(Wide x, Wide y) { return x / y - (x % y != 0 && (x < 0) != (y < 0)); }

TEST(Integers, WrapAndRound) {
  using Function = Wide (*)(Wide, Wide);
  for (Type type : numeric_types()) {
    if (!type.is_integer()) continue;
    const std::pair<std::string, Function> cases[] = {
        {"x / y", [](Wide x, Wide y) { return x / y; }},
        {"mod(x, y)", [](Wide x, Wide y) { return x % y; }},
        {"x // y", floor_divide},
        {"x % y", [](Wide x, Wide y) { return x - floor_divide(x, y) * y; }},
        {"x // {}(8)", [](Wide x, Wide) { return floor_divide(x, 8); }},
        {"x % {}(8)", [](Wide x, Wide) { return x & 7; }},
        {"x / {}(8)", [](Wide x, Wide) { return x / 8; }},
        {"x // {}(7)", [](Wide x, Wide) { return floor_divide(x, 7); }},
        {"x >> y", [](Wide x, Wide y) { return x >> (y < 0 || y > 64 ? 64 : y); }},
        {"x << y", [](Wide x, Wide y) { return y < 0 || y > 63 ? 0 : x << y; }},
        {"min(x, y)", [](Wide x, Wide y) { return std::min(x, y); }},
        {"abs(x)", [](Wide x, Wide) { return x < 0 ? -x : x; }},
        {"select(x <= y, x ^ y, -x)", [](Wide x, Wide y) { return x <= y ? x ^ y : -x; }},
        {"popcount(x & {0}(127)) + clz({0}(1)) - clz(y & {0}(127) | {0}(1))", [](Wide x, Wide y) {
           return Wide(std::popcount(unsigned(x & 127))) + std::bit_width(unsigned(y & 127) / 2);
         }}};
    std::vector<Formula> formulas;
    for (const auto& each : cases)
      formulas.push_back({type, fmt::format(fmt::runtime(each.first), type.name())});
    Bits values = from_doubles(type, {1, -1, 3, -3, 7, -8, 21, -21, 64, 100});
    values.push_back(uint64_t{1} << (type.bits() - 1));
    values.push_back(values.back() - 1);
    const auto [xs, ys] = all_pairs(values);
    const std::vector<Bits> results = evaluate({}, type, xs, ys, formulas);
    const auto wide = [&](uint64_t bits) {
      return type.is_signed() ? Wide(ir::wrap_to(type, bits)) : bits;
    };
    for (size_t f = 0; f < formulas.size(); ++f) {
      for (size_t i = 0; i < xs.size(); ++i) {
        ASSERT_EQ(results[f][i], low_bits(type, cases[f].second(wide(xs[i]), wide(ys[i]))))
            << fmt::format("{} on {} {:#x}, {:#x}", formulas[f].text, type.name(), xs[i], ys[i]);
      }
    }
  }
}

struct RealCase {
  const char* text;
  double (*function)(double, double);
};

// `tolerance` is relative to the larger of the result and 1; with none, the result must be exact.
void check_reals(const Machine& machine, Type type, const std::vector<double>& values,
                 const std::vector<RealCase>& cases, double tolerance, int lanes = 1) {
  std::vector<Formula> formulas;
  for (const RealCase& each : cases)
    formulas.push_back({type, fmt::format(fmt::runtime(each.text), type.name())});
  const auto [xs, ys] = all_pairs(from_doubles(type, values));
  const std::vector<Bits> results = evaluate(machine, type, xs, ys, formulas, lanes);
  for (size_t f = 0; f < cases.size(); ++f) {
    for (size_t i = 0; i < xs.size(); ++i) {
      const double x = to_double(type, xs[i]);
      const double y = to_double(type, ys[i]);
      const double wanted = cases[f].function(x, y);
      const double got = to_double(type, results[f][i]);
      const bool is_close = std::isfinite(wanted) &&
                            std::abs(got - wanted) < tolerance * std::max(1.0, std::abs(wanted));
      ASSERT_TRUE(is_close || same(type, results[f][i], from_double(type, wanted)))
          << fmt::format("{} of {} {}, {} on {}: {}, not {}", cases[f].text, type.name(), x, y,
                         machine.arch, got, wanted);
    }
  }
}

#define REAL_CASE(text, value)                                                                 \
  RealCase {                                                                                   \
    text, []([[maybe_unused]] double x, [[maybe_unused]] double y) -> double { return value; } \
  }
#define UNARY(name) REAL_CASE(#name "(x)", std::name(x))
#define BINARY(name) REAL_CASE(#name "(x, y)", std::name(x, y))

const std::vector<double> kReals = {-INFINITY, -2.5, -0.75, -0.0,     0.3125,
                                    0.5,       1,    3.5,   INFINITY, NAN};

TEST(Reals, ArithmeticIsExact) {
  const std::vector<RealCase> lanewise = {
      REAL_CASE("x + y", x + y),
      REAL_CASE("-(x - y)", -(x - y)),
      REAL_CASE("abs(x * y)", std::abs(x * y)),
      REAL_CASE("x / y", x / y),
      REAL_CASE("min(x, y)", std::fmin(x, y)),
      REAL_CASE("max(x, y)", std::fmax(x, y)),
      REAL_CASE("min_nan(x, y)", std::isnan(x) || x < y ? x : y),
      REAL_CASE("max_nan(x, y)", std::isnan(x) || x > y ? x : y),
      REAL_CASE("mod(x, y)", std::fmod(x, y)),
      REAL_CASE("ieee_fma(x, y, x, 0)", std::fma(x, y, x)),
      REAL_CASE("ieee_div(x, y, 0)", x / y),
      REAL_CASE("copysign(x, y)", std::copysign(x, y)),
      UNARY(sqrt),
      UNARY(floor),
      UNARY(ceil),
      UNARY(trunc),
      UNARY(round),
      UNARY(nearbyint)};
  std::vector<RealCase> scalar = lanewise;
  scalar.insert(
      scalar.end(),
      {REAL_CASE("cast({}, x < y)", x < y), REAL_CASE("cast({}, x != y)", x != y),
       REAL_CASE("cast({}, isnan(x) or isinf(y))", std::isnan(x) || std::isinf(y)),
       REAL_CASE("cast({}, isfinite(x))", std::isfinite(x)), REAL_CASE("{}(-0.3)", -0.3)});
  for (Type type : numeric_types()) {
    if (!type.is_float()) continue;
    check_reals({.arch = "sm_75", .optimize = false}, type, kReals, scalar, 0);
    if (type.bits() > 16) continue;
    check_reals({.arch = "sm_80"}, type, kReals, lanewise, 0, 2);
    check_reals({}, type, kReals, lanewise, 0, 2);
  }
}

TEST(Reals, FunctionsAreAccurate) {
  const std::vector<RealCase> cases = {UNARY(exp),
                                       UNARY(exp2),
                                       UNARY(expm1),
                                       UNARY(log),
                                       UNARY(log2),
                                       UNARY(log10),
                                       UNARY(log1p),
                                       UNARY(sin),
                                       UNARY(cos),
                                       UNARY(tan),
                                       UNARY(asin),
                                       UNARY(acos),
                                       UNARY(atan),
                                       UNARY(sinh),
                                       UNARY(cosh),
                                       UNARY(tanh),
                                       UNARY(asinh),
                                       UNARY(acosh),
                                       UNARY(atanh),
                                       UNARY(erf),
                                       UNARY(sqrt),
                                       BINARY(pow),
                                       BINARY(atan2),
                                       BINARY(hypot),
                                       REAL_CASE("x / y", x / y),
                                       REAL_CASE("exp10(x)", std::pow(10, x)),
                                       REAL_CASE("rsqrt(x)", 1 / std::sqrt(x))};
  check_reals({}, ir::kFloat32, kReals, cases, 4e-7);
  check_reals({.arch = "sm_75"}, ir::kFloat64, kReals, cases, 1e-15);
  check_reals({.arch = "sm_89"}, ir::kFloat16, kReals, cases, 1e-3);
  check_reals({.fast_math = true}, ir::kFloat32, kReals, cases, 1e-3);
  check_reals({}, ir::kFloat32, kReals,
              {REAL_CASE("fast_exp(x)", std::exp(x)), REAL_CASE("fast_exp10(x)", std::pow(10, x)),
               REAL_CASE("fast_log(x)", std::log(x)), REAL_CASE("fast_log2(x)", std::log2(x)),
               REAL_CASE("fast_log10(x)", std::log10(x)), REAL_CASE("fast_sin(x)", std::sin(x)),
               REAL_CASE("fast_cos(x)", std::cos(x)), REAL_CASE("fast_tan(x)", std::tan(x))},
              1e-5);
}

TEST(Reals, IeeeOperationsRoundAsToldAndNeverFuse) {
  const Type type = ir::kFloat32;
  const double ulp = std::ldexp(1, -23);
  const std::vector<Bits> results = evaluate(
      {.fast_math = true}, type, from_doubles(type, {1 + ulp}), from_doubles(type, {1 - ulp}),
      {{type, "ieee_mul(x, y, 0)"},
       {type, "ieee_mul(x, y, 1)"},
       {type, "ieee_mul(x, -y, 2)"},
       {type, "ieee_mul(x, -y, 3)"},
       {type, "ieee_mul(x, y, 0) - 1.0"},
       {type, "ieee_add(x * y, -1.0, 0)"},
       {type, "ieee_mul(x, 1e-40, 0)"}});
  Bits got;
  for (const Bits& each : results) got.push_back(each[0]);
  EXPECT_EQ(got, from_doubles(type, {1, 1 - ulp / 2, ulp / 2 - 1, -1, 0, 0, 1e-40}));
}

// Every thread combines its value into two rows of `lanes` slots in global memory, and two in
// shared.
void check_atomics(const Machine& machine, Type type, int lanes) {
  using Combine = std::function<double(double, double)>;
  std::vector<std::pair<std::string, Combine>> operations = {
      {"add", std::plus()},
      {"min", [](double a, double b) { return std::min(a, b); }},
      {"max", [](double a, double b) { return std::max(a, b); }}};
  if (type.is_integer()) {
    operations.insert(
        operations.end(),
        {{"and", std::bit_and<int>()}, {"or", std::bit_or<int>()}, {"xor", std::bit_xor<int>()}});
  }
  std::vector<double> values;
  for (int i = 0; i < kThreads * lanes; ++i)
    values.push_back(i * 7 % 5 - (type.is_unsigned() ? 0 : 2));
  const std::string vector = type.with_lanes(lanes).name();
  std::vector<Tensor> tensors = {{"X", type, from_doubles(type, values)}};
  std::string body = fmt::format("    x: {0} = load({0}, X[tx * {1}])\n", vector, lanes);
  for (const auto& [name, combine] : operations) {
    body += fmt::format(R"(    S{0} = allocate({1}, [{4}], space="shared", byte_offset={5})
    if tx < {4}:
        atomic_store(address(S{0}[tx]), cast({1}, 1), 2)
    sync_warp()
    atomic_{0}(address(G{0}[0]), x, 0)
    atomic_{0}(address(S{0}[0]), x, 0)
    old_{0}: {2} = atomic_{0}(address(G{0}[{3}]), x, 4)
    shared_{0}: {2} = atomic_{0}(address(S{0}[{3}]), x, 3)
    sync_warp()
    if tx < {4}:
        G{0}[{4} + tx] = atomic_load({1}, address(S{0}[tx]), 4)
)",
                        name, type.name(), vector, lanes, 2 * lanes, 256 * tensors.size());
    tensors.push_back({"G" + name, type, Bits(4 * lanes, from_double(type, 1))});
  }
  run(machine, tensors, kThreads, body);
  for (size_t o = 0; o < operations.size(); ++o) {
    std::vector<double> wanted(4 * lanes, 1);
    for (size_t slot = 0; slot < wanted.size(); ++slot) {
      for (size_t i = slot % lanes; i < values.size(); i += lanes)
        wanted[slot] = operations[o].second(wanted[slot], values[i]);
    }
    EXPECT_EQ(tensors[o + 1].bits, from_doubles(type, wanted))
        << fmt::format("{} of {} on {}", operations[o].first, vector, machine.arch);
  }
}

TEST(Atomics, CombineEveryType) {
  for (const char* name : {"int8", "uint16", "int32", "uint32", "int64", "uint64", "float16",
                           "bfloat16", "float32", "float64"}) {
    check_atomics({.arch = "sm_75"}, type_named(name), 1);
  }
  check_atomics({}, ir::kBFloat16, 1);
  for (const char* arch : {"sm_80", "sm_90a"}) {
    check_atomics({.arch = arch}, ir::kFloat16, 8);
    check_atomics({.arch = arch}, ir::kBFloat16, 2);
    check_atomics({.arch = arch}, ir::kFloat32, 4);
  }
}

TEST(Atomics, GiveTheOldValue) {
  for (Type type : {type_named("int8"), ir::kInt32, ir::kFloat16, ir::kBFloat16}) {
    std::vector<Tensor> tensors = {{"Count", type, Bits(2)}, {"Seen", ir::kInt32, Bits(kThreads)}};
    run({.arch = "sm_80"}, tensors, kThreads,
        fmt::format("    Seen[cast(int32, atomic_add(address(Count[1]), cast({}, 1), 0))] = 1\n",
                    type.name()));
    EXPECT_EQ(tensors[0].bits, from_doubles(type, {0, kThreads})) << type.name();
    EXPECT_EQ(tensors[1].bits, Bits(kThreads, 1)) << type.name();
  }
}

TEST(Shuffles, MoveEveryWidthWithinTheirSegment) {
  for (Type type : {ir::kBool, type_named("int8"), ir::kFloat16, ir::kFloat32, ir::kFloat64}) {
    Bits xs;
    for (int i = 0; i < kThreads; ++i)
      xs.push_back(from_double(type, type.is_bool() ? i % 3 == 0 : i - 9.1));
    const std::vector<Bits> results = evaluate({}, type, xs, xs,
                                               {{type, "shuffle(-1, x, 3, 8)"},
                                                {type, "shuffle_xor(-1, x, 5, 32)"},
                                                {type, "shuffle_up(-1, x, 2, 8)"},
                                                {type, "shuffle_down(-1, x, 2, 8)"}});
    for (int i = 0; i < kThreads; ++i) {
      EXPECT_EQ((Bits{results[0][i], results[1][i], results[2][i], results[3][i]}),
                (Bits{xs[i / 8 * 8 + 3], xs[i ^ 5], xs[i % 8 < 2 ? i : i - 2],
                      xs[i % 8 < 6 ? i + 2 : i]}))
          << type.name() << " in lane " << i;
    }
  }
}

// What each thread leaves in Out[tx], at both levels of optimisation.
void check_threads(const std::string& body, int64_t (*wanted)(int64_t)) {
  for (bool optimize : {false, true}) {
    std::vector<Tensor> tensors = {{"Out", ir::kInt64, Bits(kThreads)}};
    run({.optimize = optimize}, tensors, kThreads, body);
    for (int i = 0; i < kThreads; ++i) EXPECT_EQ(tensors[0].bits[i], wanted(i)) << "thread " << i;
  }
}

TEST(Statements, LoopsBreakContinueAndReturn) {
  check_threads(
      R"(    for j in range(tx - 2):
        if j % 2 == 1:
            loop_continue()
        if j == 20:
            loop_break()
        Out[tx] = Out[tx] + int64(1)
    while Out[tx] < int64(100):
        Out[tx] = Out[tx] + int64(50)
        if tx == 5:
            thread_return()
    Out[tx] = -Out[tx]
)",
      [](int64_t i) { return i == 5 ? 52 : -100 - std::clamp<int64_t>((i - 1) / 2, 0, 10); });
}

TEST(Statements, ShortCircuitsSkipTheirLoads) {
  check_threads(
      R"(    if (tx == 0 and Out[tx * 99] == int64(0)) or (not tx < 31 and (tx != 0 or Out[-5] == int64(0))):
        Out[tx] = if_then_else(tx == 0, Out[tx * 99] + int64(7), int64(8))
)",
      [](int64_t i) -> int64_t { return i == 0    ? 7
                                        : i == 31 ? 8
                                                  : 0; });
}

TEST(Storages, ViewsOfAnotherTypeShareTheirBytes) {
  // A constant index keeps a local buffer in registers, and any other makes it an array.
  for (const char* place : {"space='local'", "space='shared', byte_offset=tx * 16 + 16"}) {
    for (const char* zero : {"0", "tx // 32"}) {
      check_threads(fmt::format(R"(    B = allocate(uint16, [8], {})
    view(B, type=int64, shape=[2])[{}] = cast(int64, tx)
    view(B, type=uint8, shape=[16])[3] = uint8(1)
    B[2] = vector(uint16x2, uint16(2), uint16(3))
    B[4] = uint16(5)
    Out[tx] = view(B, type=int64, shape=[2])[0] + cast(int64, view(B, type=uint8, shape=[16])[8])
)",
                                place, zero),
                    [](int64_t i) { return 0x0003'0002'0100'0005 + i; });
    }
  }
}

TEST(Storages, LocalVectorsNeedNoAlignment) {
  for (const char* one : {"1", "tx // 32 + 1"}) {
    check_threads(fmt::format(R"(    B = allocate(int16, [7], space="local")
    B[{0}] = reinterpret(int16x4, cast(int64, tx) * int64(65537))
    B[5] = int16(9)
    Out[tx] = reinterpret(int64, load(int16x4, B[2])) + cast(int64, lane(int16, load(int16x2, B[{0}]), 0))
)",
                              one),
                  [](int64_t i) { return (int64_t{9} << 48) + 2 * i; });
  }
}

TEST(Storages, ABarrierShowsWhatAnotherThreadWrote) {
  check_threads(R"(    before: int64 = Out[(tx + 1) % 32]
    named_barrier(0, 32)
    Out[tx] = cast(int64, tx)
    named_barrier(0, 32)
    after: int64 = Out[(tx + 1) % 32]
    named_barrier(0, 32)
    Out[tx] = before + after
)",
                [](int64_t i) { return (i + 1) % 32; });
}

}  // namespace
}  // namespace tirc
