// TVMScript's buffers, their regions, and the pointers that they are declared on.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// One allocation or tensor parameter.
struct Memory {
  std::shared_ptr<ir::StorageFields> storage;
  std::string scope;
  bool is_named = false;
  bool is_compactable = false;
  Value matrix_shape;  // Of the wmma fragments in it.
};

// Lets a compactable storage be reached by offsets: they lead from this element, which lies in a
// window of a block around.
using Anchor = std::optional<ir::Address>;

// Counts elements from the start of a storage, where a trace::Pointer keeps an element's indices.
class FlatPointer final : public eval::Object {
 public:
  std::shared_ptr<Memory> memory;
  ir::Type type;    // Has no lanes.
  ir::Expr offset;  // From the start of the storage, in elements of `type`.
  Anchor anchor;
  std::shared_ptr<const ir::ViewDeclaration> origin;  // Of the view that it came from.

  std::shared_ptr<FlatPointer> moved(const ir::Expr& elements) const;
  std::shared_ptr<FlatPointer> as_type(ir::Type other) const;
  // The storage as elements of `type`, from here on.
  ir::View view(Session& session, ir::Exprs shape, ir::Exprs strides = {}) const;
  // A Load of what it points at.
  ir::Expr element(Session& session, int lanes = 1) const;

  std::string type_name() const override { return "pointer"; }
  bool is_runtime_value() const override { return true; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool set_attribute(Interpreter& in, const std::string& name, const Value& value) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
};

class Tensor final : public eval::Object {
 public:
  std::shared_ptr<FlatPointer> data;
  ir::Expr elem_offset;
  ir::Exprs shape;
  ir::Exprs strides;  // Empty for row-major.
  int lanes = 1;      // Of its dtype.
  // Indices are added to the last of `origin`, which name an element of `view`. Lanes are one more
  // dimension of that.
  ir::View view;
  ir::Exprs origin;
  std::shared_ptr<ir::ViewDeclaration> unnamed;
  // None, or a layout that no strides describe. It gives offsets from `data`, and `view` is flat.
  Value placement;

  ir::Exprs locate(const ir::Exprs& indices) const;
  // From `data`, by the strides.
  ir::Expr offset_of(const ir::Exprs& indices) const;
  std::shared_ptr<FlatPointer> pointer_to(Session& session, const ir::Exprs& indices) const;
  ir::Exprs all_strides() const;

  std::string type_name() const override { return "Buffer"; }
  bool is_runtime_value() const override { return true; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  std::string repr(Interpreter&) override { return view.name(); }

  // Null where the indices hold a slice that is no vector.
  ir::Expr element(Session& session, const Value& index) const;
};

// `A[i, 0:16]`: a box to match, or in arithmetic a vector.
class Region final : public eval::Object {
 public:
  std::shared_ptr<Tensor> tensor;
  ir::Exprs origin;
  ir::Exprs extents;
  Value vector;  // None unless just the last dimension is sliced, by a constant.

  std::string type_name() const override { return "BufferRegion"; }
  bool is_runtime_value() const override { return true; }
  const Value* underlying() const override { return vector.is_none() ? nullptr : &vector; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  MaybeValue unary(Interpreter& in, ast::UnaryOp op) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
};

// A buffer's description, as it was written: a size may still be text.
struct Descriptor {
  Value shape, dtype, strides, elem_offset, byte_offset, layout;
  std::string scope = "global";
  int64_t alignment = 0;    // In bytes.
  bool broadcasts = false;  // A parameter's extent of 1 takes any index.
};

// `T.Buffer(shape, dtype)`.
struct BufferType final : eval::Object, Descriptor {
  std::string type_name() const override { return "buffer type"; }
};

// `T.handle`, bare or called.
struct HandleType final : eval::Object {
  std::string type_name() const override { return "T.handle"; }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;

  Value dtype;  // Of what it points at; None if that is not said.
};

// A parameter of that type. The first buffer that is declared on it makes it a tensor.
struct Handle final : eval::Object {
  std::string type_name() const override { return "handle that no buffer is declared on"; }
  bool is_runtime_value() const override { return true; }

  std::string name;
  Location location;
  Value dtype;
  std::shared_ptr<FlatPointer> data;
};

// From a pointer, a handle, or a buffer's first element. A handle with no buffer yet becomes a
// tensor of one dynamic extent.
std::shared_ptr<FlatPointer> to_pointer(Session& session, const Value& value,
                                        std::string_view what);
// From an element, a region, or a whole buffer.
std::shared_ptr<FlatPointer> address_of(Session& session, const Value& value);
// The buffer of a new parameter.
std::shared_ptr<Tensor> declare_parameter(Session& session, Handle& handle, const Descriptor& type);
// `source`, a handle, a pointer, a region or a buffer, seen as `type`.
Value match_buffer(Session& session, const Value& source, const Descriptor& type);
// The same pointer, which no longer moves when what its offset reads is changed.
std::shared_ptr<FlatPointer> frozen(Session& session, const FlatPointer& pointer);
// Refuses a value that reads an element of a wmma fragment.
void refuse_fragment_elements(Session& session, const ir::Expr& value);
// An allocation or a view takes the first name that it is assigned to.
void adopt_name(const Value& value, const std::string& name);
Value allocate_local(Session& session, const Value& shape, const Value& dtype);

}  // namespace tirc::tvmscript
