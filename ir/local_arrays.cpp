#include "ir/local_arrays.h"

#include "ir/visitor.h"

namespace tirc::ir {

std::optional<int64_t> constant_bytes(const Storage& storage) {
  TIRC_CHECK(storage->shape.size() == 1, "{} has not been flattened", storage->name);
  const std::optional<int64_t> count = as_int(storage->shape[0]);
  return count ? std::optional(*count * storage->type.bytes()) : std::nullopt;
}

std::optional<int64_t> constant_offset(const View& view, const Exprs& indices) {
  TIRC_CHECK(indices.size() == 1, "{} has not been flattened", view.name());
  const std::optional<int64_t> index = as_int(indices[0]);
  return index ? std::optional(*index * view.type.bytes()) : std::nullopt;
}

std::unordered_set<uint64_t> locals_in_memory(const Stmt& body) {
  std::unordered_set<uint64_t> arrays;
  const auto note = [&](const View& view, const Exprs& indices, Type type) {
    if (view.space() != Space::Local) return;
    const int64_t offset = constant_offset(view, indices).value_or(-1);
    if (offset < 0 || offset + type.bytes() > constant_bytes(view.storage).value_or(0))
      arrays.insert(view.storage->id);
  };
  const auto note_pointer = [&](const Expr& argument) {
    const Call* read_only = as_call(argument, Op::ReadPointer);
    const auto* at = (read_only ? read_only->args[0] : argument).as<Address>();
    if (at && at->view.space() == Space::Local) arrays.insert(at->view.storage->id);
  };
  visit(body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>())
      note(store->view, store->indices, store->value.type());
  });
  visit_exprs(body, [&](const Expr& expr) {
    if (const auto* load = expr.as<Load>()) note(load->view, load->indices, expr.type());
    if (const auto* at = expr.as<Address>()) note(at->view, at->indices, at->view.type);
    if (const Call* foreign = as_call(expr, Op::CallExtern))
      for (const Expr& argument : foreign->args) note_pointer(argument);
  });
  return arrays;
}

}  // namespace tirc::ir
