#include "frontend/dialects/trace/late_reads.h"

#include <algorithm>

#include "frontend/dialects/trace/builder.h"
#include "ir/builder.h"

namespace tirc::trace {
namespace {

using ir::Expr;
using ir::Space;
using ir::Stmt;

// Tensors may overlap.
bool may_share_memory(const ir::View& a, const ir::View& b) {
  return a.storage == b.storage || (a.space() == Space::Global && b.space() == Space::Global);
}

// Without looking into its bodies.
bool may_write(const Stmt& stmt, const ir::View& view) {
  // A barrier or a wait shows what others have written.
  const bool is_private = view.space() == Space::Local;
  if (stmt.as<ir::Evaluate>() && !is_private) return true;
  const auto* store = stmt.as<ir::Store>();
  if (store && may_share_memory(store->view, view)) return true;
  if (const auto* copy = stmt.as<ir::Copy>()) return may_share_memory(copy->destination.view, view);
  bool found = false;
  if (stmt.as<ir::Gemm>() || stmt.as<ir::Reduce>() || stmt.as<ir::Scan>() ||
      stmt.as<ir::AllReduce>())
    ir::rewrite_views(stmt, [&](const ir::View& each) {
      found = found || may_share_memory(each, view);
      return each;
    });
  ir::for_each_expr(stmt, [&](const Expr& root) {
    found = found || ir::contains(root, [&](const Expr& part) {
              const auto* address = part.as<ir::Address>();
              return address && may_share_memory(address->view, view);
            });
  });
  return found;
}

bool may_have_changed(const Builder& builder, const Place& place, const Expr& expr) {
  const ir::Stmts since = builder.statements_since(place);
  return !since.empty() && ir::contains(expr, [&](const Expr& part) {
    const auto* load = part.as<ir::Load>();
    return load && std::ranges::any_of(since, [&](const Stmt& root) {
             return ir::contains(root,
                                 [&](const Stmt& stmt) { return may_write(stmt, load->view); });
           });
  });
}

// A list may hold a variable for its value or as the variable, and nothing tells which.
void check_variable(Session& session, const Scalar& scalar) {
  Builder& builder = session.builder();
  const ir::View& view = scalar.expr.as<ir::Load>()->view;
  const CompileError error(
      session.location(),
      fmt::format("the variable `{0}` changes after it is put in a list or a tuple; put a copy "
                  "there (`old = {0}`), or read `{0}` itself",
                  view.name()));
  if (may_have_changed(builder, scalar.made, scalar.expr)) throw CompileError(error);
  builder.check_loop_around(scalar.made, [view, error](const Stmt& body) {
    if (ir::contains(body, [&](const Stmt& stmt) { return may_write(stmt, view); }))
      throw CompileError(error);
  });
}

}  // namespace

MaybeValue value_when_made(Session& session, Scalar& scalar) {
  Builder* builder = session.tracing;
  if (!scalar.made.block || scalar.is_reference || !builder || !builder->is_open(scalar.made.block))
    return {};
  if (scalar.early_value) return scalar.early_value;
  if (scalar.is_variable) return check_variable(session, scalar), std::nullopt;
  // What is still to come in a loop also comes before the next iteration.
  if (!builder->loop_opened_between(scalar.made.block, builder->now()) &&
      !may_have_changed(*builder, scalar.made, scalar.expr))
    return {};
  const ir::Var value("value", scalar.expr.type());
  builder->insert(scalar.made, {ir::Let{value, scalar.expr}, session.location()});
  auto early = eval::make<Scalar>(value);
  early->element = scalar.element;
  early->is_early_read = true;
  return scalar.early_value = early;
}

Value as_made(Session& session, const Value& value) {
  auto* scalar = dynamic_cast<Scalar*>(value.object());
  return scalar ? value_when_made(session, *scalar).value_or(value) : value;
}

void read_when_used(const Value& value) {
  if (auto* scalar = value.as<Scalar>()) scalar->made = {};
  if (const Values* items = value.as_sequence())
    for (const Value& item : *items) read_when_used(item);
}

}  // namespace tirc::trace
