#include "frontend/dialects/trace/mma.h"

#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "frontend/dialects/trace/dtype.h"
#include "frontend/eval/module.h"
#include "ir/mma.h"

namespace tirc::trace {
namespace {

using ast::BinaryOp;

// Null if no target has the instruction.
std::optional<Feature> feature_of(ir::Type a, ir::Type b, ir::Type sums, int depth_bytes) {
  const bool is_shallow = depth_bytes == kMmaDepthBytes / 2;
  if (!is_shallow && depth_bytes != kMmaDepthBytes) return std::nullopt;
  const auto is_float8 = [](ir::Type type) {
    return type.bits() == 8 && type.is_float() && !type.is_emulated();
  };
  const auto is_int8 = [](ir::Type type) { return type.bits() == 8 && type.is_integer(); };
  if (is_float8(a) && is_float8(b) && sums == ir::kFloat32 && !is_shallow)
    return Feature::Float8Mma;
  if (is_int8(a) && is_int8(b) && sums == ir::kInt32) return Feature::AsyncCopy;
  if (a != b) return std::nullopt;
  if (a == ir::kFloat16 && (sums == a || sums == ir::kFloat32))
    return is_shallow ? Feature::Any : Feature::AsyncCopy;
  const bool is_wide = (a == ir::kBFloat16 || a == ir::kFloat32) && sums == ir::kFloat32;
  return is_wide ? std::optional(Feature::AsyncCopy) : std::nullopt;
}

// Python's arithmetic, so that constants stay constants.
Value combine(Session& session, const Value& left, BinaryOp op, const Value& right) {
  const bool is_neutral = op != BinaryOp::Mod && right.as_int() == (op == BinaryOp::Add ? 0 : 1);
  return is_neutral ? left : session.binary(op, left, right);
}

// The row and the column that `index` counts to. It may pass the last digit unless `wraps`.
std::array<Value, 2> place_of(Session& session, const ir::MmaDigits& digits, const Value& index,
                              bool wraps) {
  std::array<Value, 2> place;
  int64_t below = 1;
  for (const ir::Digit& digit : digits) {
    Value count = combine(session, index, BinaryOp::FloorDiv, below);
    if (wraps || &digit != &digits.back())
      count = combine(session, count, BinaryOp::Mod, digit.extent);
    place.at(digit.dim) = combine(session, count, BinaryOp::Mul, digit.stride);
    below *= digit.extent;
  }
  return place;
}

// Slots past the first tile's are those of the tiles to its right.
Value sum_place(Session& session, const Bound& args) {
  const auto add = [&](const Value& a, const Value& b) {
    return combine(session, a, BinaryOp::Add, b);
  };
  const auto [row, column] = place_of(session, ir::kMmaLane, args["lane"], false);
  const auto [down, right] = place_of(session, ir::kMmaSlot, args["slot"], true);
  const Value tile = session.binary(BinaryOp::FloorDiv, args["slot"], ir::kMmaSumsPerLane);
  return Value::tuple({add(row, down), add(add(column, right),
                                           session.binary(BinaryOp::Mul, tile, ir::kMmaColumns))});
}

// Within a core, which is 8 rows of A or columns of B by 16 bytes of k: the row or column, and the
// first k, of a lane's register.
Value factor_place(Session& session, const Bound& args) {
  ir::MmaDigits digits = ir::kMmaLane;
  digits.front().stride = session.to_int(args["per_register"]);
  const auto [outer, k] = place_of(session, digits, args["lane"], false);
  return Value::tuple({outer, k});
}

// Which core a register is part of, across and along k. A's go down 16 rows before they go along.
Value factor_core(Session& session, const Bound& args) {
  const auto split = [&](const Value& index, const Value& by) {
    return std::pair(session.binary(BinaryOp::FloorDiv, index, by),
                     session.binary(BinaryOp::Mod, index, by));
  };
  const auto [high, low] = split(args["register"], session.truth(args["is_a"]) ? 2 : args["depth"]);
  return session.truth(args["is_a"]) ? Value::tuple({low, high}) : Value::tuple({high, low});
}

}  // namespace

ir::Type to_matrix_type(Session& session, const Value& value) {
  constexpr std::pair<std::string_view, const char*> kNames[] = {
      {"fp16", "float16"}, {"bf16", "bfloat16"},      {"fp32", "float32"}, {"tf32", "float32"},
      {"fp64", "float64"}, {"e4m3", "float8_e4m3fn"}, {"s8", "int8"},      {"e5m2", "float8_e5m2"},
      {"u8", "uint8"},     {"s32", "int32"},          {"s4", "int4"},      {"u4", "uint4"}};
  for (const auto& [short_name, name] : kNames)
    if (value.as_str() && *value.as_str() == short_name) return to_type(session, name);
  return to_type(session, value);
}

void require_mma(Session& session, ir::Type a, ir::Type b, ir::Type sums, int depth_bytes) {
  const std::string what = fmt::format("mma.m16n8k{} of {} and {} into {}",
                                       depth_bytes * 8 / a.bits(), a.name(), b.name(), sums.name());
  const std::optional<Feature> feature = feature_of(a, b, sums, depth_bytes);
  if (!feature) session.refuse("{} is not supported", what);
  if (!session.target.has(*feature))
    session.refuse("{} needs {}, and the target is {}", what, architectures_with(*feature),
                   session.target.name);
}

void add_mma_module(Session& session) {
  session.add_native_module("_mma", [](Interpreter&, eval::Module& module) {
    Vocabulary words;
    words.def("sum_place(lane, slot)", sum_place);
    words.def("factor_place(lane, per_register)", factor_place);
    words.def("factor_core(is_a, register, depth)", factor_core);
    words.def("matrix_type(name)", [](Session& session, const Bound& args) -> Value {
      return to_matrix_type(session, args["name"]).name();
    });
    words.def("require_mma(a, b, sums, depth_bytes)", [](Session& session, const Bound& args) {
      require_mma(session, to_type(session, args["a"]), to_type(session, args["b"]),
                  to_type(session, args["sums"]), session.to_int(args["depth_bytes"]));
      return Value();
    });
    words.install(module);
  });
}

}  // namespace tirc::trace
