#include "frontend/dialects/tvmscript/types.h"

#include "frontend/dialects/trace/arithmetic.h"
#include "frontend/dialects/trace/dtype.h"
#include "frontend/dialects/trace/scalar.h"
#include "frontend/dialects/trace/vector.h"
#include "frontend/dialects/tvmscript/buffer.h"
#include "frontend/dialects/tvmscript/stores.h"
#include "ir/builder.h"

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
    return type.lanes == 1 ? value : wrap(session, converted(session, type, value));
  }
  MaybeValue item(Interpreter&, const Value& index) override {
    return eval::make<ArrayType>(self(), index);
  }
  MaybeValue attribute(Interpreter& in, const std::string& name) override {
    if (name == "dtype") return self();
    return eval::make<DType>(text())->attribute(in, name);
  }
};

Value reinterpret(Session& session, const Bound& args) {
  const bool type_first = args[0].as_str() || args[0].as<HandleType>();  // Both orders are in use.
  const Value &dtype = args[type_first ? 0 : 1], &operand = args[type_first ? 1 : 0];
  const auto* handle = dtype.as<HandleType>();
  if (handle || (dtype.as_str() && *dtype.as_str() == "handle")) {
    if (is_number(operand) && !as_run_time(operand)) return {};  // A null pointer.
    if (is_number(operand))
      session.refuse("an integer cannot become a pointer; pass the tensor as a parameter");
    const auto pointer = to_pointer(session, operand, "what becomes a pointer");
    return handle && !handle->dtype.is_none()
               ? pointer->as_type(to_vector_type(session, handle->dtype).element())
               : pointer;
  }
  const ir::Type type = to_vector_type(session, dtype);
  const ir::Expr value = to_value(session, operand);
  if (type.lanes != value.type().lanes) return wrap(session, reinterpreted(session, type, value));
  return wrap(session, map_lanes(session, ir::Exprs{value}, [&](const ir::Exprs& lane) {
                return reinterpreted(session, type.element(), lane[0]);
              }));
}

}  // namespace

ir::Type to_vector_type(Session& session, const Value& dtype) {
  if (!dtype.as_str()) return to_type(session, dtype);
  const auto [element, lanes] = split_lanes(*dtype.as_str(), 1);
  if (lanes > kTvmScript.most_lanes)
    session.refuse("a vector has 1 to {} lanes, not {}", kTvmScript.most_lanes, lanes);
  return to_type(session, element == *dtype.as_str() ? dtype : Value(element)).with_lanes(lanes);
}

ir::Expr converted(Session& session, ir::Type type, const Value& value) {
  const ir::Expr expr = to_value(session, value);
  const int lanes = expr.type().lanes;
  if (lanes > 1 && type.lanes > 1 && lanes != type.lanes)
    session.refuse("the value is {}, which cannot become {}", expr.type().name(), type.name());
  return convert(type.with_lanes(std::max(lanes, type.lanes)), expr);
}

void define_types(Vocabulary& words) {
  words.alias("ramp", "Ramp");
  words.alias("broadcast", "Broadcast");
  words.def("T.reinterpret(value, dtype)", reinterpret);
  for (const char* signature : {"T.cast(value, dtype)", "T.Cast(dtype, value)"})
    words.def(signature, [](Session& session, const Bound& args) {
      return wrap(session,
                  converted(session, to_vector_type(session, args["dtype"]), args["value"]));
    });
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
