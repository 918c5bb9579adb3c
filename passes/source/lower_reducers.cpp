// A reducer is a fragment that many iterations of a Parallel loop update, `R[i] = R[i] + x`. Those
// iterations are not independent, so each update is sent elsewhere, and combined in after the loop:
//
//   declare_reducer(address(R[0]), "add", 0.0)     terms = allocate(float32, [8, 64], ...)
//   for i, j in parallel([8, 64]):           ->    for i, j in parallel([8, 64]):
//       R[i] = R[i] + A[i, j]                          terms[i, j] = terms[i, j] + A[i, j]
//                                                  reduce(terms, totals, dim=1)
//                                                  for i in parallel([8]):
//                                                      R[i] = R[i] + totals[i]
//
// Where the terms would not fit in registers, they gather in each thread's partial results, or else
// by atomics in shared memory.
#include <algorithm>

#include "passes/analysis/site.h"
#include "passes/passes.h"

namespace tirc::passes {
namespace {

constexpr std::pair<Op, Op> kAtomics[] = {
    {Op::Add, Op::AtomicAdd},    {Op::Max, Op::AtomicMax},  {Op::Min, Op::AtomicMin},
    {Op::BitAnd, Op::AtomicAnd}, {Op::BitOr, Op::AtomicOr}, {Op::BitXor, Op::AtomicXor},
};

// How many partial results, or terms, a thread may keep for one reducer.
constexpr int64_t kMostRegisters = 64;

// A reducer is a fragment, and an update combines a value into one of its elements.
struct Reducer {
  Storage storage;
  Op combine;
  Op atomic;
  Expr identity;

  bool is_read_by(const Expr& expr) const {
    return contains(expr, [&](const Expr& part) {
      return part.as<Load>() && part.as<Load>()->view.storage == storage;
    });
  }

  bool is_updated_by(const Stmt& stmt) const {
    const auto* store = stmt.as<Store>();
    return store && store->view.storage == storage && is_read_by(store->value);
  }

  // Whether `value` is the element `target`, with contributions combined into it.
  bool folds_into(const Expr& value, const Expr& target) const {
    const auto* call = value.as<Call>();
    if (!call) return equal(value, target);
    const Exprs& args = call->args;
    if (call->op == Op::Cast)
      return args[0].type().is_float() == target.type().is_float() && folds_into(args[0], target);
    if (call->op == combine && !is_read_by(args[0])) return folds_into(args[1], target);
    return (call->op == combine || (call->op == Op::Sub && combine == Op::Add)) &&
           !is_read_by(args[1]) && folds_into(args[0], target);
  }
};

Stmt map_children(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
  if (!stmt.as<Seq>()) return map_bodies(stmt, change);
  Stmts stmts = statements(stmt);
  for (Stmt& each : stmts) each = change(each);
  return seq(stmts);
}

// Rewrites the updates in a statement that touches the reducer in no other way. They gather their
// contributions elsewhere, and those are combined into the reducer once, after the statement.
class UpdateLowerer {
 public:
  // `block` is the kernel if all its threads reach the statement, and otherwise null.
  UpdateLowerer(const Reducer& reducer, Stmt stmt, const Kernel* block)
      : reducer_(reducer), whole_(std::move(stmt)), block_(block) {}

  Stmt run() {
    const Stmt lowered = lower(whole_, nullptr);
    return seq({seq(before_), lowered, seq(after_)});
  }

 private:
  static bool is_among(const Expr& expr, const auto& items) {
    return std::any_of(items.begin(), items.end(),
                       [&](const Expr& item) { return item.same_as(expr); });
  }

  Stmt lower(const Stmt& stmt, const Parallel* loop) {
    if (reducer_.is_updated_by(stmt)) return lower_update(stmt, loop);
    if (stmt.as<Parallel>()) loop = stmt.as<Parallel>();
    return map_children(stmt, [&](const Stmt& child) { return lower(child, loop); });
  }

