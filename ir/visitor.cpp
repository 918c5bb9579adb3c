#include "ir/visitor.h"

#include <algorithm>

#include "ir/builder.h"

namespace tirc::ir {
namespace {

// The one description of which fields of each statement are children: expressions and views first,
// then bodies. `Node` may be const.
template <class Node, class Action>
void each_field(Node& node, Action& on) {
  using T = std::remove_const_t<Node>;
  if constexpr (std::is_same_v<T, Seq>)
    on(node.stmts);
  else if constexpr (std::is_same_v<T, Let> || std::is_same_v<T, Evaluate>)
    on(node.value);
  else if constexpr (std::is_same_v<T, Allocate>)
    on(node.byte_offset);
  else if constexpr (std::is_same_v<T, Store>)
    on(node.value), on(node.view), on(node.indices);
  else if constexpr (std::is_same_v<T, Assert>)
    on(node.condition);
  else if constexpr (std::is_same_v<T, If>)
    on(node.condition), on(node.then_body), on(node.else_body);
  else if constexpr (std::is_same_v<T, For>)
    on(node.extent), on(node.body);
  else if constexpr (std::is_same_v<T, While>)
    on(node.condition), on(node.body);
  else if constexpr (std::is_same_v<T, Parallel>)
    on(node.extents), on(node.body);
  else if constexpr (std::is_same_v<T, Copy>)
    on(node.source), on(node.destination), on(node.barrier), on(node.multicast);
  else if constexpr (std::is_same_v<T, Gemm>)
    on(node.a), on(node.b), on(node.c), on(node.clear), on(node.barrier), on(node.scales),
        on(node.first_k), on(node.metadata);
  else if constexpr (std::is_same_v<T, ThreadSet>)
    on(node.body);
  else if constexpr (std::is_same_v<T, Kernel>)
    on(node.grid), on(node.body);
  else if constexpr (std::is_same_v<T, MakeTensorMap>)
    on(node.view);
  else if constexpr (std::is_same_v<T, Launch>)
    on(node.grid), on(node.shared_bytes), on(node.args);
  else if constexpr (std::is_same_v<T, Block>)
    on(node.spatial), on(node.reduced), on(node.ordered), on(node.windows), on(node.body);
  else if constexpr (std::is_same_v<T, AllReduce>)
    on(node.threads), on(node.values), on(node.others), on(node.body);
  else
    on(node.source), on(node.destination);
}

template <class Action>
auto with_fields(const Stmt& stmt, Action action) {
  switch (stmt.kind()) {
    case StmtKind::Seq:
      return action(*stmt.as<Seq>());
    case StmtKind::Let:
      return action(*stmt.as<Let>());
    case StmtKind::Allocate:
      return action(*stmt.as<Allocate>());
    case StmtKind::Store:
      return action(*stmt.as<Store>());
    case StmtKind::Evaluate:
      return action(*stmt.as<Evaluate>());
    case StmtKind::Assert:
      return action(*stmt.as<Assert>());
    case StmtKind::If:
      return action(*stmt.as<If>());
    case StmtKind::For:
      return action(*stmt.as<For>());
    case StmtKind::While:
      return action(*stmt.as<While>());
    case StmtKind::Parallel:
      return action(*stmt.as<Parallel>());
    case StmtKind::Copy:
      return action(*stmt.as<Copy>());
    case StmtKind::Gemm:
      return action(*stmt.as<Gemm>());
    case StmtKind::Reduce:
      return action(*stmt.as<Reduce>());
    case StmtKind::Scan:
      return action(*stmt.as<Scan>());
    case StmtKind::ThreadSet:
      return action(*stmt.as<ThreadSet>());
    case StmtKind::Kernel:
      return action(*stmt.as<Kernel>());
    case StmtKind::MakeTensorMap:
      return action(*stmt.as<MakeTensorMap>());
    case StmtKind::Block:
      return action(*stmt.as<Block>());
    case StmtKind::AllReduce:
      return action(*stmt.as<AllReduce>());
    case StmtKind::Launch:
      break;
  }
  return action(*stmt.as<Launch>());
}

struct ChildReader {
  FunctionRef<void(const Expr&)> on_expr;
  FunctionRef<void(const Stmt&)> on_body;

