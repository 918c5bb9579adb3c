#include <algorithm>
#include <cmath>

#include "passes/analysis/accesses.h"
#include "passes/analysis/addressing.h"
#include "passes/analysis/allocations.h"
#include "passes/analysis/uniformity.h"
#include "passes/declarations.h"
#include "passes/tiles/expand_gemm.h"
#include "passes/tiles/tile_loops.h"

namespace tirc::passes {
namespace {

// A dynamic loop whose bound is no larger is given a static layout and a mask.
constexpr int64_t kLargestMaskedLoop = 1 << 16;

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

// Makes every thread run all the iterations of a Parallel loop.
Stmt in_each_thread(const Stmt& loop) {
  const Parallel& parallel = *loop.as<Parallel>();
  Stmt nest = parallel.body;
  for (size_t dim = parallel.vars.size(); dim-- > 0;) {
    const bool innermost = dim + 1 == parallel.vars.size() && as_int(parallel.extents[dim]);
    nest = loop.with(For{parallel.vars[dim], parallel.extents[dim], nest,
                         innermost ? ForKind::Vectorized : ForKind::Serial});
  }
  return nest;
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

Expr term_of(const Reduce& reduce, const Lines& lines, const Exprs& at) {
  const Expr term = cast(reduce.destination.view.type,
                         load(reduce.source.view, paired_element(reduce.source, lines.shape, at)));
  return reduce.absolute ? call(Op::Abs, {term}) : term;
}

Stmt store_total(const Reduce& reduce, const Lines& lines, const Exprs& line, const Expr& total,
                 const Location& location) {
  const View& result = reduce.destination.view;
  const Exprs to = paired_element(reduce.destination, lines.others(), line);
  return {Store{result, to, reduce.clear ? total : call(reduce.combine, {load(result, to), total})},
          location};
}

Stmt reduce_in_each_thread(const Reduce& reduce, const Location& location) {
  const Lines lines(reduce.source, reduce.dim, location);
  return in_each_thread(
      parallel_loop(index_constants(lines.others()), location, [&](const Exprs& line) {
        Stmts stmts;
        const View total = allocate_temporary(stmts, "total", Space::Local,
                                              reduce.destination.view.type, {1}, location);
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

Stmt expand_reduce(const Reduce& reduce, const Location& location) {
  const Lines lines(reduce.source, reduce.dim, location);
  const View& result = reduce.destination.view;
  Stmts stmts;
  const View terms = allocate_temporary(stmts, reduce.source.view.name() + "_terms",
                                        Space::Fragment, result.type, lines.shape, location);
  const View totals = allocate_temporary(stmts, result.name() + "_totals", Space::Fragment,
                                         result.type, lines.others(), location);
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

// Scans each line in shared memory. A long line is cut into chunks, so that more threads take part:
// each chunk is scanned, then the chunks' ends, and then each chunk gets the end before it.
Stmt expand_scan(const Scan& scan, const Location& location, Site& site) {
  const Lines lines(scan.source, scan.dim, location);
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

bool may_overlap(const Copy& copy) {
  return copy.source.view.storage == copy.destination.view.storage &&
         copy.source.view.space() != Space::Local;
}

// An atomic that all threads aim at one region updates each element once, whatever its source.
bool adds_once(const Copy& copy, const Site& site) {
  if (!info(copy.op).traits.atomic) return false;
  const Uniformity uniformity(site.kernel());
  const std::span<const Stmt> owners = site.device_owners();
  return uniformity.is_uniform(address(copy.destination.view, copy.destination.origin)) &&
         std::none_of(owners.begin(), owners.end(),
                      [&](const Stmt& owner) { return uniformity.diverges(owner); });
}

Stmt expand_copy(const Copy& copy, const Location& location, Site& site) {
  const Space from = copy.source.view.space(), to = copy.destination.view.space();
  if (!info(copy.op).traits.atomic && ((from == Space::Global && to == Space::Shared) ||
                                       (from == Space::Shared && to == Space::Global)))
    return {};
  // All of the source is read before any of the destination is written.
  if (const auto shape = as_ints(spanned_extents(copy.source));
      shape && !shape->empty() && may_overlap(copy) && from != Space::Global) {
    Stmts stmts;
    const Region held =
        whole_region(allocate_temporary(stmts, copy.source.view.name() + "_moved", Space::Fragment,
                                        copy.source.view.type, *shape, location));
    stmts.push_back(copy_as_loop({copy.source, held}, location, site));
    stmts.push_back(copy_as_loop({held, copy.destination, copy.op}, location, site));
    return seq(stmts);
  }
  Stmt loop = copy_as_loop(copy, location, site);
  const bool is_own = (from == Space::Local && !adds_once(copy, site)) || to == Space::Local;
  return is_own ? in_each_thread(loop) : loop;
}

Stmt bound_extents(const Stmt& stmt, Analyzer& analyzer) {
  Parallel loop = *stmt.as<Parallel>();
  double iterations = 1;
  for (size_t dim = 0; dim < loop.extents.size(); ++dim) {
    const Expr extent = loop.extents[dim];
    const int64_t most = analyzer.bounds(extent).max;
    if (most <= 0) return seq({});
    iterations *= static_cast<double>(most);
    if (as_int(extent)) continue;
    loop.extents[dim] = index_constant(most);
    loop.body = when(lt(loop.vars[dim], extent), loop.body);
  }
  const bool masked = !as_ints(stmt.as<Parallel>()->extents) && iterations <= kLargestMaskedLoop;
  return masked ? stmt.with(loop) : stmt;
}

// A tile statement or a loop evaluates its origins and extents once, but later passes repeat them.
// This names, ahead of it, those that its own stores could change.
class OperandNamer : public Mutator {
 public:
  static Stmt run(const Stmt& stmt, const Function& function) {
    OperandNamer namer;
    namer.location_ = stmt.location();
    namer.written_ = written_storages(stmt, function);
    const Stmt named = namer.mutate_stmt(stmt);
    return seq({seq(namer.lets_), named});
  }

  Expr mutate_expr(const Expr& expr) override {
    if (expr.type() == kPointer || is_independent(expr, {}, written_)) return expr;
    Var name("operand", expr.type());
    lets_.emplace_back(Let{name, expr}, location_);
    return name;
  }

 protected:
  Stmt mutate_body(const Stmt& /*owner*/, const Stmt& body) override { return body; }

 private:
  Location location_;
  IdSet written_;
  Stmts lets_;
};

// An element of a wider view must lie in one piece, so a shared layout that would cut it gives way.
Stmt without_cutting_layouts(const Stmt& body) {
  return edit_allocations(body, [&](Allocate& allocate) {
    const std::optional<Layout>& layout = allocate.layout;
    if (!layout || layout->shape.empty() || allocate.storage->space != Space::Shared) return;
    const int64_t run = layout->contiguous_run(layout->shape.size() - 1);
    const bool cuts = any_access(body, [&](const Access& access) {
      return access.view.storage == allocate.storage &&
             run * allocate.storage->type.bytes() % access.view.type.bytes() != 0;
    });
    if (cuts) allocate.layout.reset();
  });
}

}  // namespace

void expand_tile_operations(Module& module, const PassContext& context) {
  module.host.body = without_cutting_layouts(module.host.body);
  module.host.body = rewrite(module.host.body, [&](const Stmt& stmt) {
    const bool may_repeat = is_collective(stmt) || is_thread_local(stmt) ||
                            (stmt.as<For>() && !is_pure(stmt.as<For>()->extent));
    return may_repeat ? OperandNamer::run(stmt, module.host) : stmt;
  });
  Site::rewrite_device_code(module, [&](const Stmt& stmt, Site& site) -> Stmt {
    if (const auto* copy = stmt.as<Copy>()) return expand_copy(*copy, stmt.location(), site);
    const auto* reduce = stmt.as<Reduce>();
    if (reduce && is_thread_local(stmt)) return reduce_in_each_thread(*reduce, stmt.location());
    if (reduce || stmt.as<Scan>()) refuse_local_operands(stmt);
    if (reduce) return expand_reduce(*reduce, stmt.location());
    if (const auto* scan = stmt.as<Scan>()) return expand_scan(*scan, stmt.location(), site);
    return stmt.as<Gemm>() ? expand_gemm(stmt, site, context) : Stmt();
  });
  Site::rewrite_device_code(module, [](const Stmt& stmt, Site& site) {
    return stmt.as<Parallel>() ? bound_extents(stmt, site.analyzer()) : Stmt();
  });
}

}  // namespace tirc::passes
