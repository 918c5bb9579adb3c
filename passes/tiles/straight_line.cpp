#include "passes/tiles/straight_line.h"

#include <algorithm>

#include "ir/local_arrays.h"
#include "passes/analysis/effects.h"

namespace tirc::passes {
namespace {

bool share_bytes(const Allocate& a, const Allocate& b) {
  const auto ends_before = [](const Allocate& first, const Allocate& second) {
    const std::optional<Shape> known =
        as_ints({first.byte_offset, first.storage->shape[0], second.byte_offset});
    return known && (*known)[0] + (*known)[1] * first.storage->type.bytes() <= (*known)[2];
  };
  return !a.byte_offset || !b.byte_offset || (!ends_before(a, b) && !ends_before(b, a));
}

void add_slice(Slices& slices, const Access& access) {
  if (access.form == Access::Form::Element)
    slices.emplace_back(access.view, access.indices[0], access.lanes);
  else
    slices.emplace_back(access.view.storage);
}

Expr map_loads(const Expr& expr, const Expr& guard, LoadChange change) {
  if (const auto* loaded = expr.as<Load>()) {
    const Expr index = map_loads(loaded->indices[0], guard, change);
    if (Expr other = loaded->view.space() == Space::Local ? Expr() : change(expr, guard))
      return other;
    return index.same_as(loaded->indices[0]) ? expr
                                             : load(loaded->view, {index}, expr.type().lanes);
  }
  const auto* called = expr.as<Call>();
  if (!called) return expr;
  const bool is_lazy =
      called->op == Op::IfThenElse || called->op == Op::And || called->op == Op::Or;
  Exprs args = called->args;
  bool changed = false;
  for (size_t i = 0; i < args.size(); ++i) {
    if (!args[i].as<Load>() && !args[i].as<Call>()) continue;
    Expr reached = guard;
    if (is_lazy && i > 0) {
      const Expr& test = called->args[0];
      reached = logical_and(guard, i == 2 || called->op == Op::Or ? logical_not(test) : test);
    }
    args[i] = map_loads(args[i], reached, change);
    changed |= !args[i].same_as(called->args[i]);
  }
  if (!changed) return expr;
  const auto is_zero = [](const Expr& value) {
    const Call* vector = as_call(value, Op::MakeVector);
    return vector ? std::ranges::all_of(vector->args, has_zero_bits) : has_zero_bits(value);
  };
  // The replacement is already zero where the test fails.
  if (called->op == Op::IfThenElse && called->args[1].as<Load>() && !args[1].as<Load>() &&
      is_zero(args[2]))
    return args[1];
  return call(expr.type(), called->op, args);
}

Stmt map_store_loads(const Stmt& stmt, const Expr& guard, LoadChange change) {
  if (const auto* branch = stmt.as<If>()) {
    const Expr condition = map_loads(branch->condition, guard, change);
    return stmt.with(If{condition, map_store_loads(branch->then_body,
                                                   logical_and(guard, branch->condition), change)});
  }
  const Store& store = *stmt.as<Store>();
  const Expr index = map_loads(store.indices[0], guard, change);
  return stmt.with(Store{store.view, {index}, map_loads(store.value, guard, change)});
}

}  // namespace

// The simplifier leaves a constant term last.
Slice::Slice(const View& of, const Expr& index, int count) : view(of), base(index), lanes(count) {
  const Call* sum = as_call(index, Op::Add) ? index.as<Call>() : as_call(index, Op::Sub);
  const std::optional<int64_t> term = as_int(sum ? sum->args[1] : index);
  if (!term) return;
  base = sum ? sum->args[0] : constant(index.type(), 0);
  offset = sum && sum->op == Op::Sub ? -*term : *term;
}

bool Slice::has_base_of(const Slice& other) const {
  return view.storage == other.view.storage && view.type == other.view.type && base && other.base &&
         equal(base, other.base);
}

bool may_overlap(const Slice& a, const Slice& b, const Site& site) {
  if (a.view.space() != b.view.space()) return false;
  if (a.view.storage == b.view.storage)
    return !a.has_base_of(b) || !is_pure(a.base) ||
           (a.offset < b.offset + b.lanes && b.offset < a.offset + a.lanes);
  if (a.view.space() == Space::Shared)
    return share_bytes(site.allocation(a.view.storage), site.allocation(b.view.storage));
  return may_alias(a.view.storage, b.view.storage, site.function());
}

bool may_overlap(const Slices& some, const Slices& others, const Site& site) {
  for (const Slice& a : some)
    for (const Slice& b : others)
      if (may_overlap(a, b, site)) return true;
  return false;
}

Slices reads_of(const Expr& expr) {
  Slices slices;
  for_each_access(expr, [&](const Access& access) { add_slice(slices, access); });
  return slices;
}

Slices reads_of(const Stmt& stmt) {
  Slices slices;
  for_each_access(stmt, [&](const Access& access) {
    if (access.reads) add_slice(slices, access);
  });
  return slices;
}

Slices writes_of(const Stmt& stmt) {
  Slices slices;
  visit(stmt, [&](const Stmt& each) {
    if (const auto* allocate = each.as<Allocate>()) slices.emplace_back(allocate->storage);
    if (const auto* store = each.as<Store>())
      slices.emplace_back(store->view, store->indices[0], store->value.type().lanes);
  });
  return slices;
}

bool is_fence(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) {
    bool found = !each.as<Seq>() && !each.as<Let>() && !each.as<Allocate>() && !each.as<Store>() &&
                 !each.as<If>();
    for_each_expr(each, [&](const Expr& expr) { found = found || has_effect(expr); });
    return found;
  });
}

