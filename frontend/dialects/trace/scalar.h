// Numbers that exist only when the kernel runs.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

class Scalar final : public eval::Object {
 public:
  explicit Scalar(ir::Expr value)
      : expr(std::move(value)), element(expr.as<ir::Load>() ? expr : ir::Expr()) {}

  const ir::Expr expr;
  // The Load that the value came from, or null: `A[i]` also serves as a place.
  ir::Expr element;
  // Assigning to a name that holds this stores to the element.
  bool is_reference = false;
  // Where Python evaluated it, if it reads memory: see late_reads.h.
  Place made;
  MaybeValue early_value;
  bool is_early_read = false;  // It is such a value, and still serves as the place `element`.
  bool is_variable = false;    // A mutable scalar as a whole, which a name has just given.
  // Of a variable that has no name yet.
  std::shared_ptr<ir::StorageFields> unnamed;

  // The Load that this names as a place, or null.
  const ir::Load* place() const { return (is_early_read ? element : expr).as<ir::Load>(); }

  std::string type_name() const override { return "PrimExpr"; }
  bool is_runtime_value() const override;
  MaybeValue when_used(Interpreter& in) override;
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  bool set_item(Interpreter& in, const Value& index, const Value& value) override;
  MaybeValue unary(Interpreter& in, ast::UnaryOp op) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  MaybeValue in_place(Interpreter& in, ast::BinaryOp op, const Value& other) override;
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool equals(Interpreter& in, const Value& other) override;
  size_t hash(Interpreter& in) override;
  bool truth(Interpreter& in) override;
  MaybeValue index(Interpreter& in) override;
  MaybeValue iterate(Interpreter& in) override;
  std::string repr(Interpreter& in) override;
  MaybeValue builtin(Interpreter& in, std::string_view name, const Values& arguments) override;

 private:
  bool is_own_element(const Value& index) const;
};

Value wrap(Session& session, const ir::Expr& expr);
// A Python int where `expr` is an integer constant.
Value wrap_index(Session& session, const ir::Expr& expr);
Values wrap_indices(Session& session, const ir::Exprs& exprs);

// A Python number or a Scalar.
bool is_number(const Value& value);
bool is_constant(const ir::Expr& expr);
// From T.alloc_var, T.local_scalar or the like.
bool is_reference(const Value& value);
// Null for Python values and for constants.
const Scalar* as_run_time(const Value& value);

// An int is int32, or wider if it must be; a float is float32. `what` names the value in the error.
ir::Expr to_expr(Session& session, const Value& value, std::string_view what = "the value");
// int32 or int64.
ir::Expr to_index(Session& session, const Value& value, std::string_view what);
ir::Expr to_int32(Session& session, const Value& value, std::string_view what);
ir::Expr to_condition(Session& session, const Value& value);
int64_t to_constant(Session& session, const Value& value, std::string_view what);

// Casts `value` and stores it where `element`, a Load or a vector of them, reads.
void store(Session& session, const ir::Expr& element, const Value& value);

}  // namespace tirc::trace