  void operator()(const Expr& expr) const {
    if (expr) on_expr(expr);
  }
  void operator()(const Stmt& body) const {
    if (body) on_body(body);
  }
  template <class T>
  void operator()(const std::vector<T>& items) const {
    for (const T& item : items) (*this)(item);
  }
  void operator()(const View& view) const {
    (*this)(view.shape), (*this)(view.strides), (*this)(view.offset), (*this)(view.version);
  }
  void operator()(const Region& region) const {
    (*this)(region.view), (*this)(region.origin), (*this)(region.extents);
  }
};

constexpr auto kIgnore = [](const auto&) {};

void read_children(const Stmt& stmt, const ChildReader& reader) {
  if (stmt) with_fields(stmt, [&](const auto& fields) { each_field(fields, reader); });
}

bool same_items(const Exprs& a, const Exprs& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Expr& x, const Expr& y) { return x.same_as(y); });
}

bool same_view(const View& a, const View& b) {
  return a.storage == b.storage && a.type == b.type && same_items(a.shape, b.shape) &&
         same_items(a.strides, b.strides) && a.offset.same_as(b.offset) &&
         a.version.same_as(b.version);
}

template <class Access>
Expr mutate_access(Mutator& mutator, const Expr& expr) {
  const Access& old = *expr.as<Access>();
  Access access{mutator.mutate_view(old.view), mutator.mutate_exprs(old.indices)};
  if (same_view(access.view, old.view) && same_items(access.indices, old.indices)) return expr;
  return {expr.type(), std::move(access)};
}

class ExprRewriter : public Mutator {
 public:
  explicit ExprRewriter(FunctionRef<Expr(const Expr&)> change) : change_(change) {}
  Expr mutate_expr(const Expr& expr) override { return change_(Mutator::mutate_expr(expr)); }

 private:
  FunctionRef<Expr(const Expr&)> change_;
};

Expr substituted(const Expr& expr, const Substitution& values) {
  const auto* variable = expr.as<Variable>();
  const auto found = variable ? values.find(variable->id) : values.end();
  return found == values.end() ? expr : cast(expr.type(), found->second);
}

// Renames the definitions that would be visible to the statements after the copy.
class DefinitionRefresher : public Mutator {
 public:
  Stmt refresh(const Stmt& stmt) {
    Stmt result = mutate_stmt(stmt);
    if (const auto* let = result.as<Let>()) return stmt.with(Let{rename(let->var), let->value});
    if (const auto* map = result.as<MakeTensorMap>())
      return stmt.with(
          MakeTensorMap{rename(map->var), map->view, map->box, map->swizzle_bytes, map->windows});
    if (!result.as<Allocate>()) return result;
    Allocate allocate = *result.as<Allocate>();
    const StorageFields& old = *allocate.storage;
    allocate.storage = storages_[&old] =
        make_storage(old.name, old.space, old.type, mutate_exprs(old.shape), old.location);
    return stmt.with(allocate);
  }

  Expr mutate_expr(const Expr& expr) override {
    return substituted(Mutator::mutate_expr(expr), vars_);
  }

  View mutate_view(const View& view) override {
    View result = Mutator::mutate_view(view);
    if (storages_.contains(view.storage.get())) result.storage = storages_[view.storage.get()];
    return result;
  }

 private:
  Var rename(const Var& old) {
    Var fresh(old.name(), old.type());
    vars_[old.id()] = fresh;
    return fresh;
  }

  Substitution vars_;
  std::unordered_map<const StorageFields*, Storage> storages_;
};

}  // namespace

// Rewrites the children in a copy of one statement's fields.
class Mutator::Fields {
 public:
  Fields(Mutator& mutator, Stmt original) : mutator_(mutator), current_(std::move(original)) {}

  template <class T>
  Stmt rebuild(T fields) {
    // Bodies see an owner that already has its new expressions.
    for (const bool bodies : {false, true}) {
      bodies_ = bodies;
      changed_ = false;
      each_field(fields, *this);
      if (!changed_) continue;
      if constexpr (std::is_same_v<T, Seq>)
        current_ = seq(fields.stmts);
      else
        current_ = current_.with(fields);
    }
    return current_;
  }

  void operator()(Expr& expr) {
    if (!bodies_ && expr) replace(expr, mutator_.mutate_expr(expr));
  }
  void operator()(Exprs& exprs) {
    for (Expr& expr : exprs) (*this)(expr);
  }
  void operator()(View& view) {
    if (bodies_) return;
    View result = mutator_.mutate_view(view);
    changed_ |= !same_view(result, view);
    view = std::move(result);
  }
  void operator()(Region& region) {
    (*this)(region.view), (*this)(region.origin), (*this)(region.extents);
  }
  void operator()(std::vector<Region>& regions) {
    for (Region& region : regions) (*this)(region);
  }
  void operator()(Stmt& body) {
    if (bodies_ && body) replace(body, mutator_.mutate_body(current_, body));
  }
  void operator()(Stmts& stmts) {
    if (!bodies_) return;
    for (Stmt& stmt : stmts) replace(stmt, mutator_.mutate_stmt(stmt));
  }

