// Walking and rewriting the IR.
#pragma once

#include <unordered_map>

#include "ir/function_ref.h"
#include "ir/stmt.h"

namespace tirc::ir {

// Rebuilds a tree, sharing what does not change. Each default just rewrites the node's children, in
// the order that they are evaluated. A statement may be replaced by a Seq, which is spliced in.
class Mutator {
 public:
  virtual ~Mutator() = default;

  virtual Expr mutate_expr(const Expr& expr);
  virtual Stmt mutate_stmt(const Stmt& stmt);
  virtual View mutate_view(const View& view);

  Exprs mutate_exprs(const Exprs& exprs);

 protected:
  // Called for the bodies of `owner`, once its own expressions have been rewritten.
  virtual Stmt mutate_body(const Stmt& owner, const Stmt& body);

 private:
  class Fields;
};

// Every node, parents first. Views' expressions are included.
void visit(const Expr& expr, FunctionRef<void(const Expr&)> action);
void visit(const Stmt& stmt, FunctionRef<void(const Stmt&)> action);
void visit_exprs(const Stmt& stmt, FunctionRef<void(const Expr&)> action);
bool contains(const Expr& expr, FunctionRef<bool(const Expr&)> predicate);
bool contains(const Stmt& stmt, FunctionRef<bool(const Stmt&)> predicate);
bool contains_expr(const Stmt& stmt, FunctionRef<bool(const Expr&)> predicate);
template <class Node>
bool contains_a(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& each) { return each.as<Node>() != nullptr; });
}
// The form of a Copy or a Gemm counts as a call.
bool calls(const Stmt& stmt, FunctionRef<bool(const OpInfo&)> predicate);
bool calls(const Stmt& stmt, Op op);

// Just the node's own children.
void for_each_child(const Expr& expr, FunctionRef<void(const Expr&)> action);
void for_each_expr(const Stmt& stmt, FunctionRef<void(const Expr&)> action);
void for_each_body(const Stmt& stmt, FunctionRef<void(const Stmt&)> action);
Stmt map_bodies(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change);

// Every node, children first.
Expr rewrite(const Expr& expr, FunctionRef<Expr(const Expr&)> change);
Stmt rewrite(const Stmt& stmt, FunctionRef<Stmt(const Stmt&)> change);
Stmt rewrite_exprs(const Stmt& stmt, FunctionRef<Expr(const Expr&)> change);
Stmt rewrite_views(const Stmt& stmt, FunctionRef<View(const View&)> change);
// In every view; an Allocate keeps its storage.
Stmt replace_storage(const Stmt& stmt, const Storage& from, const Storage& to);

// By Var::id.
using Substitution = std::unordered_map<uint64_t, Expr>;
Expr substitute(const Expr& expr, const Substitution& values);
Exprs substitute(const Exprs& exprs, const Substitution& values);
Stmt substitute(const Stmt& stmt, const Substitution& values);

// The variables that the statement itself binds, for its body or for what follows it.
std::vector<Var> bound_vars(const Stmt& stmt);
// A copy that binds new variables and allocates new storages, so that it can stand beside the
// original in one body.
Stmt refresh_definitions(const Stmt& stmt);

bool uses(const Expr& expr, const Var& var);
bool any_uses(const Exprs& exprs, const Var& var);
// `vars`, followed by the others that `expr` uses.
std::vector<Var> with_variables_of(const Expr& expr, std::vector<Var> vars);
// Whether `expr`, written out as a tree, has more nodes than this.
bool is_larger_than(const Expr& expr, int nodes);
bool has_effect(const Expr& expr);
// No effect and no load: its value depends on its variables alone.
bool is_pure(const Expr& expr);

}  // namespace tirc::ir
