// Reductions that an author spreads over threads: reducers, and T.tvm_thread_allreduce.
#include <algorithm>

#include "frontend/dialects/tilelang/names.h"
#include "frontend/dialects/tilelang/reducer_protocol.h"
#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/builder.h"
#include "frontend/dialects/trace/scalar.h"
#include "ir/builder.h"

namespace tirc::tilelang {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;
using ir::Stmt;

constexpr std::tuple<std::string_view, Op, Op> kCombiners[] = {
    {"sum", Op::Add, Op::AtomicAdd},    {"max", Op::Max, Op::AtomicMax},
    {"min", Op::Min, Op::AtomicMin},    {"bitand", Op::BitAnd, Op::AtomicAnd},
    {"bitor", Op::BitOr, Op::AtomicOr}, {"bitxor", Op::BitXor, Op::AtomicXor},
};

// How many partial results, or terms, a thread may keep for one reducer.
constexpr int64_t kMostRegisters = 64;

// A reducer is a fragment, and an update combines a value into one of its elements.
struct Reducer {
  ir::Storage storage;
  Op combine;
  Op atomic;
  Expr identity;

  bool is_read_by(const Expr& expr) const {
    return ir::contains(expr, [&](const Expr& part) {
      return part.as<ir::Load>() && part.as<ir::Load>()->view.storage == storage;
    });
  }

  bool is_updated_by(const Stmt& stmt) const {
    const auto* store = stmt.as<ir::Store>();
    return store && store->view.storage == storage && is_read_by(store->value);
  }

  // Whether `value` is the element `target`, with contributions combined into it.
  bool folds_into(const Expr& value, const Expr& target) const {
    const auto* call = value.as<ir::Call>();
    if (!call) return ir::equal(value, target);
    const Exprs& args = call->args;
    if (call->op == Op::Cast)
      return args[0].type().is_float() == target.type().is_float() && folds_into(args[0], target);
    if (call->op == combine && !is_read_by(args[0])) return folds_into(args[1], target);
    return (call->op == combine || (call->op == Op::Sub && combine == Op::Add)) &&
           !is_read_by(args[1]) && folds_into(args[0], target);
  }
};

Stmt map_children(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
  if (!stmt.as<ir::Seq>()) return ir::map_bodies(stmt, change);
  ir::Stmts stmts = ir::statements(stmt);
  for (Stmt& each : stmts) each = change(each);
  return ir::seq(stmts);
}

// Rewrites the updates in a statement that touches the reducer in no other way. They gather their
// contributions elsewhere, and those are combined into the reducer once, after the statement.
class UpdateLowerer {
 public:
  // `block` is the kernel if all its threads reach the statement, and otherwise null.
  UpdateLowerer(const Reducer& reducer, Stmt whole, const ir::Kernel* block)
      : reducer_(reducer), whole_(std::move(whole)), block_(block) {}

  Stmt run() {
    const Stmt lowered = lower(whole_, nullptr);
    return ir::seq({ir::seq(before_), lowered, ir::seq(after_)});
  }

 private:
  static bool is_among(const Expr& expr, const auto& items) {
    return std::any_of(items.begin(), items.end(),
                       [&](const Expr& item) { return item.same_as(expr); });
  }

  Stmt lower(const Stmt& stmt, const ir::Parallel* loop) {
    if (reducer_.is_updated_by(stmt)) return lower_update(stmt, loop);
    if (stmt.as<ir::Parallel>()) loop = stmt.as<ir::Parallel>();
    return map_children(stmt, [&](const Stmt& child) { return lower(child, loop); });
  }

  Stmt lower_update(const Stmt& update, const ir::Parallel* loop) {
    const ir::Store& store = *update.as<ir::Store>();
    if (loop && std::all_of(loop->vars.begin(), loop->vars.end(),
                            [&](const Expr& var) { return is_among(var, store.indices); }))
      return update;
    if (!reducer_.folds_into(store.value, ir::load(store.view, store.indices)))
      throw CompileError(update.location(),
                         "this must combine a value into the same element, by the reducer's `op`");
    const auto is_plain = [&](const Expr& index) {
      return ir::as_int(index) || is_among(index, loop->vars);
    };
    const bool fits_registers = loop && ir::as_ints(loop->extents) &&
                                std::all_of(store.indices.begin(), store.indices.end(), is_plain);
    if (suits_partials(store) &&
        (!fits_registers || ir::element_count(*ir::as_ints(loop->extents)) >
                                kMostRegisters * ir::element_count(block_->threads)))
      return gather_in_partials(update);
    return fits_registers ? gather_in_registers(update, *loop) : gather_atomically(update);
  }

