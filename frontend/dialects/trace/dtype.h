// Element types as Python sees them: strings with a few more powers.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// May name a type that the IR lacks; that is refused only where a kernel uses it.
class DType final : public eval::Object {
 public:
  // `package` is written in front of the name when it is printed.
  explicit DType(const std::string& name, std::string package = "");
  const std::string& name() const { return *text_.as_str(); }

  std::string type_name() const override { return "dtype"; }
  const Value* underlying() const override { return &text_; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override;
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override;
  MaybeValue item(Interpreter& in, const Value& index) override;
  std::optional<bool> contains(Interpreter& in, const Value& needle) override;
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other, bool reflected) override;
  bool equals(Interpreter& in, const Value& other) override;
  size_t hash(Interpreter& in) override;
  std::string repr(Interpreter& in) override;
  std::string str(Interpreter& in) override;

 private:
  Value text_;
  std::string package_;
};

Value wrap(ir::Type type);
// From a dtype, its name, or Python's int, float or bool.
ir::Type to_type(Session& session, const Value& value);

// Every name that a dtype goes by, with the dtype.
eval::NamedValues named_dtypes(const std::string& package = "");
// The class of dtypes, which makes one from whatever to_type takes.
Value dtype_class(Session& session);

}  // namespace tirc::trace
