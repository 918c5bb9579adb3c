// A `with` statement whose body becomes that of one IR statement.
#pragma once

#include <functional>

#include "frontend/dialects/trace/builder.h"

namespace tirc::tilelang {

class WithBlock final : public eval::Object {
 public:
  // Opens a block of the builder.
  using Open = std::function<void(trace::Session&)>;

  WithBlock(std::string name, Open open, trace::Builder::Wrap wrap)
      : name_(std::move(name)), open_(std::move(open)), wrap_(std::move(wrap)) {}

  std::string type_name() const override { return name_; }
  eval::MaybeValue enter(eval::Interpreter& in) override {
    open_(trace::Session::of(in));
    return eval::Value();
  }
  bool exit(eval::Interpreter& in, const eval::Value& exception) override {
    trace::Builder& builder = trace::Session::of(in).builder();
    const ir::Stmt body = builder.close();
    if (exception.is_none()) builder.add(wrap_(body));
    return false;
  }

 private:
  std::string name_;
  Open open_;
  trace::Builder::Wrap wrap_;
};

}  // namespace tirc::tilelang
