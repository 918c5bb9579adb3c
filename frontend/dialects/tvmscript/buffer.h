// TVMScript's buffers, and the handles that they are declared on.
#pragma once

#include "frontend/dialects/trace/buffer.h"
#include "frontend/dialects/trace/pointer.h"
#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// A buffer that is declared on a pointer, and may be a window of another or have a layout.
class Tensor final : public Buffer {
 public:
  std::shared_ptr<Pointer> data;
  ir::Expr elem_offset;
  ir::Exprs shape;
  ir::Exprs strides;  // Empty for row-major.
  int lanes = 1;      // Of its dtype.
  // Indices are added to the last of these, which name an element of `view`. Lanes are one more
  // dimension of that.
  ir::Exprs origin;
  std::shared_ptr<ir::ViewDeclaration> unnamed_view;
  // None, or a layout that no strides describe. It gives offsets from `data`, and `view` is flat.
  Value placement;

  ir::Exprs locate(const ir::Exprs& indices) const;
  // From `data`, by the strides.
  ir::Expr offset_of(const ir::Exprs& indices) const;
  std::shared_ptr<Pointer> pointer_to(Session& session, const ir::Exprs& indices) const;
  ir::Exprs all_strides() const;

  const ir::Exprs& extents() const override { return shape; }
  ir::Expr element(Session& session, const ir::Exprs& indices) const override;
  void write(Session& session, const ir::Expr& place, const Value& value) const override;
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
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
  std::shared_ptr<Pointer> data;
};

// From a pointer, a handle, or a buffer's first element. A handle with no buffer yet becomes a
// tensor of one dynamic extent.
std::shared_ptr<Pointer> to_pointer(Session& session, const Value& value, std::string_view what);
// From an element, a region, or a whole buffer.
std::shared_ptr<Pointer> address_of(Session& session, const Value& value);
// The buffer of a new parameter.
std::shared_ptr<Tensor> declare_parameter(Session& session, Handle& handle, const Descriptor& type);
// `source`, a handle, a pointer, a region or a buffer, seen as `type`.
Value match_buffer(Session& session, const Value& source, const Descriptor& type);
const Tensor& tensor_of(Session& session, const BufferSlice& slice);
// The Load that an element, or the first lane of a vector of elements, names; else null.
ir::Expr first_element(const Value& value);
// Refuses a value that reads an element of a wmma fragment.
void refuse_fragment_elements(Session& session, const ir::Expr& value);
// An allocation or a view takes the first name that it is assigned to.
void adopt_name(const Value& value, const std::string& name);
Value allocate_local(Session& session, const Value& shape, const Value& dtype);

}  // namespace tirc::tvmscript
