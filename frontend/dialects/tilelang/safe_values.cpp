#include "frontend/dialects/tilelang/safe_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontend/dialects/trace/arithmetic.h"
#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using namespace ir;

Expr is_inside(const View& view, const Exprs& indices) {
  Expr inside = boolean(true);
  for (size_t dim = 0; dim < indices.size(); ++dim)
    inside =
        logical_and(inside, logical_and(le(0, indices[dim]), lt(indices[dim], view.shape[dim])));
  return inside;
}

Exprs element_at(const Region& region, const std::vector<Var>& offsets) {
  Exprs indices = region.origin;
  auto next = offsets.begin();
  for (size_t dim = 0; dim < indices.size(); ++dim)
    if (!is_int(region.extents[dim], 1)) indices[dim] = indices[dim] + *next++;
  return indices;
}

// The copy may change what its own operands are computed from.
void name_operands(Region& region, const Stmt& at, Stmts& stmts) {
  for (Exprs* operands : {&region.origin, &region.extents})
    for (Expr& operand : *operands) {
      if (is_pure(operand)) continue;
      const Var name("index", operand.type());
      stmts.push_back(at.with(Let{name, operand}));
      operand = name;
    }
}

// Null unless `stmt` is a cp.async from the tensor.
const Call* as_piece_of(const Stmt& stmt, const Storage& tensor) {
  const Call* piece = as_call(stmt, Op::CpAsync);
  return piece && piece->args[1].as<Address>()->view.storage == tensor ? piece : nullptr;
}

class SafeReader : public Mutator {
 public:
  explicit SafeReader(const SafeValue& safe) : safe_(safe) {}

  Expr mutate_expr(const Expr& original) override {
    Expr expr = Mutator::mutate_expr(original);
    const auto* loaded = expr.as<Load>();
    if (!loaded || loaded->view.storage != safe_.tensor) return expr;
    return if_then_else(is_inside(loaded->view, loaded->indices), expr,
                        trace::convert(expr.type(), safe_.value));
  }

  Stmt mutate_stmt(const Stmt& original) override {
    Stmt stmt = Mutator::mutate_stmt(original);
    if (const auto* copy = stmt.as<Copy>(); copy && may_read_outside(copy->source)) {
      if (copy->op == Op::TileCopy) return pad(stmt, *copy);
      refuse(stmt);
    }
    if (const Call* piece = as_piece_of(stmt, safe_.tensor)) return pad_piece(stmt, *piece);
    if (const auto* reduce = stmt.as<Reduce>(); reduce && may_read_outside(reduce->source))
      refuse(stmt);
    if (const auto* scan = stmt.as<Scan>(); scan && may_read_outside(scan->source)) refuse(stmt);
    return stmt;
  }

 private:
  bool may_read_outside(const Region& region) const {
    const Region all = whole_region(region.view);
    return region.view.storage == safe_.tensor &&
           !(equal(region.origin, all.origin) && equal(region.extents, all.extents));
  }

  [[noreturn]] void refuse(const Stmt& stmt) const {
    throw CompileError(stmt.location(),
                       fmt::format("`{}` has a safe value in this block alone, which only T.copy "
                                   "and elements can read; copy the region to a tile first",
                                   safe_.tensor->name));
  }

  Stmt pad(const Stmt& stmt, Copy copy) const {
    Stmts stmts;
    name_operands(copy.source, stmt, stmts);
    name_operands(copy.destination, stmt, stmts);
    stmts.push_back(stmt.with(copy));
    Parallel loop;
    for (const Expr& extent : copy.destination.extents) {
      if (is_int(extent, 1)) continue;
      loop.vars.emplace_back("padded", kInt32);
      loop.extents.push_back(cast(kInt32, extent));
    }
    const View &from = copy.source.view, &to = copy.destination.view;
    const Exprs place = element_at(copy.destination, loop.vars);
    const Expr is_padding = logical_not(is_inside(from, element_at(copy.source, loop.vars)));
    const Expr value = trace::convert(to.type, trace::convert(from.type, safe_.value));
    loop.body =
        when(logical_and(is_padding, is_inside(to, place)), stmt.with(Store{to, place, value}));
    // Each thread has the whole of a local array.
    if (to.space() == Space::Local || loop.vars.empty()) {
      for (size_t dim = loop.vars.size(); dim-- > 0;)
        loop.body = stmt.with(For{loop.vars[dim], loop.extents[dim], loop.body, ForKind::Unrolled});
      stmts.push_back(loop.body);
    } else {
      stmts.push_back(stmt.with(loop));
    }
    return seq(stmts);
  }

  // The instruction itself can fill only with zeros.
  Stmt pad_piece(const Stmt& stmt, const Call& piece) const {
    const Address &to = *piece.args[0].as<Address>(), &from = *piece.args[1].as<Address>();
    const Expr value = reinterpret(to.view.type, trace::convert(from.view.type, safe_.value));
    const int64_t count =
        as_int(piece.args[2]).value_or(0) * 8 / (int64_t{to.view.type.bits()} * to.view.type.lanes);
    const Var lane("padded", kInt32);
    Exprs place = to.indices;
    place.back() = place.back() + lane;
    const Stmt fill = stmt.with(
        For{lane, int32(count), stmt.with(Store{to.view, place, value}), ForKind::Unrolled});
    return stmt.with(If{logical_and(piece.args[3], logical_not(is_inside(from.view, from.indices))),
                        fill, stmt});
  }

  const SafeValue& safe_;
};

bool touches(const Stmt& stmt, const Storage& storage) {
  bool found = false;
  rewrite_views(stmt, [&](const View& view) {
    found |= view.storage == storage;
    return view;
  });
  return found;
}

}  // namespace

Stmt with_safe_value(const Stmt& stmt, const SafeValue& safe) {
  return SafeReader(safe).mutate_stmt(stmt);
}

void set_safe_value(Function& function, const Var& block, const SafeValue& safe) {
  const auto is_chosen = [&](const Stmt& stmt) {
    return stmt.as<Kernel>() && stmt.as<Kernel>()->block_vars[0].same_as(block);
  };
  const bool is_read_elsewhere = contains(function.body, [&](const Stmt& stmt) {
    return stmt.as<Kernel>() && !is_chosen(stmt) && touches(stmt, safe.tensor);
  });
  const bool has_pieces = contains(
      function.body, [&](const Stmt& stmt) { return as_piece_of(stmt, safe.tensor) != nullptr; });
  const auto parameter = std::ranges::find(function.parameters, safe.tensor, &Parameter::tensor);
  const Type type = safe.tensor->type;
  // The bounds guard gives a parameter's value at no further cost.
  if (parameter != function.parameters.end() && !has_pieces && !type.is_emulated() &&
      type.lanes == 1) {
    if (!parameter->safe_value && !is_read_elsewhere) parameter->safe_value = safe.value;
    if (parameter->safe_value && equal(parameter->safe_value, safe.value)) return;
  }
  function.body = rewrite(function.body, [&](const Stmt& stmt) {
    return is_chosen(stmt) ? with_safe_value(stmt, safe) : stmt;
  });
}

void refuse_pieces(const Function& function, const Storage& tensor) {
  visit(function.body, [&](const Stmt& stmt) {
    if (as_piece_of(stmt, tensor))
      throw CompileError(
          stmt.location(),
          fmt::format("T.ptx_cp_async needs the safe value of `{}` to be given inside the kernel",
                      tensor->name));
  });
}

}  // namespace tirc::tilelang
