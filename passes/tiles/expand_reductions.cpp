#include "passes/tiles/expand_reductions.h"

#include <algorithm>
#include <cmath>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

constexpr int64_t kLargestScannedShare = 64;  // Elements, for each thread.

// The region's extents that are not 1, and that of `dim` in any case, after a leading 1.
struct Lines {
  Shape shape = {1};
  int dim = 0;

  Lines(const Region& region, int along, const Location& location) {
    const Shape extents =
        constant_shape(region.extents, location, fmt::format("'{}'", region.view.name()));
    for (int each = 0; each < extents.size(); ++each) {
      if (each == along) dim = shape.size();
      if (each == along || extents[each] != 1) shape.push_back(extents[each]);
    }
  }

  Shape others() const {
    Shape rest = shape;
    rest.erase(rest.begin() + dim);
    return rest;
  }

  Exprs element(Exprs line, const Expr& position) const {
    line.insert(line.begin() + dim, position);
    return line;
  }
};

// The element of `region` that pairs with `indices` of a tile of `shape`.
Exprs paired_element(const Region& region, const Shape& shape, const Exprs& indices) {
  Exprs offsets;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    if (shape[dim] != 1) offsets.push_back(indices[dim]);
  return element_of(region, offsets);
}

// Threads would each contribute a different part of their own array.
void refuse_local_operands(const Stmt& stmt) {
  for_each_own_access(stmt, [&](const Access& access) {
    if (access.form == Access::Form::Region && access.view.space() == Space::Local)
      throw CompileError(stmt.location(),
                         fmt::format("'{}' is local to one thread, so it can only be reduced into "
                                     "another local array",
                                     access.view.name()));
  });
}

// A sum in 16 bits would lose more the more of it one thread takes, which is tirc's choice.
Type working_type(const Reduce& reduce) {
  const Type type = reduce.destination.view.type;
  return reduce.combine == Op::Add && type.is_float() && type.bits() == 16
             ? kFloat32.with_lanes(type.lanes)
             : type;
}

Expr term_of(const Reduce& reduce, const Lines& lines, const Exprs& at) {
  const Expr term = cast(working_type(reduce),
                         load(reduce.source.view, paired_element(reduce.source, lines.shape, at)));
  return reduce.absolute ? call(Op::Abs, {term}) : term;
}

Stmt store_total(const Reduce& reduce, const Lines& lines, const Exprs& line, const Expr& total,
                 const Location& location) {
  const View& result = reduce.destination.view;
  const Exprs to = paired_element(reduce.destination, lines.others(), line);
  const Expr value = cast(result.type, total);
  return {Store{result, to, reduce.clear ? value : call(reduce.combine, {load(result, to), value})},
          location};
}

Stmt reduce_in_each_thread(Reduce reduce, const Location& location, Site& site) {
  if (Storage& source = reduce.source.view.storage; source == reduce.destination.view.storage) {
    Stmts stmts;
    source = snapshot(stmts, source, location, site);
    return seq({seq(stmts), reduce_in_each_thread(reduce, location, site)});
  }
  const Lines lines(reduce.source, reduce.dim, location);
  return in_each_thread(
      parallel_loop(index_constants(lines.others()), location, [&](const Exprs& line) {
        Stmts stmts;
        const View total =
            allocate_temporary(stmts, "total", Space::Local, working_type(reduce), {1}, location);
        const Expr so_far = load(total, {int32(0)});
        const auto set = [&](const Expr& value) {
          return Stmt(Store{total, {int32(0)}, value}, location);
        };
        const Var step("step", kInt32);
        const Expr next = term_of(reduce, lines, lines.element(line, step + 1));
        return seq({seq(stmts), set(term_of(reduce, lines, lines.element(line, int32(0)))),
                    Stmt(For{step, int32(lines.shape[lines.dim] - 1),
                             set(call(reduce.combine, {so_far, next}))},
                         location),
                    store_total(reduce, lines, line, so_far, location)});
      }));
}

Stmt scan_in_fragment(const Stmt& stmt, const Lines& lines, Site& site) {
  const Scan& scan = *stmt.as<Scan>();
  const View& result = scan.destination.view;
  Stmts stmts;
  const Region work = whole_region(allocate_temporary(
      stmts, result.name() + "_scan", Space::Fragment, result.type, lines.shape, stmt.location()));
  return seq({seq(stmts), copy_as_loop({scan.source, work}, stmt.location(), site),
              stmt.with(Scan{work, work, lines.dim, scan.combine, scan.reverse}),
              copy_as_loop({work, scan.destination}, stmt.location(), site)});
}

}  // namespace

