// Recognises a mixed-radix layout in an author's formulas, by trying them at every element.
#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "frontend/dialects/tilelang/layouts.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/arith/analyzer.h"
#include "ir/arith/evaluator.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using namespace trace;
using ir::Digit;
using ir::Shape;

constexpr int64_t kMostPoints = 1 << 20;

struct PlacedDigit {
  Digit digit;
  int64_t place;  // What one step of the digit adds to the formula.
};

bool holds_everywhere(const Shape& shape, FunctionRef<bool(const Shape&)> test) {
  const ir::Layout order = ir::row_major_layout(shape);
  for (int64_t point = 0; point < order.slots(); ++point)
    if (!test(order.coordinates(0, point))) return false;
  return true;
}

// A digit lasts as long as the formula grows evenly along its dimension. Sorted by place.
std::vector<PlacedDigit> guess_digits(const ir::Evaluator& formula, const Shape& shape) {
  std::vector<PlacedDigit> digits;
  for (int dim = shape.size(); dim-- > 0;) {
    const auto at = [&](int64_t position) {
      Shape point(shape.size());
      point[dim] = position;
      return formula(point);
    };
    for (int64_t stride = 1; stride < shape[dim]; stride *= digits.back().digit.extent) {
      int64_t extent = 2;
      while (extent * stride < shape[dim] && at(extent * stride) == extent * at(stride)) ++extent;
      digits.push_back({{extent, dim, stride}, at(stride)});
    }
  }
  std::ranges::sort(digits, {}, [](const PlacedDigit& each) {
    return std::tuple(each.place, -each.digit.dim, each.digit.stride);
  });
  return digits;
}

std::optional<ir::Layout> fragment_digits(const IndexMap& map, const Shape& shape) {
  std::vector<ir::Var> vars = map.vars;
  vars.push_back(map.replica);
  Shape points = shape;
  points.push_back(map.replicas);
  const auto thread = ir::Evaluator::prepare(map.thread, vars);
  if (!thread) return std::nullopt;
  ir::Layout layout{points};
  for (const auto& [digit, place] : guess_digits(*thread, points))
    (place == 0 ? layout.slot : layout.thread).push_back(digit);
  const int replica_dim = shape.size();
  const bool agrees =
      layout.is_well_formed() && holds_everywhere(points, [&](const Shape& point) {
        return layout.coordinates((*thread)(point), layout.slot_of(point)) == point &&
               (*thread)(point) < layout.threads();
      });
  return agrees ? std::optional(ir::without_dim(layout, replica_dim)) : std::nullopt;
}

std::optional<ir::Layout> memory_digits(const ir::Evaluator& address, const Shape& shape,
                                        ir::Type type) {
  ir::Layout plain{shape};
  for (const auto& [digit, place] : guess_digits(address, shape)) {
    // A gap is padding at the end of the digit before it.
    if (!plain.slot.empty() && place > plain.slots())
      plain.slot.back().extent = place / (plain.slots() / plain.slot.back().extent);
    plain.slot.push_back(digit);
  }
  std::vector<ir::Layout> candidates = {ir::canonical(plain)};
  for (int bytes = ir::widest_swizzle(shape, type); bytes >= 32; bytes /= 2)
    candidates.push_back(ir::swizzled_layout(shape, type, bytes));
  for (const ir::Layout& layout : candidates) {
    const auto agrees = [&](const Shape& point) { return layout.slot_of(point) == address(point); };
    if (layout.is_well_formed() && holds_everywhere(shape, agrees)) return layout;
  }
  return std::nullopt;
}

std::optional<ir::Evaluator> address_formula(Session& session, const IndexMap& map) {
  const ir::View rows{{}, ir::kVoid, mapped_shape(session, map)};
  return ir::Evaluator::prepare(ir::logical_offset(rows, map.indices, ir::kInt64), map.vars);
}

}  // namespace

ir::Exprs IndexMap::apply(const ir::Exprs& element) const {
  ir::Substitution values;
  for (size_t dim = 0; dim < vars.size(); ++dim)
    values[vars[dim].id()] = ir::cast(vars[dim].type(), element[dim]);
  return ir::substitute(indices, values);
}

ir::Exprs mapped_shape(Session& session, const IndexMap& map) {
  ir::Analyzer analyzer;
  ir::Exprs last;
  for (size_t dim = 0; dim < map.vars.size(); ++dim) {
    analyzer.bind_range(map.vars[dim], map.shape[dim]);
    last.push_back(map.shape[dim] - 1);
  }
  // Over a dynamic extent, an index must be greatest at the last element.
  ir::Exprs extents = map.apply(last);
  for (size_t dim = 0; dim < extents.size(); ++dim) {
    const ir::Expr& index = map.indices[dim];
    const ir::Interval range = analyzer.bounds(index);
    bool is_static = true;
    for (size_t axis = 0; axis < map.vars.size(); ++axis)
      is_static &= ir::as_int(map.shape[axis]) || !ir::uses(index, map.vars[axis]);
    is_static |= range.max < kMostPoints;
    if (range.min < 0 || !(is_static || analyzer.can_prove(ir::le(index, extents[dim]))))
      session.refuse("the layout's index `{}` must run from 0 to a known end",
                     ir::to_string(index));
    extents[dim] =
        is_static ? ir::index_constant(range.max + 1) : analyzer.simplify(extents[dim] + 1);
  }
  return extents;
}

std::optional<ir::Layout> as_digits(Session& session, const IndexMap& map, ir::Type type) {
  const std::optional<Shape> shape = ir::as_ints(map.shape);
  if (!shape || ir::element_count(*shape) > kMostPoints / map.replicas) return std::nullopt;
  if (map.thread) return fragment_digits(map, *shape);
  const auto address = address_formula(session, map);
  return address ? memory_digits(*address, *shape, type) : std::nullopt;
}

bool keeps_pieces(Session& session, const IndexMap& map, ir::Type type) {
  constexpr int kPieceBits = 128;
  const std::optional<Shape> shape = ir::as_ints(map.shape);
  const auto address = address_formula(session, map);
  if (!shape || !address) return false;
  const int64_t width = std::max(1, kPieceBits / (type.bits() * type.lanes));
  return holds_everywhere(*shape, [&](const Shape& point) {
    Shape first = point;
    first.back() -= point.back() % width;
    return (*address)(first) % width == 0 &&
           (*address)(point) - (*address)(first) == point.back() % width;
  });
}

void require_distinct_places(Session& session, const IndexMap& map) {
  constexpr int64_t kMostChecked = 1 << 14;
  std::optional<Shape> shape = ir::as_ints(map.shape);
  if (!shape) return;
  // A corner of a large tensor stands for the rest.
  while (ir::element_count(*shape) > kMostChecked) *std::ranges::max_element(*shape) /= 2;
  const auto address = address_formula(session, map);
  std::unordered_set<int64_t> taken;
  const auto is_new = [&](const Shape& point) { return taken.insert((*address)(point)).second; };
  if (address && !holds_everywhere(*shape, is_new))
    session.refuse("this layout puts two elements in one place");
}

}  // namespace tirc::tilelang
