#include "frontend/dialects/tilelang/observed_layouts.h"

#include <algorithm>
#include <unordered_set>

#include "ir/visitor.h"

namespace tirc::tilelang {
namespace {

using namespace ir;

bool is_read_through_pointer(const Stmt& body, const Storage& storage, bool keeps_pieces) {
  return contains_expr(body, [&](const Expr& expr) {
    const auto* call = expr.as<Call>();
    if (!call || info(call->op).traits.atomic || call->op == Op::StoreRemote) return false;
    if (keeps_pieces && (call->op == Op::CpAsync || call->op == Op::LoadMatrix)) return false;
    return std::ranges::any_of(call->args, [&](const Expr& operand) {
      return operand.as<Address>() && operand.as<Address>()->view.storage == storage;
    });
  });
}

// Whether `stmt` loads from or stores to a storage that passes `test`.
bool touches(const Stmt& stmt, FunctionRef<bool(const Storage&)> test) {
  bool found = false;
  rewrite_views(stmt, [&](const View& view) {
    found |= test(view.storage);
    return view;
  });
  return found;
}

bool knows_its_thread(const Stmt& body, const Storage& fragment) {
  std::unordered_set<uint64_t> by_thread;  // Variables, and the local storages outside the loop.
  const auto varies = [&](const Expr& expr) {
    if (const auto* variable = expr.as<Variable>()) return by_thread.contains(variable->id);
    if (const auto* load = expr.as<Load>()) return by_thread.contains(load->view.storage->id);
    return expr.as<Call>() && info(expr.as<Call>()->op).traits.varying;
  };
  return contains(body, [&](const Stmt& stmt) {
    if (const auto* kernel = stmt.as<Kernel>())
      for (const Var& var : kernel->thread_vars) by_thread.insert(var.id());
    if (const auto* let = stmt.as<Let>(); let && contains(let->value, varies))
      by_thread.insert(let->var.id());
    if (const auto* allocation = stmt.as<Allocate>();
        allocation && allocation->storage->space == Space::Local)
      by_thread.insert(allocation->storage->id);
    return stmt.as<Parallel>() &&
           touches(stmt, [&](const Storage& each) { return each == fragment; }) &&
           (contains_expr(stmt, varies) ||
            touches(stmt, [&](const Storage& each) { return by_thread.contains(each->id); }));
  });
}

}  // namespace

bool is_layout_observed(const Stmt& body, const Storage& storage, bool keeps_pieces) {
  return storage->space == Space::Fragment ? knows_its_thread(body, storage)
                                           : is_read_through_pointer(body, storage, keeps_pieces);
}

}  // namespace tirc::tilelang
