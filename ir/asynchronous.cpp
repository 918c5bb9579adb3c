#include "ir/asynchronous.h"

#include "ir/builder.h"
#include "ir/visitor.h"

namespace tirc::ir {
namespace {

Stmt as_asynchronous(const Stmt& stmt) {
  const auto* store = stmt.as<Store>();
  if (!store || store->view.space() != Space::Shared || store->value.type().lanes > 1) return stmt;
  const Call* guard = as_call(store->value, Op::IfThenElse);
  if (guard && !has_zero_bits(guard->args[2])) return stmt;
  const auto* source = (guard ? guard->args[1] : store->value).as<Load>();
  if (!source || source->view.space() != Space::Global) return stmt;
  return perform(stmt.location(), Op::CpAsync,
                 {address(store->view, store->indices), address(source->view, source->indices),
                  int32(store->view.type.bytes()), guard ? guard->args[0] : boolean(true)});
}

}  // namespace

Stmt with_asynchronous_copies(const Stmt& stmt) {
  return rewrite(stmt, [](const Stmt& each) { return as_asynchronous(each); });
}

}  // namespace tirc::ir
