#include "frontend/dialects/trace/indices.h"

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/eval/objects.h"
#include "ir/arith/scoped_mutator.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Op;

// Whether every term of `index` has a minus sign.
bool is_written_negative(Builder& builder, const Expr& index) {
  if (const auto number = ir::as_int(index)) return *number <= 0;
  const auto* call = index.as<ir::Call>();
  if (!call) return false;
  const auto negative = [&](int at) { return is_written_negative(builder, call->args[at]); };
  const auto positive = [&](int at) { return builder.can_prove(ir::le(0, call->args[at])); };
  switch (call->op) {
    case Op::Neg:
      return true;
    case Op::Cast:
      return call->args[0].type().is_signed() && negative(0);
    case Op::Add:
    case Op::Max:
      return negative(0) && negative(1);
    case Op::Sub:
    case Op::Div:
    case Op::FloorDiv:
      return negative(0) && positive(1);
    case Op::BitNot:
      return positive(0);
    case Op::Mul:
    case Op::Min:
      return negative(0) || negative(1);
    case Op::Select:
    case Op::IfThenElse:
      return negative(1) && negative(2);
    default:
      return false;
  }
}

// As `-i` and `-n - 1`, which have a minus sign of their own. `start - i` has none, even if `start`
// is 0.
bool starts_with_minus(const Expr& index) {
  if (const ir::Call* difference = ir::as_call(index, Op::Sub))
    return starts_with_minus(difference->args[0]) && ir::as_int(difference->args[1]) >= 0;
  return ir::as_call(index, Op::Neg) != nullptr;
}

bool may_subtract(const Expr& index) {
  return ir::contains(index, [](const Expr& part) {
    return ir::as_int(part).value_or(0) < 0 || ir::as_call(part, Op::Sub) ||
           ir::as_call(part, Op::Neg);
  });
}

// Finds the first access that lies wholly before its buffer.
class AccessBeforeStart : public ir::ScopedMutator {
 public:
  explicit AccessBeforeStart(ir::Function function) { run(function); }

  Expr mutate_expr(const Expr& expr) override {
    if (const auto* load = expr.as<ir::Load>()) check(load->view, load->indices);
    if (const auto* address = expr.as<ir::Address>()) check(address->view, address->indices);
    return ScopedMutator::mutate_expr(expr);
  }

  ir::Stmt mutate_stmt(const ir::Stmt& stmt) override {
    location_ = stmt.location();
    if (const auto* store = stmt.as<ir::Store>()) check(store->view, store->indices);
    if (const auto* copy = stmt.as<ir::Copy>())
      for (const ir::Region& region : {copy->source, copy->destination})
        for (size_t dim = 0; dim < region.origin.size(); ++dim)
          if (analyzer().can_prove(ir::lt(region.origin[dim], 0)))
            check(region.view, {region.origin[dim] + region.extents[dim] - 1});
    return ScopedMutator::mutate_stmt(stmt);
  }

  std::optional<std::pair<Location, std::string>> found;  // With the buffer's name.

 private:
  void check(const ir::View& view, const ir::Exprs& indices) {
    for (const Expr& index : indices)
      if (!found && analyzer().can_prove(ir::lt(index, 0))) found = {location_, view.name()};
  }

  Location location_;
};

// A guard that never holds, as in `if i > 0: A[i - 1]` with one iteration, makes it harmless.
void refuse_accesses_before_start(ir::Function& function) {
  if (!AccessBeforeStart(function).found) return;
  ir::Function reachable = function;
  ir::simplify(reachable);
  if (const auto found = AccessBeforeStart(reachable).found)
    throw CompileError(
        found->first,
        fmt::format("an index of `{}` is always negative here, so it lies before the buffer; to "
                    "count from the end add the extent, and to skip the access guard it",
                    found->second));
}

// What `index` means along a dimension of this extent.
Expr to_position(Session& session, const Dialect& dialect, const Value& index, const Expr& extent) {
  Expr position = to_index(session, index, "an index");
  if (!dialect.counts_from_end) return position;
  Builder& builder = session.builder("a buffer");
  const Expr written = builder.expand(position);
  if (is_written_negative(builder, written) && builder.can_prove(ir::lt(position, 0))) {
    position = position + extent;
    if (builder.can_prove(ir::le(0, position))) return position;
  } else if (starts_with_minus(written) && !builder.can_prove(ir::le(0, position))) {
    return position + ir::cast(position.type(), ir::lt(position, 0)) * extent;
  }
  if (may_subtract(written)) builder.finish_once(refuse_accesses_before_start);
  return position;
}

Expr to_step(Session& session, const Dialect& dialect, const Value& written) {
  if (written.is_none()) return ir::int32(1);
  if (!dialect.slices_have_steps) {
    if (to_constant(session, written, "a slice's step") != 1)
      session.raise("RuntimeError", "a slice of a buffer cannot have a step");
    return ir::int32(1);
  }
  Expr step = to_index(session, written, "an index");
  if (ir::is_int(step, 0)) session.refuse("a slice's step cannot be zero");
  return step;
}

Expr slice_extent(Session& session, const Dialect& dialect, const Expr& length, const Expr& step) {
  Builder& builder = session.builder("a buffer");
  if (dialect.slices_have_steps) return builder.simplify(ir::ceildiv(length, step));
  const Expr extent = builder.simplify(length);
  const std::optional<int64_t> count = ir::as_int(extent);
  if (count && *count < 0) session.refuse("this slice ends {} before it starts", -*count);
  return count ? ir::index_constant(*count) : extent;
}

}  // namespace

Values to_subscripts(Session& session, const Value& index, const std::string& name,
                     const ir::Exprs& shape) {
  Values indices = items_of(index);
  if (indices.size() != shape.size())
    session.refuse("`{}` has the shape {} and takes {} {}, not {}", name, describe(shape),
                   shape.size(), shape.size() == 1 ? "index" : "indices", indices.size());
  return indices;
}

Subscript read_subscript(Session& session, const Dialect& dialect, const Values& items,
                         const ir::Exprs& shape) {
  const ir::Exprs ones(items.size(), ir::int32(1));
  Subscript box{ir::Exprs(items.size(), ir::int32(0)), ones, ones};
  for (size_t dim = 0; dim < items.size(); ++dim) {
    const auto position = [&](const Value& index) {
      return to_position(session, dialect, index, shape[dim]);
    };
    const auto* slice = items[dim].as<eval::Slice>();
    if (!slice) {
      box.origin[dim] = position(items[dim]);
      continue;
    }
    box.is_sliced = true;
    box.steps[dim] = to_step(session, dialect, slice->step);
    if (!slice->start.is_none()) box.origin[dim] = position(slice->start);
    const Expr stop = slice->stop.is_none() ? shape[dim] : position(slice->stop);
    box.extents[dim] = slice_extent(session, dialect, stop - box.origin[dim], box.steps[dim]);
  }
  return box;
}

}  // namespace tirc::trace
