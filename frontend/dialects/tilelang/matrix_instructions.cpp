// ldmatrix and mma.sync, on the local arrays of one warp's threads.
#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kRegisterBytes = 4;
constexpr int kDepthBytes = 32;
constexpr int kSums = 4;  // In each thread.

// Consecutive elements of a local array, whatever its shape.
class Registers {
 public:
  Registers(Session& session, const Value& place, const Value& offset, int bytes) {
    const ir::Address start =
        place.as<Pointer>() ? place.as<Pointer>()->target : point_at(session, place)->target;
    const std::optional<ir::Shape> shape = ir::as_ints(start.view.shape);
    if (start.view.space() != ir::Space::Local || !shape || start.view.type.bytes() == 0 ||
        bytes % start.view.type.bytes() != 0)
      session.refuse("`{}` cannot hold the registers of a matrix: use T.alloc_local",
                     start.view.name());
    const int64_t size = ir::element_count(*shape);
    flat_ = {start.view.storage, start.view.type, {ir::int32(size)}};
    first_ = ir::logical_offset(start.view, start.indices, ir::kInt32) +
             to_index(session, offset, "the index");
    count_ = bytes / flat_.type.bytes();
    if (session.builder().can_prove(ir::lt(size, first_ + count_)))
      session.refuse("this instruction moves {} elements, which pass the end of `{}`", count_,
                     flat_.name());
  }

  Expr read(ir::Type type) const {
    return ir::reinterpret(type, ir::load(flat_, {first_}, count_));
  }
  ir::Store write(const Expr& value) const {
    return {flat_, {first_}, ir::reinterpret(flat_.type.with_lanes(count_), value)};
  }

 private:
  ir::View flat_;
  Expr first_;
  int count_ = 0;
};

Value load_matrices(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.ptx_ldmatrix");
  const int64_t count = to_constant(session, args["num"], "`num`");
  if (count != 1 && count != 2 && count != 4)
    session.refuse("ldmatrix loads 1, 2 or 4 matrices, not {}", count);
  const auto* row = args[2].as<Pointer>();
  if (!row || row->target.view.space() != ir::Space::Shared)
    session.refuse("T.ptx_ldmatrix reads through a T.access_ptr to shared memory");
  const Registers destination(session, args[3], 0, count * kRegisterBytes);
  const Expr loaded = ir::call(ir::kUInt32.with_lanes(count), Op::LoadMatrix,
                               {row->address(), ir::int32(session.truth(args["trans"]))});
  builder.emit(destination.write(builder.let("matrices", loaded)));
  return {};
}

// From PTX's name for it, or a dtype.
ir::Type to_matrix_type(Session& session, const Value& value) {
  constexpr std::pair<std::string_view, const char*> kNames[] = {
      {"fp16", "float16"}, {"bf16", "bfloat16"},      {"fp32", "float32"}, {"tf32", "float32"},
      {"fp64", "float64"}, {"e4m3", "float8_e4m3fn"}, {"s8", "int8"},      {"e5m2", "float8_e5m2"},
      {"u8", "uint8"},     {"s32", "int32"}};
  for (const auto& [short_name, name] : kNames)
    if (value.as_str() && *value.as_str() == short_name) return to_type(session, name);
  return to_type(session, value);
}

// Null if no target has the instruction.
std::optional<Feature> feature_of(ir::Type a, ir::Type b, ir::Type c, int depth_bytes) {
  const bool is_half = a == ir::kFloat16 && a == b && (c == a || c == ir::kFloat32);
  if (is_half && depth_bytes == kDepthBytes / 2) return Feature::Any;
  if (depth_bytes != kDepthBytes || a.bits() != b.bits() || a.is_float() != b.is_float())
    return std::nullopt;
  if (a.bits() == 8 && a.is_float() && c == ir::kFloat32) return Feature::Float8Mma;
  const bool is_int8 = a.bits() == 8 && a.is_integer() && c == ir::kInt32;
  const bool is_wide = a == b && (a == ir::kBFloat16 || a == ir::kFloat32) && c == ir::kFloat32;
  return is_half || is_int8 || is_wide ? std::optional(Feature::AsyncCopy) : std::nullopt;
}

Value multiply(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.ptx_mma");
  const ir::Type a = to_matrix_type(session, args["A_dtype"]),
                 b = to_matrix_type(session, args["B_dtype"]),
                 c = to_matrix_type(session, args["C_dtype"]);
  const std::string& shape = session.to_str(args["shape"], "`shape`");
  int depth_bytes = 0;
  for (const int bytes : {kDepthBytes / 2, kDepthBytes})
    if (shape == fmt::format("m16n8k{}", bytes * 8 / a.bits())) depth_bytes = bytes;
  const std::string what =
      fmt::format("mma.{} of {} and {} into {}", shape, a.name(), b.name(), c.name());
  const std::optional<Feature> feature = feature_of(a, b, c, depth_bytes);
  if (!feature) session.refuse("{} is not supported", what);
  if (!session.target.has(*feature))
    session.refuse("{} needs {}, and the target is {}", what, architectures_with(*feature),
                   session.target.name);
  if (!session.equals(args["A_layout"], "row") || !session.equals(args["B_layout"], "col") ||
      session.truth(args["saturate"]) || !args["operator"].is_none())
    session.refuse(R"(T.ptx_mma takes the layouts "row" and "col", and does not saturate)");

  const auto factor = [&](const char* buffer, const char* index, int bytes) {
    return Registers(session, args[buffer], args[index], bytes)
        .read(ir::kUInt32.with_lanes(bytes / kRegisterBytes));
  };
  const ir::Type sums = c.with_lanes(kSums);
  const Registers accumulator(session, args["accumulator"], args["c_index"], sums.bytes());
  const Expr product = ir::call(
      Op::Mma, {ir::type_literal(a), ir::type_literal(b),
                factor("multiplicand_a", "a_index", depth_bytes / 2),
                factor("multiplicand_b", "b_index", depth_bytes / 4), accumulator.read(sums)});
  builder.emit(accumulator.write(builder.let("sums", product)));
  return {};
}

}  // namespace

void define_matrix_instructions(Vocabulary& words) {
  words.def("T.ptx_ldmatrix(trans, num, src_access_ptr, dst_access_ptr)", load_matrices);
  words.def(
      "T.ptx_mma(dtype, shape, A_layout, B_layout, A_dtype, B_dtype, C_dtype, multiplicand_a, "
      "a_index, multiplicand_b, b_index, accumulator, c_index, saturate=False, operator=None)",
      multiply);
}

}  // namespace tirc::tilelang