 private:
  template <class Handle>
  void replace(Handle& old, Handle result) {
    changed_ |= !result.same_as(old);
    old = std::move(result);
  }

  Mutator& mutator_;
  Stmt current_;
  bool bodies_ = false;
  bool changed_ = false;
};

Expr Mutator::mutate_expr(const Expr& expr) {
  if (expr.as<Load>()) return mutate_access<Load>(*this, expr);
  if (expr.as<Address>()) return mutate_access<Address>(*this, expr);
  const auto* old = expr.as<Call>();
  if (!old) return expr;
  Exprs args = mutate_exprs(old->args);
  return same_items(args, old->args) ? expr : call(expr.type(), old->op, std::move(args));
}

Stmt Mutator::mutate_stmt(const Stmt& stmt) {
  return with_fields(stmt, [&](const auto& fields) { return Fields(*this, stmt).rebuild(fields); });
}

View Mutator::mutate_view(const View& view) {
  return {view.storage,
          view.type,
          mutate_exprs(view.shape),
          mutate_exprs(view.strides),
          view.offset ? mutate_expr(view.offset) : Expr(),
          view.version ? mutate_expr(view.version) : Expr(),
          view.declaration};
}

Exprs Mutator::mutate_exprs(const Exprs& exprs) {
  Exprs result;
  result.reserve(exprs.size());
  for (const Expr& expr : exprs) result.push_back(mutate_expr(expr));
  return result;
}

Stmt Mutator::mutate_body(const Stmt& /*owner*/, const Stmt& body) { return mutate_stmt(body); }

void for_each_child(const Expr& expr, FunctionRef<void(const Expr&)> action) {
  const ChildReader read{action, kIgnore};
  if (const auto* called = expr.as<Call>())
    read(called->args);
  else if (const auto* loaded = expr.as<Load>())
    read(loaded->view), read(loaded->indices);
  else if (const auto* named = expr.as<Address>())
    read(named->view), read(named->indices);
}

void for_each_expr(const Stmt& stmt, FunctionRef<void(const Expr&)> action) {
  read_children(stmt, {action, kIgnore});
}

void for_each_body(const Stmt& stmt, FunctionRef<void(const Stmt&)> action) {
  read_children(stmt, {kIgnore, action});
}

Stmt map_bodies(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
  struct BodyMapper : Mutator {
    explicit BodyMapper(FunctionRef<Stmt(const Stmt&)> change) : change(change) {}
    Expr mutate_expr(const Expr& expr) override { return expr; }
    View mutate_view(const View& view) override { return view; }
    Stmt mutate_stmt(const Stmt& body) override { return change(body); }
    FunctionRef<Stmt(const Stmt&)> change;
  };
  bool has_body = false;
  for_each_body(stmt, [&](const Stmt&) { has_body = true; });
  return has_body ? BodyMapper(change).Mutator::mutate_stmt(stmt) : stmt;
}

void visit(const Expr& expr, FunctionRef<void(const Expr&)> action) {
  action(expr);
  for_each_child(expr, [&](const Expr& child) { visit(child, action); });
}

void visit(const Stmt& stmt, FunctionRef<void(const Stmt&)> action) {
  if (!stmt) return;
  action(stmt);
  for_each_body(stmt, [&](const Stmt& body) { visit(body, action); });
}

void visit_exprs(const Stmt& stmt, FunctionRef<void(const Expr&)> action) {
  visit(stmt, [&](const Stmt& each) {
    for_each_expr(each, [&](const Expr& expr) { visit(expr, action); });
  });
}

bool contains(const Expr& expr, FunctionRef<bool(const Expr&)> predicate) {
  bool found = predicate(expr);
  for_each_child(expr, [&](const Expr& child) { found = found || contains(child, predicate); });
  return found;
}

bool contains(const Stmt& stmt, FunctionRef<bool(const Stmt&)> predicate) {
  bool found = stmt && predicate(stmt);
  for_each_body(stmt, [&](const Stmt& body) { found = found || contains(body, predicate); });
  return found;
}

bool contains_expr(const Stmt& stmt, FunctionRef<bool(const Expr&)> predicate) {
  return contains(stmt, [&](const Stmt& each) {
    bool found = false;
    for_each_expr(each, [&](const Expr& expr) { found = found || contains(expr, predicate); });
    return found;
  });
}

Expr rewrite(const Expr& expr, FunctionRef<Expr(const Expr&)> change) {
  return ExprRewriter(change).mutate_expr(expr);
}

