#include "frontend/dialects/trace/tfloat32.h"

#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/vector.h"
#include "ir/builder.h"

namespace tirc::trace {

ir::Expr round_to_tfloat32(const ir::Expr& value) {
  if (const int count = value.type().lanes; count > 1) {
    ir::Exprs lanes;
    for (int lane = 0; lane < count; ++lane)
      lanes.push_back(round_to_tfloat32(lane_at(value, lane)));
    return ir::make_vector(lanes);
  }
  if (ir::has_zero_bits(value)) return value;
  constexpr int kDroppedBits = 13, kHalf = 1 << (kDroppedBits - 1);
  const ir::Expr bits = ir::reinterpret(ir::kUInt32, value);
  const ir::Expr rounded = ir::binary(ir::Op::BitAnd, bits + kHalf, UINT32_MAX << kDroppedBits);
  return ir::select(ir::call(ir::Op::IsNan, {value}), value,
                    ir::reinterpret(ir::kFloat32, rounded));
}

bool is_tfloat32(const Value& dtype) {
  return dtype.as_str() && dtype.as_str()->starts_with("tfloat32");
}

bool holds_tfloat32(Session& session, const ir::View& view) {
  return view.type.element() == ir::kFloat32 && session.tracing &&
         session.tracing->tfloat32_storages.contains(view.storage->id);
}

ir::Expr rounded_for(Session& session, const ir::View& view, const ir::Expr& value) {
  const auto* load = value.as<ir::Load>();
  const bool is_rounded = load && holds_tfloat32(session, load->view);
  return holds_tfloat32(session, view) && !is_rounded ? round_to_tfloat32(value) : value;
}

}  // namespace tirc::trace
