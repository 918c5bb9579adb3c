#include "passes/analysis/tma.h"

#include <algorithm>
#include <limits>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/effects.h"

namespace tirc::passes {
namespace {

constexpr int kMostDims = 5;
constexpr int kLongestBoxSide = 256;
constexpr int kMostBoxes = 32;
constexpr int kGlobalAlignment = 16;
constexpr int64_t kLargestCoordinate = std::numeric_limits<int32_t>::max();

bool is_coordinate(const Expr& index, Analyzer& analyzer) {
  const Interval range = analyzer.bounds(index);
  return index.type() == kInt32 ||
         (range.max <= kLargestCoordinate && range.min >= -kLargestCoordinate - 1);
}

bool known_to_host(const View& view, const Site& site) {
  const IdSet device_vars = defined_vars(site.kernel());
  bool known = true;
  for_each_child(address(view, {}), [&](const Expr& expr) {
    known = known && is_pure(expr) && is_independent(expr, device_vars, {});
  });
  return known;
}

int64_t box_side(int64_t extent, int64_t multiple) {
  for (int64_t side = std::min<int64_t>(extent, kLongestBoxSide); side > 1; --side)
    if (extent % side == 0 && (side == extent || side % multiple == 0)) return side;
  return 1;
}

// The part of a shared region that is one dense run of addresses, by spanned dimension.
Shape dense_box(const Region& shared, const Shape& extents, int swizzle) {
  const std::vector<int> dims = spanned_dims(shared);
  const int bytes = shared.view.type.bytes();
  Shape box(extents.size(), 1);
  box.back() = swizzle ? swizzle / bytes : box_side(extents.back(), kTmaAlignment / bytes);
  const bool whole_rows = swizzle || is_int(shared.view.shape.back(), box.back());
  if (whole_rows && dims.size() > 1 && dims[dims.size() - 2] + 1 == dims.back())
    box[box.size() - 2] = box_side(extents[extents.size() - 2], 8);
  return box;
}

std::vector<Exprs> box_offsets(const Shape& extents, const Shape& box) {
  std::vector<Exprs> offsets = {{}};
  for (size_t dim = 0; dim < extents.size(); ++dim) {
    std::vector<Exprs> longer;
    for (const Exprs& outer : offsets) {
      for (int64_t at = 0; at < extents[dim] && longer.size() <= kMostBoxes; at += box[dim]) {
        longer.push_back(outer);
        longer.back().push_back(int32(at));
      }
    }
    offsets = longer;
  }
  return offsets;
}

std::string shared_obstacle(const Region& shared, const TmaPlan& plan, Site& site) {
  const View& view = shared.view;
  Layout layout = site.layout(view.storage) ? *site.layout(view.storage)
                                            : row_major_layout(as_ints(view.shape).value());
  layout.swizzle = {};
  const int alignment = std::max(kTmaAlignment, 8 * plan.swizzle_bytes) / view.type.bytes();
  for (const Exprs& offset : plan.offsets)
    if (!site.analyzer().is_multiple(layout.slot_of(element_of(shared, offset)), alignment))
      return fmt::format("its part of '{}' is not aligned", view.name());
  for (size_t dim = 0; dim < view.shape.size(); ++dim)
    if (!site.analyzer().can_prove(le(0, shared.origin[dim])) ||
        !site.analyzer().can_prove(le(shared.origin[dim] + shared.extents[dim], view.shape[dim])))
      return fmt::format("it may reach outside '{}'", view.name());
  return {};
}

}  // namespace

bool may_land_late(const Stmt& store, const Storage& tensor, const Site& site) {
  const Function& function = site.function();
  const Stmt rest = rewrite(site.kernel(),
                            [&](const Stmt& each) { return each.same_as(store) ? seq({}) : each; });
  // The block's own barriers matter only to an access of the block, and all of those are in `rest`.
  Effects others = effects_of(rest, function).ordered_beyond(SyncScope::Block);
  others.merge({.reads = effects_of(store, function).reads});
  others.reads.erase(tensor->id);  // An atomic's own read; the count shows any other.
  return count_accesses(site.kernel(), tensor) == 1 &&
         !must_precede({.writes = {{tensor->id, tensor}}}, others, function);
}

std::string tensor_map_obstacle(const View& view, const Exprs& origin, bool is_store, Site& site,
                                std::vector<Assert>* checks) {
  Analyzer& analyzer = site.analyzer();
  const auto problem = [&](const char* text) { return fmt::format("'{}' {}", view.name(), text); };
  if (view.shape.empty() || view.shape.size() > kMostDims || view.type.lanes > 1)
    return problem("needs one to five dimensions of scalars");
  const Parameter* parameter = site.parameter(view.storage);
  if (!parameter && site.allocation(view.storage).byte_offset)
    return problem("lies at an address that the host does not know");
  if (!known_to_host(view, site)) return problem("has a shape that the host cannot compute");
  const Exprs strides = strides_of(view, kInt64);
  const int unit = kGlobalAlignment / view.type.bytes();
  if (!is_int(strides.back(), 1)) return problem("is not contiguous along its last dimension");
  // What the compiler cannot prove of a copy that the author asked for, the call checks.
  const auto holds = [&](const Expr& condition, const char* text) {
    if (!checks || is_int(condition, 0)) return false;
    checks->push_back({condition, problem(text) + ", which TMA needs"});
    return true;
  };
  Exprs aligned(strides.begin(), strides.end() - 1);
  if (view.offset) aligned.push_back(view.offset);
  if (is_store) aligned.push_back(view.shape.back());
  for (const Expr& each : aligned)
    if (!analyzer.is_multiple(each, unit) &&
        !holds(eq(each % unit, 0), "must have rows that are multiples of 16 bytes"))
      return problem("has rows that are not multiples of 16 bytes");
  if (!analyzer.is_multiple(origin.back(), unit))
    return problem("is entered at a column that is not a multiple of 16 bytes");
  for (size_t dim = 0; dim < origin.size(); ++dim) {
    const Expr& extent = view.shape[dim];
    if ((analyzer.bounds(extent).max > kLargestCoordinate &&
         !holds(le(extent, kLargestCoordinate), "must have extents below 2^31")) ||
        (!checks && !is_coordinate(origin[dim], analyzer)))
      return problem("may be too large for 32-bit coordinates");
    if (!checks && !analyzer.can_prove(lt(0, extent))) return problem("may be empty");
    if (is_store &&
        (checks ? analyzer.can_prove(lt(origin[dim], 0)) : !analyzer.can_prove(le(0, origin[dim]))))
      return problem("may get a negative index");
  }
  return !is_store && parameter && parameter->safe_value ? problem("has a safe value") : "";
}

Exprs tma_coordinates(const Exprs& element) {
  Exprs coordinates;
  for (size_t dim = element.size(); dim-- > 0;) coordinates.push_back(cast(kInt32, element[dim]));
  return coordinates;
}

Expr is_empty_tensor(const View& view, Analyzer& analyzer) {
  Expr empty = boolean(false);
  for (const Expr& extent : view.shape)
    if (!analyzer.can_prove(lt(0, extent))) empty = logical_or(empty, le(extent, 0));
  return empty;
}

Exprs within_reach(const View& view, Exprs element, Analyzer& analyzer) {
  for (Expr& index : element)
    if (!is_coordinate(index, analyzer))
      index = maximum(minimum(cast(kInt64, index), kLargestCoordinate), -kLargestCoordinate - 1);
  element[0] =
      select(is_empty_tensor(view, analyzer), int32(-kLongestBoxSide), cast(kInt32, element[0]));
  return element;
}

int swizzle_bytes(const Layout* layout, Type type) {
  if (!layout || layout->swizzle.bits == 0) return 0;
  const int bytes = 16 << layout->swizzle.bits;
  const bool standard = bytes <= widest_swizzle(layout->shape, type) &&
                        *layout == swizzled_layout(layout->shape, type, bytes);
  return standard ? bytes : 0;
}

TmaPlan plan_tma(const Copy& copy, Site& site) {
  const bool is_store = copy.destination.view.space() == Space::Global;
  const Region& global = is_store ? copy.destination : copy.source;
  const Region& shared = is_store ? copy.source : copy.destination;
  const Type type = shared.view.type;
  if (global.view.type != type) return {"it converts the elements"};
  if (!as_ints(shared.extents) || !as_ints(shared.view.shape) || !is_whole(shared.view))
    return {fmt::format("'{}' is a view or has a dynamic shape", shared.view.name())};
  if (is_int(global.extents.back(), 1) || is_int(shared.extents.back(), 1))
    return {"it does not run along the last dimension"};
  // An author who asks for TMA answers for a column that is known only at run time.
  Exprs origin = global.origin;
  if (copy.op == Op::TileTmaCopy && !origin.empty() && !as_int(origin.back()))
    origin.back() = origin.back() / kGlobalAlignment * kGlobalAlignment;
  TmaPlan plan;
  plan.obstacle = tensor_map_obstacle(global.view, origin, is_store, site,
                                      copy.op == Op::TileTmaCopy ? &plan.checks : nullptr);
  if (!plan.obstacle.empty()) return plan;

  const Layout* layout = site.layout(shared.view.storage);
  plan.swizzle_bytes = swizzle_bytes(layout, type);
  if (layout && !plan.swizzle_bytes && *layout != row_major_layout(layout->shape))
    return {fmt::format("'{}' has a layout of its own", shared.view.name())};
  Shape extents;
  for (const int dim : spanned_dims(shared)) extents.push_back(as_int(shared.extents[dim]).value());
  const Shape box = dense_box(shared, extents, plan.swizzle_bytes);
  plan.offsets = box_offsets(extents, box);
  if (extents.back() % box.back() != 0 || box.back() * type.bytes() % kGlobalAlignment != 0 ||
      plan.offsets.empty() || plan.offsets.size() > kMostBoxes)
    return {"its shape does not divide into a few boxes"};
  plan.box.assign(global.extents.size(), 1);
  const std::vector<int> dims = spanned_dims(global);
  for (size_t i = 0; i < dims.size(); ++i) plan.box[dims[i]] = box[i];
  plan.bytes = element_count(extents) * type.bytes();
  plan.obstacle = shared_obstacle(shared, plan, site);
  return plan;
}

}  // namespace tirc::passes
