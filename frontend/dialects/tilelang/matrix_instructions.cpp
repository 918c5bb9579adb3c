// ldmatrix and mma.sync, on the local arrays of one warp's threads.
#include "frontend/dialects/tilelang/by_hand.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/mma.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"
#include "ir/mma.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kRegisterBytes = 4;

// Consecutive elements of a local array, whatever its shape.
class Registers {
 public:
  Registers(Session& session, const Value& place, const Value& offset, int bytes) {
    const auto pointer = as_pointer(session, place);
    const ir::Address start = (pointer ? pointer : point_at(session, place))->target;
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
  const auto row = as_pointer(session, args["src_access_ptr"]);
  if (!row || row->target.view.space() != ir::Space::Shared)
    session.refuse("T.ptx_ldmatrix reads through a T.access_ptr to shared memory");
  const Registers destination(session, args["dst_access_ptr"], 0, count * kRegisterBytes);
  const Expr loaded = ir::call(ir::kUInt32.with_lanes(count), Op::LoadMatrix,
                               {row->address(), ir::int32(session.truth(args["trans"]))});
  builder.emit(destination.write(builder.let("matrices", loaded)));
  return {};
}

Value multiply(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.ptx_mma");
  const ir::Type a = to_matrix_type(session, args["A_dtype"]),
                 b = to_matrix_type(session, args["B_dtype"]),
                 c = to_matrix_type(session, args["C_dtype"]);
  const std::string& shape = session.to_str(args["shape"], "`shape`");
  int depth_bytes = 0;
  for (const int bytes : {kMmaDepthBytes / 2, kMmaDepthBytes})
    if (shape == fmt::format("m16n8k{}", bytes * 8 / a.bits())) depth_bytes = bytes;
  if (depth_bytes == 0)
    session.refuse("mma.{} of {} and {} into {} is not supported", shape, a.name(), b.name(),
                   c.name());
  require_mma(session, a, b, c, depth_bytes);
  if (!session.equals(args["A_layout"], "row") || !session.equals(args["B_layout"], "col") ||
      session.truth(args["saturate"]) || !args["operator"].is_none())
    session.refuse(R"(T.ptx_mma takes the layouts "row" and "col", and does not saturate)");

  const auto factor = [&](const char* buffer, const char* index, int bytes) {
    return Registers(session, args[buffer], args[index], bytes)
        .read(ir::kUInt32.with_lanes(bytes / kRegisterBytes));
  };
  const ir::Type sums = c.with_lanes(ir::kMmaSumsPerLane);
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
