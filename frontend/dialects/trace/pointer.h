// Pointers to the elements of buffers, for the operations that take them.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// What was declared of one allocation or tensor parameter.
struct Memory {
  std::string scope;
  std::shared_ptr<ir::StorageFields> unnamed;  // It takes the first name that it is assigned to.
  bool is_compactable = false;
  Value matrix_shape;  // Of the wmma fragments in it.
};

// While it keeps an element's indices, passes can still swizzle, pipeline or compact the storage.
// Moving or retyping it gives one that counts elements from the storage's start.
struct Pointer final : eval::Object {
  ir::Address target;
  bool may_write = true;
  // Lets a compactable storage be reached by offsets: they lead from this element, which lies in a
  // window of a block around.
  std::optional<ir::Address> anchor;
  std::shared_ptr<Memory> memory;

  ir::Expr address() const { return {ir::kPointer, target}; }
  ir::Type type() const { return target.view.type; }
  // From the start of the storage, in elements of its type.
  ir::Expr offset() const;

  std::shared_ptr<Pointer> at_offset(const ir::Expr& elements) const;
  std::shared_ptr<Pointer> moved(const ir::Expr& elements) const;
  std::shared_ptr<Pointer> as_type(ir::Type other) const;
  // The same pointer, which no longer moves when what its offset reads is changed.
  std::shared_ptr<Pointer> frozen(Session& session) const;
  // The storage as elements of its type, from here on.
  ir::View view(Session& session, ir::Exprs shape, ir::Exprs strides = {}) const;
  // A Load of what it points at, by its offset.
  ir::Expr element(Session& session, int lanes = 1) const;

  std::string type_name() const override { return "pointer"; }
  bool is_runtime_value() const override { return true; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool set_attribute(Interpreter& in, const std::string& name, const Value& value) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
};

std::shared_ptr<Pointer> make_pointer(ir::Address target);
// One whose `target` can be an operand as it is. Null if `value` is no pointer.
std::shared_ptr<Pointer> as_pointer(Session& session, const Value& value);
// To the first element of a buffer, a slice or an element, and then `offset` elements further.
// `access` is "r", "w" or "rw", or the same as the bits 1 and 2.
std::shared_ptr<Pointer> point_at(Session& session, const Value& place, const Value& access = "rw",
                                  const Value& offset = 0);
// The address as an int64, after which any tensor may be reached under another name.
ir::Expr expose_address(Session& session, const Pointer& pointer);

}  // namespace tirc::trace
