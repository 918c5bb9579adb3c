#include "passes/tiles/tile_loops.h"

#include "passes/analysis/addressing.h"

namespace tirc::passes {

Stmt parallel_loop(const Exprs& extents, const Location& location,
                   FunctionRef<Stmt(const Exprs& indices)> body) {
  Parallel loop;
  for (const Expr& extent : extents) {
    loop.vars.emplace_back(std::string(1, static_cast<char>('i' + loop.vars.size() % 8)), kInt32);
    loop.extents.push_back(cast(kInt32, extent));
  }
  loop.body = body(Exprs(loop.vars.begin(), loop.vars.end()));
  if (extents.empty()) loop.vars = {Var("i", kInt32)}, loop.extents = {int32(1)};
  return {loop, location};
}

Exprs spanned_extents(const Region& region) {
  Exprs extents;
  for (const int dim : spanned_dims(region)) extents.push_back(region.extents[dim]);
  return extents;
}

Stmt copy_as_loop(const Copy& copy, const Location& location, Site& site) {
  const Exprs extents =
      spanned_extents(as_ints(copy.source.extents) ? copy.source : copy.destination);
  return parallel_loop(extents, location, [&](const Exprs& indices) {
    Analyzer& analyzer = site.analyzer();
    const Analyzer::Scope scope(analyzer);
    for (size_t i = 0; i < indices.size(); ++i)
      analyzer.bind_range(Var(indices[i]), cast(kInt32, extents[i]));
    // guard-bounds masks global accesses, unless it is turned off; a copy is masked even then.
    const auto mask = [&](const View& view, const Exprs& element) {
      const bool guarded = view.space() == Space::Global && site.function().options.guard_bounds;
      return guarded ? boolean(true) : in_bounds(view, element, analyzer);
    };
    const View &source = copy.source.view, &destination = copy.destination.view;
    const Exprs from = element_of(copy.source, indices), to = element_of(copy.destination, indices);
    const Expr value = cast(destination.type,
                            if_then_else(mask(source, from), load(source, from, source.type.lanes),
                                         safe_value(source, site.function())));
    if (!info(copy.op).traits.atomic)
      return when(mask(destination, to), {Store{destination, to, value}, location});
    const Expr order = int32(static_cast<int>(copy.order));
    return when(mask(destination, to),
                perform(location, copy.op, {address(destination, to), value, order}));
  });
}

View allocate_temporary(Stmts& stmts, const std::string& name, Space space, Type type,
                        const Shape& shape, const Location& location) {
  const Storage storage = make_storage(name, space, type, index_constants(shape), location);
  stmts.emplace_back(Allocate{storage}, location);
  return whole(storage);
}

bool has_ordered_effect(const Stmt& stmt) {
  return contains_expr(stmt, [](const Expr& expr) {
    const auto* called = expr.as<Call>();
    return called && info(called->op).traits.has_effect && called->op != Op::AtomicAdd &&
           called->op != Op::Assume && !is_private_atomic(expr);
  });
}

bool has_sequential_loop(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) { return is_sequential_loop(each); });
}

bool is_private_atomic(const Expr& expr) {
  const auto* called = expr.as<Call>();
  const auto* target =
      called && info(called->op).traits.atomic ? called->args[0].as<Address>() : nullptr;
  return target && target->view.space() == Space::Local;
}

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

Storage snapshot(Stmts& stmts, const Storage& storage, const Location& location, Site& site) {
  const View copy = allocate_temporary(stmts, storage->name + "_before", storage->space,
                                       storage->type, as_ints(storage->shape).value(), location);
  const Stmt loop =
      copy_as_loop({whole_region(whole(storage)), whole_region(copy)}, location, site);
  stmts.push_back(storage->space == Space::Local ? in_each_thread(loop) : loop);
  return copy.storage;
}

}  // namespace tirc::passes
