// An object that only the running program has, such as `numpy`, `os.environ` or a platform probe.
// Whatever a kernel does with it is a question to that program, and the recording has the answer.
#pragma once

#include "frontend/recording/values.h"

namespace tirc::recording {

class Live final : public eval::Object {
 public:
  Live(Decoder& decoder, std::string name) : label(std::move(name)), decoder_(decoder) {}

  const std::string label;

  std::string type_name() const override { return label; }
  eval::MaybeValue attribute(eval::Interpreter& in, const std::string& name) override;
  bool is_callable() const override { return true; }
  eval::MaybeValue call(eval::Interpreter& in, const eval::Arguments& arguments) override;
  eval::MaybeValue item(eval::Interpreter& in, const Value& index) override;
  std::optional<int64_t> length(eval::Interpreter& in) override;
  std::optional<bool> contains(eval::Interpreter& in, const Value& needle) override;
  eval::MaybeValue unary(eval::Interpreter& in, ast::UnaryOp op) override;
  eval::MaybeValue binary(eval::Interpreter& in, ast::BinaryOp op, const Value& other,
                          bool reflected) override;
  eval::MaybeValue compare(eval::Interpreter& in, ast::CompareOp op, const Value& other) override;
  bool equals(eval::Interpreter& in, const Value& other) override;
  size_t hash(eval::Interpreter& in) override;
  bool truth(eval::Interpreter& in) override;
  eval::MaybeValue index(eval::Interpreter& in) override;
  eval::MaybeValue iterate(eval::Interpreter& in) override;
  std::string repr(eval::Interpreter& in) override;
  std::string str(eval::Interpreter& in) override;
  eval::MaybeValue builtin(eval::Interpreter& in, std::string_view name,
                           const eval::Values& arguments) override;

 private:
  // Nothing, if an operand cannot travel to the program.
  eval::MaybeValue ask(eval::Interpreter& in, std::string_view operation,
                       const eval::Arguments& operands);
  Value ask_of_self(eval::Interpreter& in, std::string_view operation);

  Decoder& decoder_;
};

}  // namespace tirc::recording
