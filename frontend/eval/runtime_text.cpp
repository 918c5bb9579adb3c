#include "frontend/eval/runtime_text.h"

#include "frontend/eval/function.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

// How many unknown values have gone into texts. An interpreter serves one thread.
thread_local uint64_t unknowns_shown = 0;

class RuntimeText final : public Object {
 public:
  explicit RuntimeText(std::string formula) : formula_(std::move(formula)) {}

  [[noreturn]] void refuse(Interpreter& in) const {
    in.fail(fmt::format(
        "the text {} shows a value that is not known while compiling, so it serves only as a "
        "message or a name; use the value itself",
        in.repr(formula_)));
  }

  std::string type_name() const override { return "str"; }
  const Value* underlying() const override { return &formula_; }
  std::string repr(Interpreter& in) override { return in.repr(formula_); }
  std::string str(Interpreter& in) override { return in.str(formula_); }

  // A method may make another text, but not answer a question.
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    MaybeValue method = in.find_attribute(formula_, name);
    if (!method || name == "__class__") return method;
    return native(name + "(*args, **kwargs)",
                  [method, text = self()](Interpreter& in, const Bound& args) -> Value {
                    const Value result = in.call(*method, args.arguments());
                    if (!result.as_str()) text.as<RuntimeText>()->refuse(in);
                    return make<RuntimeText>(*result.as_str());
                  });
  }

  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other,
                    bool reflected) override {
    Value result = reflected ? in.binary(op, other, formula_) : in.binary(op, formula_, other);
    if (!result.as_str()) return result;
    return make<RuntimeText>(*result.as_str());
  }

  bool equals(Interpreter& in, const Value& other) override {
    if (other.as_str() && !in.compares_identity) refuse(in);
    return false;
  }

  size_t hash(Interpreter& in) override {
    if (!in.compares_identity) refuse(in);
    return Object::hash(in);
  }

  MaybeValue compare(Interpreter& in, ast::CompareOp, const Value& other) override {
    if (other.as_str()) refuse(in);
    return {};
  }

  bool truth(Interpreter& in) override { return in.truth(formula_); }
  MaybeValue item(Interpreter& in, const Value&) override { refuse(in); }
  std::optional<int64_t> length(Interpreter& in) override { refuse(in); }
  std::optional<bool> contains(Interpreter& in, const Value&) override { refuse(in); }
  MaybeValue iterate(Interpreter& in) override { refuse(in); }
  MaybeValue builtin(Interpreter& in, std::string_view name, const Values&) override {
    if (name != "bool") refuse(in);
    return {};
  }

 private:
  Value formula_;
};

}  // namespace

void note_shown(const Value& value) {
  unknowns_shown += is_runtime_value(value) || value.as<RuntimeText>() || value.as<Opaque>();
}

void note_unknown_shown() { ++unknowns_shown; }

Value make_text(FunctionRef<std::string()> write) {
  const uint64_t before = unknowns_shown;
  std::string text = write();
  if (unknowns_shown == before) return text;
  return make<RuntimeText>(std::move(text));
}

void require_known_text(Interpreter& in, const Value& value) {
  if (const auto* text = value.as<RuntimeText>()) text->refuse(in);
}

}  // namespace tirc::eval