  Stmt lower_update(const Stmt& update, const Parallel* loop) {
    const Store& store = *update.as<Store>();
    if (loop && std::all_of(loop->vars.begin(), loop->vars.end(),
                            [&](const Expr& var) { return is_among(var, store.indices); }))
      return update;
    if (!reducer_.folds_into(store.value, load(store.view, store.indices)))
      throw CompileError(update.location(),
                         "this must combine a value into the same element, by the reducer's `op`");
    const auto is_plain = [&](const Expr& index) {
      return as_int(index) || is_among(index, loop->vars);
    };
    const bool fits_registers = loop && as_ints(loop->extents) &&
                                std::all_of(store.indices.begin(), store.indices.end(), is_plain);
    if (suits_partials(store) &&
        (!fits_registers || element_count(as_ints(loop->extents).value()) >
                                kMostRegisters * element_count(block_->threads)))
      return gather_in_partials(update);
    return fits_registers ? gather_in_registers(update, *loop) : gather_atomically(update);
  }

  // Whether the reducer is small, and only serial loops choose among its elements.
  bool suits_partials(const Store& store) const {
    const std::optional<Shape> shape = as_ints(store.view.shape);
    if (!block_ || !shape || element_count(*shape) > kMostRegisters) return false;
    return std::all_of(store.indices.begin(), store.indices.end(), [&](const Expr& index) {
      return is_pure(index) && !contains(whole_, [&](const Stmt& stmt) {
               const std::vector<Var> vars = bound_vars(stmt);
               return !stmt.as<For>() &&
                      std::any_of(vars.begin(), vars.end(),
                                  [&](const auto& var) { return uses(index, var); });
             });
    });
  }

  // A tile that starts as the identity.
  View allocate(Space space, const Exprs& shape, const Stmt& update) {
    const View tile = whole(make_storage(reducer_.storage->name + "_terms", space,
                                         reducer_.storage->type, shape, update.location()));
    before_.push_back(update.with(Allocate{tile.storage}));
    before_.push_back(for_each_element(
        shape, update, [&](const Exprs& at) { return Store{tile, at, reducer_.identity}; }));
    return tile;
  }

  static Stmt for_each_element(const Exprs& shape, const Stmt& update,
                               FunctionRef<Store(const Exprs&)> body) {
    Parallel loop{{}, shape};
    while (loop.vars.size() < shape.size()) loop.vars.emplace_back("i", kInt32);
    loop.body = update.with(body({loop.vars.begin(), loop.vars.end()}));
    return update.with(loop);
  }

  // The update's value, with `start` in the place of the reducer's element.
  static Expr starting_from(const Store& store, const Expr& start) {
    const Expr target = load(store.view, store.indices);
    return rewrite(store.value,
                   [&](const Expr& part) { return equal(part, target) ? start : part; });
  }

  Store combine_into(const View& view, const Exprs& indices, const Expr& total) const {
    return {view, indices, call(reducer_.combine, {load(view, indices), total})};
  }

  // Each iteration has a term of its own, in a tile that is then reduced along the variables that
  // do not index the reducer.
  Stmt gather_in_registers(const Stmt& update, const Parallel& loop) {
    const Store& store = *update.as<Store>();
    const Exprs own(loop.vars.begin(), loop.vars.end());
    const View terms = allocate(Space::Fragment, loop.extents, update);
    View totals = terms;
    for (int dim = own.size(); dim-- > 0;) {
      if (is_among(own[dim], store.indices)) continue;
      // The extent stays, as 1, so that a tile always has a dimension.
      Exprs shape = totals.shape;
      shape[dim] = int32(1);
      const View fewer =
          whole(make_storage(terms.name(), Space::Fragment, terms.type, shape, update.location()));
      after_.push_back(update.with(Allocate{fewer.storage}));
      after_.push_back(
          update.with(Reduce{whole_region(totals), whole_region(fewer), dim, reducer_.combine}));
      totals = fewer;
    }
    after_.push_back(refresh_definitions(update.with(
        Parallel{loop.vars, totals.shape,
                 update.with(combine_into(store.view, store.indices, load(totals, own)))})));
    return update.with(Store{terms, own, starting_from(store, load(terms, own))});
  }