GuardedStore as_guarded_store(const Stmt& stmt) {
  if (stmt.as<Store>()) return {boolean(true), stmt};
  const auto* branch = stmt.as<If>();
  if (!branch || !is_empty(branch->else_body)) return {};
  GuardedStore inner = as_guarded_store(branch->then_body);
  if (inner.stmt) inner.guard = logical_and(branch->condition, inner.guard);
  return inner;
}

Stmt map_loads(const Stmt& stmt, LoadChange change) {
  if (const auto* let = stmt.as<Let>())
    return stmt.with(Let{let->var, map_loads(let->value, boolean(true), change)});
  return as_guarded_store(stmt).stmt ? map_store_loads(stmt, boolean(true), change) : stmt;
}

Expr load_or_zero(const Expr& guard, const Expr& load) {
  return if_then_else(guard, load, constant(load.type(), 0));
}

bool loads_from_memory(const Expr& value) {
  return contains(value, [](const Expr& each) {
    const auto* loaded = each.as<Load>();
    return loaded && (loaded->view.space() != Space::Local || !as_int(loaded->indices[0]));
  });
}

int64_t instruction_count(const Stmt& body) {
  constexpr int kPerInstruction = 4, kPerLibraryCall = 12 * kPerInstruction;
  int64_t cost = 2 * kPerInstruction;
  visit_exprs(body, [&](const Expr& expr) {
    const auto* called = expr.as<Call>();
    if (expr.as<Load>() && expr.as<Load>()->view.space() != Space::Local) cost += kPerInstruction;
    if (!called || called->op == Op::ExtractLane || called->op == Op::MakeVector) return;
    const bool is_long =
        called->op == Op::Div || (called->op >= Op::Exp && called->op <= Op::Hypot);
    if (called->op == Op::CallExtern) cost += kPerLibraryCall;
    cost += !expr.type().is_float() ? 1 : is_long ? kPerLibraryCall : kPerInstruction;
  });
  return cost / kPerInstruction;
}

int lookahead_bytes(const Stmt& stmt) {
  constexpr int64_t kFewest = 8, kMost = 128, kForAddresses = 48, kRegisterFile = 65536;
  constexpr int64_t kMostRegisters = 255;
  // With more than this, a kernel that could have many blocks resident would lose some.
  constexpr int64_t kModest = 80;
  // Smaller arrays are the temporaries of one run.
  constexpr int64_t kSmallestHeld = 16;
  const Kernel& kernel = *stmt.as<Kernel>();
  const int blocks = kernel.options.min_blocks_per_sm;
  int64_t spare = std::min(blocks > 0 ? kMostRegisters : kModest,
                           kRegisterFile / std::max(blocks, 1) / kernel.threads[0]) -
                  kForAddresses;
  visit(stmt, [&](const Stmt& each) {
    if (as_call(each, Op::LowerRegisters)) spare = 0;
    const auto* allocate = each.as<Allocate>();
    if (!allocate || allocate->storage->space != Space::Local) return;
    const int64_t registers = constant_bytes(allocate->storage).value_or(0) / 4;
    if (registers >= kSmallestHeld) spare -= registers;
  });
  return static_cast<int>(4 * std::clamp(spare, kFewest, kMost));
}

}  // namespace tirc::passes
