#include "frontend/dialects/tvmscript/accumulators.h"

#include "frontend/dialects/trace/offsets.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "ir/builder.h"
#include "ir/mma.h"

namespace tirc::tvmscript {
namespace {

using ir::Expr;
using ir::Exprs;

// The lane, or the slot, that holds an element.
Expr counted(const ir::MmaDigits& digits, const Exprs& indices) {
  const auto count = [&](const ir::Digit& digit) {
    return indices.end()[digit.dim - 2] % (digit.extent * digit.stride) / digit.stride;
  };
  return ir::cast(ir::kInt32, count(digits[1]) * digits[0].extent + count(digits[0]));
}

Expr owner_of(const Exprs& indices) { return counted(ir::kMmaLane, indices); }

// Strides are known only once the storage is compacted, so they are asked for by offset_of.
Expr held_by(ir::View view, const Exprs& indices, const Expr& lane) {
  view.offset = {};
  const auto offset_of = [&](const Exprs& at) { return compacted_offset({view, at}); };
  const Expr &row = indices.end()[-2], &column = indices.back();
  Exprs corner = indices;
  corner.end()[-2] = row / ir::kMmaRows * ir::kMmaRows;
  corner.back() = column / ir::kMmaColumns * ir::kMmaColumns;
  Exprs below = corner;
  below.end()[-2] = below.end()[-2] + 1;
  const Expr start = offset_of(corner), left = start % (offset_of(below) - start);
  const Expr slot = counted(ir::kMmaSlot, indices);
  view.offset =
      start + left * (ir::kMmaRows - 1) + lane * ir::kMmaSumsPerLane + slot - offset_of(indices);
  return ir::load(view, indices);
}

}  // namespace

Expr accumulator_element(Session& session, const Tensor& tensor, const Exprs& indices) {
  if (!ir::is_whole(tensor.view) || indices.size() < 2 || Script::of(session).blocks.empty())
    session.refuse("an element of `{}` can be reached only inside a block, and through no view",
                   tensor.view.name());
  return held_by(tensor.view, indices, owner_of(indices));
}

bool store_from_owning_lane(Session& session, const Expr& place, const Expr& value) {
  Script& script = Script::of(session);
  if (place.type().lanes > 1 || value.type().lanes > 1) return false;
  const ir::Space space = place.as<ir::Load>()->view.space();
  if (script.accumulators.empty() || script.binds(ir::ForKind::ThreadX) ||
      (space != ir::Space::Global && space != ir::Space::Shared))
    return false;
  const Expr lane = ir::call(ir::Op::LaneIndex);
  Expr owner;
  const Expr own = ir::rewrite(value, [&](const Expr& part) {
    const auto* load = part.as<ir::Load>();
    if (!load || !script.accumulators.contains(load->view.storage->id)) return part;
    if (!owner) owner = owner_of(load->indices);
    return ir::equal(owner, owner_of(load->indices)) ? held_by(load->view, load->indices, lane)
                                                     : part;
  });
  if (!owner) return false;
  script.emit(ir::If{ir::eq(lane, owner),
                     script.nest(BlockKind::Branch, [&] { assign(session, place, own); })});
  return true;
}

}  // namespace tirc::tvmscript