Stmt rewrite(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change) {
  const Stmt result = map_bodies(stmt, [&](const Stmt& body) { return rewrite(body, change); });
  // A Seq that shrank to one statement must not show that statement to `change` twice.
  return stmt.as<Seq>() && !result.as<Seq>() ? result : change(result);
}

Stmt rewrite_exprs(const Stmt& stmt, FunctionRef<Expr(const Expr&)> change) {
  return ExprRewriter(change).mutate_stmt(stmt);
}

Stmt rewrite_views(const Stmt& stmt, FunctionRef<View(const View&)> change) {
  struct ViewRewriter : Mutator {
    explicit ViewRewriter(FunctionRef<View(const View&)> change) : change(change) {}
    View mutate_view(const View& view) override { return change(Mutator::mutate_view(view)); }
    FunctionRef<View(const View&)> change;
  };
  return ViewRewriter(change).mutate_stmt(stmt);
}

Expr substitute(const Expr& expr, const Substitution& values) {
  return rewrite(expr, [&](const Expr& each) { return substituted(each, values); });
}

Exprs substitute(const Exprs& exprs, const Substitution& values) {
  Exprs result;
  for (const Expr& expr : exprs) result.push_back(substitute(expr, values));
  return result;
}

Stmt substitute(const Stmt& stmt, const Substitution& values) {
  return rewrite_exprs(stmt, [&](const Expr& each) { return substituted(each, values); });
}

std::vector<Var> bound_vars(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) return {let->var};
  if (const auto* loop = stmt.as<For>()) return {loop->var};
  if (const auto* loop = stmt.as<Parallel>()) return loop->vars;
  if (const auto* map = stmt.as<MakeTensorMap>()) return {map->var};
  const auto* kernel = stmt.as<Kernel>();
  if (!kernel) return {};
  std::vector<Var> vars = kernel->block_vars;
  vars.insert(vars.end(), kernel->thread_vars.begin(), kernel->thread_vars.end());
  return vars;
}

Stmt refresh_definitions(const Stmt& stmt) {
  DefinitionRefresher refresher;
  Stmts result;
  for (const Stmt& each : statements(stmt)) result.push_back(refresher.refresh(each));
  return seq(result);
}

bool uses(const Expr& expr, const Var& var) {
  return contains(expr, [&](const Expr& each) { return each.same_as(var); });
}

bool is_larger_than(const Expr& expr, int nodes) {
  return contains(expr, [&](const Expr&) { return --nodes < 0; });
}

bool has_effect(const Expr& expr) {
  // Asked of everything that is simplified, so arithmetic takes a direct path.
  if (const auto* called = expr.as<Call>())
    return info(called->op).traits.has_effect ||
           std::any_of(called->args.begin(), called->args.end(), has_effect);
  bool found = false;
  if (expr.as<Load>() || expr.as<Address>())
    for_each_child(expr, [&](const Expr& child) { found = found || has_effect(child); });
  return found;
}

bool is_pure(const Expr& expr) {
  return !has_effect(expr) &&
         !contains(expr, [](const Expr& each) { return each.as<Load>() != nullptr; });
}

bool any_uses(const Exprs& exprs, const Var& var) {
  return std::any_of(exprs.begin(), exprs.end(), [&](const Expr& expr) { return uses(expr, var); });
}

std::vector<Var> with_variables_of(const Expr& expr, std::vector<Var> vars) {
  visit(expr, [&](const Expr& each) {
    if (each.as<Variable>() &&
        std::ranges::none_of(vars, [&](const Var& var) { return var.same_as(each); }))
      vars.emplace_back(each);
  });
  return vars;
}

bool calls(const Stmt& stmt, FunctionRef<bool(const OpInfo&)> predicate) {
  return contains(stmt,
                  [&](const Stmt& each) {
                    return (each.as<Copy>() && predicate(info(each.as<Copy>()->op))) ||
                           (each.as<Gemm>() && predicate(info(each.as<Gemm>()->op)));
                  }) ||
         contains_expr(stmt, [&](const Expr& expr) {
           return expr.as<Call>() && predicate(info(expr.as<Call>()->op));
         });
}

bool calls(const Stmt& stmt, Op op) {
  return calls(stmt, [&](const OpInfo& row) { return row.op == op; });
}

Stmt replace_storage(const Stmt& stmt, const Storage& from, const Storage& to) {
  return rewrite_views(stmt, [&](View view) {
    if (view.storage == from) view.storage = to;
    return view;
  });
}

}  // namespace tirc::ir
