// Buffers, their slices, and the annotations that describe them.
#pragma once

#include "frontend/dialects/trace/dialect.h"
#include "frontend/dialects/trace/indices.h"
#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// Its indices are those of `view`. TVMScript's kind may also be a window or have a layout.
class Buffer : public eval::Object {
 public:
  explicit Buffer(ir::View viewed = {}) : view(std::move(viewed)) {}

  ir::View view;
  // Of an allocation that has no name yet: it takes the first that it is assigned to.
  std::shared_ptr<ir::StorageFields> unnamed;
  // If it was declared with an offset. The `data` of any other view starts where the view does.
  Value declared_data, declared_offset;

  virtual const ir::Exprs& extents() const { return view.shape; }
  // A Load, or a vector of them.
  virtual ir::Expr element(Session& session, const ir::Exprs& indices) const;
  // `place` is one of its elements, or a vector of them.
  virtual void write(Session& session, const ir::Expr& place, const Value& value) const;

  std::string type_name() const override { return "Buffer"; }
  bool is_runtime_value() const override { return true; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  std::string repr(Interpreter& in) override;
};

// `A[i, 0:64]`: a box to copy or to match, or in arithmetic a vector.
class BufferSlice final : public eval::Object {
 public:
  BufferSlice(std::shared_ptr<Buffer> whole, Subscript subscript)
      : buffer(std::move(whole)), box(std::move(subscript)) {}
  explicit BufferSlice(const ir::Region& region);

  const std::shared_ptr<Buffer> buffer;
  const Subscript box;

  std::string type_name() const override { return "BufferRegion"; }
  bool is_runtime_value() const override { return true; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  MaybeValue unary(Interpreter& in, ast::UnaryOp op) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool truth(Interpreter& in) override;
  MaybeValue builtin(Interpreter& in, std::string_view name, const Values& arguments) override;
};

// `T.Tensor((M, N), dtype)`.
struct TensorType final : eval::Object {
  std::string type_name() const override { return "tensor type"; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;

  ir::Space space = ir::Space::Global;
  ir::Type type;
  bool is_tfloat32 = false;
  ir::Exprs shape;
  ir::Exprs strides;  // Empty if contiguous.
};

// T.Buffer and the like: `T.Buffer(shape, dtype)` and `T.Buffer[shape, dtype]` both call `make`.
class BufferTypeMaker : public eval::Object {
 public:
  BufferTypeMaker(const Dialect& dialect, std::string name, Value make)
      : dialect_(dialect), name_(std::move(name)), make_(std::move(make)) {}

  std::string type_name() const override { return name_ + " with no shape"; }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;
  MaybeValue item(Interpreter& in, const Value& index) override;

 private:
  const Dialect& dialect_;
  std::string name_;
  Value make_;
};

// A Buffer of a new storage, which the caller defines.
std::shared_ptr<Buffer> make_buffer(ir::StorageFields fields);

Value element_dtype(Session& session, const ir::View& view);

// From a sequence of extents, or one alone.
ir::Exprs to_shape(Session& session, const Value& value);
// Refuses strides that are not one for each dimension of `what`.
void check_strides(Session& session, std::string_view what, const ir::Exprs& shape,
                   const ir::Exprs& strides);
// A buffer's `scope`, which gives this.
Value scope_method(const std::string& scope);
ir::Space to_space(Session& session, const Dialect& dialect, const Value& scope);
// "64 x n".
std::string describe(const ir::Exprs& extents);
ir::Exprs without_ones(const ir::Exprs& extents);

// Whether `value` is a slice whose truth is that of each element. In TileLang only one of booleans
// is; any other is true, as in `if bias:`.
bool is_mask(Session& session, const Value& value);
// The Load that `value` came from, or null.
const ir::Load* as_element(const Value& value);
const ir::View& to_view(Session& session, const Value& value, std::string_view what);
// From a buffer, a slice or an element.
ir::Region to_region(Session& session, const Value& value, std::string_view what);
// From an element, or a buffer or slice of just one.
ir::Expr to_address(Session& session, const Value& value, std::string_view what);

}  // namespace tirc::trace
