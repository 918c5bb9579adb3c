#include "frontend/dialects/tvmscript/types.h"

#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/tvmscript/vectors.h"

namespace tirc::tvmscript {
namespace {

constexpr std::pair<const char*, const char*> kShortNames[] = {
    {"f16", "float16"},  {"bf16", "bfloat16"}, {"f32", "float32"}, {"f64", "float64"},
    {"i8", "int8"},      {"i16", "int16"},     {"i32", "int32"},   {"i64", "int64"},
    {"u8", "uint8"},     {"u16", "uint16"},    {"u32", "uint32"},  {"u64", "uint64"},
    {"boolean", "bool"},
};

Value declare_size(Session& session, const std::string& name, const Value& dtype) {
  const ir::Type type = to_vector_type(session, dtype).element();
  const ir::Var size = session.make_size(name.empty() ? kUnnamedSize : name, type);
  return dynamic_cast<Script*>(session.tracing) ? Script::of(session).introduce(size)
                                                : wrap(session, size);
}

// Called with nothing, it declares a variable: a size, or one that T.Let or T.Bind will bind.
class ScriptType final : public TextLike {
 public:
  using TextLike::TextLike;

  std::string type_name() const override { return "dtype"; }
  bool is_callable() const override { return true; }
  MaybeValue call(Interpreter& in, const Arguments& arguments) override {
    Session& session = Session::of(in);
    if (arguments.positional.empty()) return declare_size(session, "", self());
    const ir::Type type = to_vector_type(session, self());
    const Value value = in.call(wrap(type.element()), arguments);
    return type.lanes == 1 ? value
                           : wrap(session, broadcast(session, to_expr(session, value), type.lanes));
  }
  MaybeValue item(Interpreter&, const Value& index) override {
    return eval::make<ArrayType>(self(), index);
  }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (name == "dtype") return self();
    return eval::make<DType>(text())->attribute(in, name);
  }
};

}  // namespace

void define_types(Vocabulary& words) {
  for (const auto& [name, dtype] : named_dtypes())
    if (!name.starts_with("handle")) words.set(name, eval::make<ScriptType>(*dtype.as_str()));
  for (const auto& [name, meaning] : kShortNames) words.alias(name, meaning);
  words.set("void", "void");
  words.set("let", eval::make<LetType>());
  for (const char* signature : {"T.var(dtype, name='')", "T.Var(name, dtype='int32')",
                                "T.SizeVar(name, dtype)", "T.dynamic(name, dtype='int32')"})
    words.def(signature, [](Session& session, const Bound& args) {
      return declare_size(session, session.to_str(args["name"], "the name"), args["dtype"]);
    });
}

}  // namespace tirc::tvmscript
