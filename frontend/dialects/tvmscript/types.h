// What a name's annotation can say.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// `T.let` or `T.let[dtype]`: a name that never changes.
struct LetType final : eval::Object {
  explicit LetType(Value type = {}) : dtype(std::move(type)) {}
  std::string type_name() const override { return "T.let"; }
  MaybeValue item(Interpreter&, const Value& index) override { return eval::make<LetType>(index); }

  const Value dtype;
};

// `T.float32[4]`: an array in registers.
struct ArrayType final : eval::Object {
  ArrayType(Value type, Value extents) : dtype(std::move(type)), shape(std::move(extents)) {}
  std::string type_name() const override { return "local array type"; }

  const Value dtype, shape;
};

// What `T.int32()` is called until a name takes it.
inline constexpr const char* kUnnamedSize = "size";

// From a dtype such as "float16x4", or a scalar one. Unlike TileLang's, it may have any lanes.
ir::Type to_vector_type(Session& session, const Value& dtype);
// `value` as `type`. It keeps its lanes if that has none, and is repeated if it has none itself.
ir::Expr converted(Session& session, ir::Type type, const Value& value);

}  // namespace tirc::tvmscript