  // Whether the reducer is small, and only serial loops choose among its elements.
  bool suits_partials(const ir::Store& store) const {
    const std::optional<ir::Shape> shape = ir::as_ints(store.view.shape);
    if (!block_ || !shape || ir::element_count(*shape) > kMostRegisters) return false;
    return std::all_of(store.indices.begin(), store.indices.end(), [&](const Expr& index) {
      return ir::is_pure(index) && !ir::contains(whole_, [&](const Stmt& stmt) {
               const std::vector<ir::Var> vars = ir::bound_vars(stmt);
               return !stmt.as<ir::For>() &&
                      std::any_of(vars.begin(), vars.end(),
                                  [&](const auto& var) { return ir::uses(index, var); });
             });
    });
  }

  // A tile that starts as the identity.
  ir::View allocate(ir::Space space, const Exprs& shape, const Stmt& update) {
    const ir::View tile =
        ir::whole(ir::make_storage(reducer_.storage->name + "_terms", space, reducer_.storage->type,
                                   shape, update.location()));
    before_.push_back(update.with(ir::Allocate{tile.storage}));
    before_.push_back(for_each_element(
        shape, update, [&](const Exprs& at) { return ir::Store{tile, at, reducer_.identity}; }));
    return tile;
  }

  static Stmt for_each_element(const Exprs& shape, const Stmt& update,
                               FunctionRef<ir::Store(const Exprs&)> body) {
    ir::Parallel loop{{}, shape};
    while (loop.vars.size() < shape.size()) loop.vars.emplace_back("i", ir::kInt32);
    loop.body = update.with(body({loop.vars.begin(), loop.vars.end()}));
    return update.with(loop);
  }

  // The update's value, with `start` in the place of the reducer's element.
  static Expr starting_from(const ir::Store& store, const Expr& start) {
    const Expr target = ir::load(store.view, store.indices);
    return ir::rewrite(store.value,
                       [&](const Expr& part) { return ir::equal(part, target) ? start : part; });
  }

  ir::Store combine_into(const ir::View& view, const Exprs& indices, const Expr& total) const {
    return {view, indices, ir::call(reducer_.combine, {ir::load(view, indices), total})};
  }

  // Each iteration has a term of its own, in a tile that is then reduced along the variables that
  // do not index the reducer.
  Stmt gather_in_registers(const Stmt& update, const ir::Parallel& loop) {
    const ir::Store& store = *update.as<ir::Store>();
    const Exprs own(loop.vars.begin(), loop.vars.end());
    const ir::View terms = allocate(ir::Space::Fragment, loop.extents, update);
    ir::View totals = terms;
    for (int dim = own.size(); dim-- > 0;) {
      if (is_among(own[dim], store.indices)) continue;
      // The extent stays, as 1, so that a tile always has a dimension.
      Exprs shape = totals.shape;
      shape[dim] = ir::int32(1);
      const ir::View fewer = ir::whole(ir::make_storage(terms.name(), ir::Space::Fragment,
                                                        terms.type, shape, update.location()));
      after_.push_back(update.with(ir::Allocate{fewer.storage}));
      after_.push_back(update.with(
          ir::Reduce{ir::whole_region(totals), ir::whole_region(fewer), dim, reducer_.combine}));
      totals = fewer;
    }
    after_.push_back(ir::refresh_definitions(update.with(ir::Parallel{
        loop.vars, totals.shape,
        update.with(combine_into(store.view, store.indices, ir::load(totals, own)))})));
    return update.with(ir::Store{terms, own, starting_from(store, ir::load(terms, own))});
  }

  // Each thread has partial results of its own, which the block combines at the end. The update is
  // an atomic so that it counts once where several threads repeat an iteration.
  Stmt gather_in_partials(const Stmt& update) {
    const ir::Store& store = *update.as<ir::Store>();
    const auto allocate_local = [&](const char* role) {
      const ir::Storage storage =
          ir::make_storage(store.view.name() + role, ir::Space::Local, store.view.type,
                           store.view.shape, update.location());
      before_.push_back(update.with(ir::Allocate{storage}));
      return ir::whole(storage);
    };
    const ir::View own = allocate_local("_partial"), others = allocate_local("_other");
    const ir::Shape shape = *ir::as_ints(own.shape);
    ir::AllReduce total{{block_->thread_vars.begin(), block_->thread_vars.end()}};
    ir::Stmts folds, results;
    for (int64_t element = 0; element < ir::element_count(shape); ++element) {
      Exprs at(shape.size());
      for (int64_t rest = element, dim = shape.size(); dim-- > 0; rest /= shape[dim])
        at[dim] = ir::int32(rest % shape[dim]);
      before_.push_back(update.with(ir::Store{own, at, reducer_.identity}));
      total.values.push_back(ir::load(own, at));
      total.others.push_back(ir::load(others, at));
      folds.push_back(update.with(combine_into(own, at, ir::load(others, at))));
      results.push_back(update.with(combine_into(store.view, at, ir::load(own, at))));
    }
    total.body = ir::seq(folds);
    after_.push_back(ir::seq({update.with(total), ir::seq(results)}));
    return contribute(update, own);
  }