  // Each thread has partial results of its own, which the block combines at the end. The update is
  // an atomic so that it counts once where several threads repeat an iteration.
  Stmt gather_in_partials(const Stmt& update) {
    const Store& store = *update.as<Store>();
    const auto allocate_local = [&](const char* role) {
      const Storage storage = make_storage(store.view.name() + role, Space::Local, store.view.type,
                                           store.view.shape, update.location());
      before_.push_back(update.with(Allocate{storage}));
      return whole(storage);
    };
    const View own = allocate_local("_partial"), others = allocate_local("_other");
    const Shape shape = as_ints(own.shape).value();
    AllReduce total{{block_->thread_vars.begin(), block_->thread_vars.end()}};
    Stmts folds, results;
    for (int64_t element = 0; element < element_count(shape); ++element) {
      Exprs at(shape.size());
      for (int64_t rest = element, dim = shape.size(); dim-- > 0; rest /= shape[dim])
        at[dim] = int32(rest % shape[dim]);
      before_.push_back(update.with(Store{own, at, reducer_.identity}));
      total.values.push_back(load(own, at));
      total.others.push_back(load(others, at));
      folds.push_back(update.with(combine_into(own, at, load(others, at))));
      results.push_back(update.with(combine_into(store.view, at, load(own, at))));
    }
    total.body = seq(folds);
    after_.push_back(seq({update.with(total), seq(results)}));
    return contribute(update, own);
  }

  Stmt gather_atomically(const Stmt& update) {
    const Store& store = *update.as<Store>();
    const View totals = allocate(Space::Shared, store.view.shape, update);
    after_.push_back(for_each_element(totals.shape, update, [&](const Exprs& at) {
      return combine_into(store.view, at, load(totals, at));
    }));
    return contribute(update, totals);
  }

  Stmt contribute(const Stmt& update, const View& totals) const {
    const Store& store = *update.as<Store>();
    return perform(update.location(), reducer_.atomic,
                   {address(totals, store.indices), starting_from(store, reducer_.identity),
                    int32(static_cast<int>(MemoryOrder::Relaxed))});
  }

  const Reducer& reducer_;
  const Stmt whole_;
  const Kernel* block_;
  Stmts before_, after_;
};

bool only_updates(const Reducer& reducer, const Stmt& whole) {
  return !contains(whole, [&](const Stmt& stmt) {
    if (reducer.is_updated_by(stmt) || stmt.as<Seq>()) return false;
    bool touches = stmt.as<Allocate>() && stmt.as<Allocate>()->storage == reducer.storage;
    rewrite_views(map_bodies(stmt, [](const Stmt&) { return seq({}); }), [&](const View& view) {
      touches |= view.storage == reducer.storage;
      return view;
    });
    return touches;
  });
}

// Whether a branch of the kernel could select some of its threads.
bool tells_threads_apart(const Kernel& kernel) {
  return contains_expr(kernel.body, [&](const Expr& expr) {
    return (expr.as<Call>() && info(expr.as<Call>()->op).traits.varying &&
            !info(expr.as<Call>()->op).traits.atomic) ||
           std::any_of(kernel.thread_vars.begin(), kernel.thread_vars.end(),
                       [&](const Var& var) { return expr.same_as(var); });
  });
}

Stmt lower_updates(const Reducer& reducer, const Stmt& stmt, const Kernel* block = nullptr) {
  if (!contains(stmt, [&](const Stmt& each) { return reducer.is_updated_by(each); })) return stmt;
  if (stmt.as<Parallel>() || only_updates(reducer, stmt))
    return UpdateLowerer(reducer, stmt, block).run();
  if (stmt.as<Kernel>()) block = stmt.as<Kernel>();
  if (stmt.as<ThreadSet>() || (stmt.as<If>() && block && tells_threads_apart(*block)))
    block = nullptr;
  return map_children(stmt,
                      [&](const Stmt& child) { return lower_updates(reducer, child, block); });
}

Reducer read_declaration(const Stmt& stmt) {
  const Exprs& args = as_call(stmt, Op::DeclareReducer)->args;
  for (const auto& [combine, atomic] : kAtomics)
    if (args[0].as<Address>() && args[1].as<StringImm>()->value == info(combine).name)
      return {args[0].as<Address>()->view.storage, combine, atomic, args[2]};
  throw CompileError(stmt.location(), "this declares no reducer that tirc knows");
}

}  // namespace

void lower_reducers(Module& module, const PassContext& /*context*/) {
  std::vector<Reducer> reducers;
  module.host.body = rewrite(module.host.body, [&](const Stmt& stmt) {
    if (!as_call(stmt, Op::DeclareReducer)) return stmt;
    reducers.push_back(read_declaration(stmt));
    return seq({});
  });
  for (const Reducer& reducer : reducers)
    module.host.body = lower_updates(reducer, module.host.body);
}

}  // namespace tirc::passes