Stmt expand_reduce(const Stmt& stmt, Site& site) {
  const Reduce& reduce = *stmt.as<Reduce>();
  const Location& location = stmt.location();
  if (is_thread_local(stmt)) return reduce_in_each_thread(reduce, location, site);
  refuse_local_operands(stmt);
  const Lines lines(reduce.source, reduce.dim, location);
  const View& result = reduce.destination.view;
  Stmts stmts;
  const View terms =
      allocate_temporary(stmts, reduce.source.view.name() + "_terms", Space::Fragment,
                         working_type(reduce), lines.shape, location);
  const View totals = allocate_temporary(stmts, result.name() + "_totals", Space::Fragment,
                                         terms.type, lines.others(), location);
  stmts.push_back(parallel_loop(terms.shape, location, [&](const Exprs& at) {
    return Stmt(Store{terms, at, term_of(reduce, lines, at)}, location);
  }));
  stmts.emplace_back(Reduce{whole_region(terms), whole_region(totals), lines.dim, reduce.combine},
                     location);
  stmts.push_back(parallel_loop(totals.shape, location, [&](const Exprs& at) {
    return store_total(reduce, lines, at, load(totals, at), location);
  }));
  return seq(stmts);
}

// A tile too large for registers is scanned in shared memory. A long line is cut into chunks, so
// that more threads take part: each chunk is scanned, then the chunks' ends, and then each chunk
// gets the end before it.
Stmt expand_scan(const Stmt& stmt, Site& site) {
  refuse_local_operands(stmt);
  const Scan& scan = *stmt.as<Scan>();
  const Location& location = stmt.location();
  const Lines lines(scan.source, scan.dim, location);
  if (element_count(lines.shape) <= kLargestScannedShare * site.thread_count())
    return scan_in_fragment(stmt, lines, site);
  const int64_t length = lines.shape[lines.dim];
  const int64_t most_chunks =
      std::min<int64_t>(site.thread_count() / element_count(lines.others()), std::sqrt(length));
  const int64_t chunk = most_chunks > 1 ? ((length + most_chunks - 1) / most_chunks) | 1 : length;
  const int64_t chunks = (length + chunk - 1) / chunk;

  Stmts stmts;
  const View work = allocate_temporary(stmts, scan.destination.view.name() + "_scan", Space::Shared,
                                       scan.destination.view.type, lines.shape, location);
  stmts.push_back(copy_as_loop({scan.source, whole_region(work)}, location, site));
  // For `count` positions in each of `groups` of every line, in order, absorbs an earlier position.
  const auto sweep = [&](int64_t groups, int64_t count, const auto& positions) {
    if (groups < 1 || count < 1) return;
    Shape shape = lines.others();
    shape.push_back(groups);
    stmts.push_back(parallel_loop(index_constants(shape), location, [&](Exprs line) {
      const Var step("step", kInt32);
      const auto [earlier, later] = positions(line.back(), step);
      line.pop_back();
      const auto at = [&](const Expr& position) {
        return lines.element(line, scan.reverse ? length - 1 - position : position);
      };
      const Expr value = call(scan.combine, {load(work, at(earlier)), load(work, at(later))});
      return Stmt(For{step, int32(count),
                      when(lt(later, length), {Store{work, at(later), value}, location})},
                  location);
    }));
  };
  sweep(chunks, chunk - 1, [&](const Expr& group, const Expr& step) {
    return std::pair(group * chunk + step, group * chunk + step + 1);
  });
  sweep(1, chunks - 1, [&](const Expr&, const Expr& step) {
    return std::pair((step + 1) * chunk - 1, (step + 2) * chunk - 1);
  });
  sweep(chunks - 1, chunk - 1, [&](const Expr& group, const Expr& step) {
    return std::pair((group + 1) * chunk - 1, (group + 1) * chunk + step);
  });
  stmts.push_back(copy_as_loop({whole_region(work), scan.destination}, location, site));
  return seq(stmts);
}

}  // namespace tirc::passes