  Stmt gather_atomically(const Stmt& update) {
    const ir::Store& store = *update.as<ir::Store>();
    const ir::View totals = allocate(ir::Space::Shared, store.view.shape, update);
    after_.push_back(for_each_element(totals.shape, update, [&](const Exprs& at) {
      return combine_into(store.view, at, ir::load(totals, at));
    }));
    return contribute(update, totals);
  }

  Stmt contribute(const Stmt& update, const ir::View& totals) const {
    const ir::Store& store = *update.as<ir::Store>();
    return ir::perform(update.location(), reducer_.atomic,
                       {ir::address(totals, store.indices), starting_from(store, reducer_.identity),
                        ir::int32(static_cast<int>(ir::MemoryOrder::Relaxed))});
  }

  const Reducer& reducer_;
  const Stmt whole_;
  const ir::Kernel* block_;
  ir::Stmts before_, after_;
};

bool only_updates(const Reducer& reducer, const Stmt& whole) {
  return !ir::contains(whole, [&](const Stmt& stmt) {
    if (reducer.is_updated_by(stmt) || stmt.as<ir::Seq>()) return false;
    bool touches = stmt.as<ir::Allocate>() && stmt.as<ir::Allocate>()->storage == reducer.storage;
    ir::rewrite_views(ir::map_bodies(stmt, [](const Stmt&) { return ir::seq({}); }),
                      [&](const ir::View& view) {
                        touches |= view.storage == reducer.storage;
                        return view;
                      });
    return touches;
  });
}

// Whether a branch of the kernel could select some of its threads.
bool tells_threads_apart(const ir::Kernel& kernel) {
  return ir::contains_expr(kernel.body, [&](const Expr& expr) {
    return (expr.as<ir::Call>() && ir::info(expr.as<ir::Call>()->op).traits.varying &&
            !ir::info(expr.as<ir::Call>()->op).traits.atomic) ||
           std::any_of(kernel.thread_vars.begin(), kernel.thread_vars.end(),
                       [&](const ir::Var& var) { return expr.same_as(var); });
  });
}

Stmt lower_updates(const Reducer& reducer, const Stmt& stmt, const ir::Kernel* block = nullptr) {
  if (!ir::contains(stmt, [&](const Stmt& each) { return reducer.is_updated_by(each); }))
    return stmt;
  if (stmt.as<ir::Parallel>() || only_updates(reducer, stmt))
    return UpdateLowerer(reducer, stmt, block).run();
  if (stmt.as<ir::Kernel>()) block = stmt.as<ir::Kernel>();
  if (stmt.as<ir::ThreadSet>() || (stmt.as<ir::If>() && block && tells_threads_apart(*block)))
    block = nullptr;
  return map_children(stmt,
                      [&](const Stmt& child) { return lower_updates(reducer, child, block); });
}

Value defer_updates(Session& session, const Bound& args) {
  const ir::View& view = to_view(session, args["buffer"], "the reducer");
  const std::string& name = session.to_str(args["op"], "`op`");
  for (const auto& [spelling, combine, atomic] : kCombiners) {
    if (name != spelling) continue;
    const Expr identity = convert(view.type, to_expr(session, args["identity"]));
    session.builder().finishers.emplace_back(
        [reducer = Reducer{view.storage, combine, atomic, identity}](ir::Function& function) {
          function.body = lower_updates(reducer, function.body);
        });
    return {};
  }
  session.refuse("there is no reduction \"{}\"", name);
}

Expr thread_variable(Session& session, const Value& value) {
  const Expr index = session.builder().simplify(to_index(session, value, "a thread index"));
  const std::vector<ir::Var>& vars = session.builder().kernel->thread_vars;
  for (const ir::Var& var : vars)
    if (session.builder().can_prove(ir::eq(index, var))) return var;
  if (ir::is_int(index, 0)) return {};  // Of an axis that the kernel does not have.
  session.refuse("T.tvm_thread_allreduce combines along thread indices, and this is not one");
}

Value all_reduce(Session& session, const Bound& args) {
  Builder& builder = session.kernel_builder("T.tvm_thread_allreduce");
  ir::AllReduce node;
  for (const Value& thread : session.to_values(args["threads"]))
    if (const Expr var = thread_variable(session, thread)) node.threads.push_back(var);
  for (const Value& value : session.to_values(args["values"]))
    node.values.push_back(to_expr(session, value));
  for (const Value& other : session.to_values(args["others"]))
    node.others.push_back(to_expr(session, other));
  node.body = builder.nest(BlockKind::Branch, [&] { session.call(args["fold"]); });
  builder.emit(std::move(node));
  return {};
}

}  // namespace

void define_reducer_primitives(Vocabulary& words) {
  words.def("defer_updates(buffer, op, identity)", defer_updates);
  define_reducer_protocol(words);
  words.def("all_reduce(threads, values, others, fold)", all_reduce);
}

}  // namespace tirc::tilelang
