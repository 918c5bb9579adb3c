#include <bit>
#include <limits>

#include "passes/analysis/thread_layouts.h"
#include "passes/passes.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// What stands in for padding: it changes no result.
Expr identity_of(Op combine, Type type) {
  const double infinity = std::numeric_limits<double>::infinity();
  if (type.is_float()) {
    if (combine == Op::Min || combine == Op::Max)
      return float_constant(type, std::numeric_limits<double>::quiet_NaN());
    if (combine == Op::MinNan || combine == Op::MaxNan)
      return float_constant(type, combine == Op::MinNan ? infinity : -infinity);
    return float_constant(type, combine == Op::Mul ? 1.0 : -0.0);
  }
  const uint64_t lowest = type.is_signed() ? uint64_t{1} << (type.bits() - 1) : 0;
  switch (combine) {
    case Op::Max:
      return constant(type, lowest);
    case Op::Min:
      return constant(type, lowest - 1);
    case Op::Mul:
    case Op::And:
      return constant(type, 1);
    case Op::BitAnd:
      return constant(type, -1);
    default:
      return constant(type, 0);
  }
}

class ReductionLowerer {
 public:
  ReductionLowerer(const Stmt& stmt, Site& site)
      : reduce_(*stmt.as<Reduce>()),
        location_(stmt.location()),
        site_(site),
        terms_(*site.layout(reduce_.source.view.storage)),
        totals_(*site.layout(reduce_.destination.view.storage)) {}

  Stmt run() {
    combine_registers();
    // The number of this thread's part of a line, among those that shuffles could not reach.
    Expr part = int32(0), sends = boolean(true);
    int64_t parts = 1, place = 1;
    for (const Digit& digit : terms_.thread) {
      int64_t extent = digit.extent;
      for (; digit.dim == reduce_.dim && extent % 2 == 0 && within_warp(place);
           extent /= 2, place *= 2) {
        combine_lanes(place);
        sends = logical_and(sends, eq(site_.thread_index() / place % 2, 0));
      }
      if (digit.dim == reduce_.dim) {
        part = part + site_.thread_index() / place % extent * parts;
        parts *= extent;
      }
      place *= extent;
    }
    if (parts > 1)
      combine_parts(part, parts, logical_and(sends, terms_.is_first_replica(site_.thread_index())));
    return seq(stmts_);
  }

 private:
  const View& result() const { return reduce_.destination.view; }

  bool within_warp(int64_t place) const {
    return site_.thread_count() % kWarpSize == 0 && place < kWarpSize &&
           std::has_single_bit<uint64_t>(place);
  }

  // As a balanced tree, which is both shorter and more accurate than a chain.
  Expr combined(std::span<const Expr> values) const {
    if (values.size() == 1) return values[0];
    const size_t half = values.size() / 2;
    return call(reduce_.combine, {combined(values.first(half)), combined(values.subspan(half))});
  }

  void set_total(int64_t slot, const Expr& value) {
    stmts_.emplace_back(Store{result(), slot_indices(totals_, slot), value}, location_);
  }

  void combine_registers() {
    const int dim = reduce_.dim;
    const bool padded = terms_.padded_extent(dim) != terms_.shape[dim];
    std::vector<Exprs> lines(totals_.slots());
    for (int64_t slot = 0; slot < terms_.slots(); ++slot) {
      Expr term = load(reduce_.source.view, slot_indices(terms_, slot));
      if (padded)
        term = select(
            lt(terms_.coordinates(site_.thread_index(), int32(slot))[dim], terms_.shape[dim]), term,
            identity_of(reduce_.combine, term.type()));
      Shape line = terms_.coordinates(0, slot);
      line.erase(line.begin() + dim);
      lines[totals_.slot_of(line)].push_back(term);
    }
    for (int64_t slot = 0; slot < totals_.slots(); ++slot) set_total(slot, combined(lines[slot]));
  }

  void combine_lanes(int64_t distance) {
    for (int64_t slot = 0; slot < totals_.slots(); ++slot) {
      const Expr own = load(result(), slot_indices(totals_, slot));
      const Expr other = call(Op::ShuffleXor, {int32(-1), own, int32(distance), int32(kWarpSize)});
      set_total(slot, call(reduce_.combine, {own, other}));
    }
  }

  void combine_parts(const Expr& part, int64_t parts, const Expr& sends) {
    Shape padded;
    for (int dim = 0; dim < totals_.shape.size(); ++dim)
      padded.push_back(totals_.padded_extent(dim));
    const Layout lines = row_major_layout(padded);
    const View exchange = allocate_temporary(stmts_, result().name() + "_parts", Space::Shared,
                                             result().type, {parts, lines.slots()}, location_);
    const auto line = [&](const Expr& slot) {
      return lines.slot_of(totals_.coordinates(site_.thread_index(), slot));
    };
    const auto total = [&](const Expr& slot) { return totals_.coordinates(int32(0), slot); };
    stmts_.push_back(for_each_piece(site_, totals_.slots(), location_, [&](const Expr& slot) {
      return when(sends,
                  {Store{exchange, {part, line(slot)}, load(result(), total(slot))}, location_});
    }));
    stmts_.push_back(for_each_piece(site_, totals_.slots(), location_, [&](const Expr& slot) {
      Exprs values;
      for (int64_t each = 0; each < parts; ++each)
        values.push_back(load(exchange, {int32(each), line(slot)}));
      return Stmt(Store{result(), total(slot), combined(values)}, location_);
    }));
  }

  const Reduce& reduce_;
  const Location& location_;
  Site& site_;
  const Layout terms_;
  const Layout totals_;
  Stmts stmts_;
};

}  // namespace

void lower_reductions(Module& module, const PassContext& /*context*/) {
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    return stmt.as<Reduce>() ? ReductionLowerer(stmt, site).run() : Stmt();
  });
}

}  // namespace tirc::passes
