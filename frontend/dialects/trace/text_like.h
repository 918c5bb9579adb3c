#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::trace {

// The base of the values that upstream derives from `str`.
class TextLike : public eval::Object {
 public:
  explicit TextLike(std::string text) : text_(std::move(text)) {}
  const std::string& text() const { return *text_.as_str(); }

  const Value* underlying() const override { return &text_; }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    return in.find_attribute(text_, name);
  }
  MaybeValue item(Interpreter& in, const Value& index) override { return in.item(text_, index); }
  std::optional<int64_t> length(Interpreter& in) override { return in.length(text_); }
  std::optional<bool> contains(Interpreter& in, const Value& needle) override {
    return in.contains(text_, needle);
  }
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other,
                    bool reflected) override {
    return reflected ? in.binary(op, other, text_) : in.binary(op, text_, other);
  }
  bool equals(Interpreter&, const Value& other) override {
    return other.as_str() && *other.as_str() == text();
  }
  size_t hash(Interpreter& in) override { return in.hash(text_); }
  MaybeValue iterate(Interpreter& in) override { return in.iterate(text_); }
  std::string repr(Interpreter& in) override { return in.repr(text_); }
  std::string str(Interpreter&) override { return text(); }

 private:
  Value text_;
};

}  // namespace tirc::trace
