#include "codegen/cuda_import/wrapper.h"

#include <llvm/Support/xxhash.h>

namespace tirc::codegen {
namespace {

using ir::Scalar;

// The names of the type and of its short vectors.
std::pair<const char*, const char*> names_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::Bool:
      return {"bool", "uchar"};
    case Scalar::Int8:
      return {"signed char", "char"};
    case Scalar::Int16:
      return {"short", "short"};
    case Scalar::Int32:
      return {"int", "int"};
    case Scalar::Int64:
      return {"int64_t", "longlong"};
    case Scalar::UInt16:
      return {"ushort", "ushort"};
    case Scalar::UInt32:
      return {"uint", "uint"};
    case Scalar::UInt64:
      return {"uint64_t", "ulonglong"};
    case Scalar::Float8E4M3:
      return {"fp8_e4_t", "uchar"};
    case Scalar::Float8E5M2:
      return {"fp8_e5_t", "uchar"};
    case Scalar::Float16:
      return {"half_t", "half"};
    case Scalar::BFloat16:
      return {"bfloat16_t", "nv_bfloat16"};
    case Scalar::Float32:
      return {"float", "float"};
    case Scalar::Float64:
      return {"double", "double"};
    default:
      return {"uchar", "uchar"};
  }
}

std::string c_type(ir::Type type) {
  const auto [scalar, vector] = names_of(type.scalar);
  return type.lanes == 1 ? scalar : fmt::format("{}{}", vector, type.lanes);
}

std::string literal(const ir::Expr& constant) {
  if (const std::optional<int64_t> number = ir::as_int(constant))
    return fmt::format("({}){}ull", c_type(constant.type()), static_cast<uint64_t>(*number));
  std::string text;
  for (const unsigned char byte : constant.as<ir::StringImm>()->value)
    text += fmt::format("\\{:03o}", byte);
  return '"' + text + '"';
}

// A value is a copy, so that a function which would change it through a reference is refused.
std::string unpack(const ir::Expr& argument, const std::string& name) {
  if (const ir::Address* element = pointee(argument))
    return fmt::format("({}*){}", c_type(element->view.type), name);
  if (argument.type() == ir::kPointer) return name;
  if (argument.type() == ir::kTensorMap) return "*(const CUtensorMap*)" + name;
  return fmt::format("({0})*({0}*){1}", c_type(argument.type()), name);
}

}  // namespace

bool is_written_out(const ir::Expr& argument) {
  return argument.as<ir::IntImm>() || argument.as<ir::StringImm>();
}

const ir::Address* pointee(const ir::Expr& argument) {
  const ir::Call* read_only = ir::as_call(argument, ir::Op::ReadPointer);
  return (read_only ? read_only->args[0] : argument).as<ir::Address>();
}

Wrapper wrap_call(const ir::Call& call, ir::Type result) {
  std::string parameters, arguments;
  for (size_t index = 1; index < call.args.size(); ++index) {
    const ir::Expr& argument = call.args[index];
    const std::string name = fmt::format("tirc_{}", index);
    if (!is_written_out(argument)) parameters += ", void* " + name;
    if (index > 1) arguments += ", ";
    arguments += is_written_out(argument) ? literal(argument) : unpack(argument, name);
  }
  const std::string rest = fmt::format(
      "(void* tirc_result{}) {{ {}{}({}); }}", parameters,
      result == ir::kVoid ? "" : fmt::format("*({0}*)tirc_result = ({0})", c_type(result)),
      call.args[0].as<ir::StringImm>()->value, arguments);
  const std::string symbol = fmt::format("tirc_call_{:016x}", llvm::xxh3_64bits(rest));
  return {symbol, "extern \"C\" __device__ __attribute__((flatten)) void " + symbol + rest};
}

}  // namespace tirc::codegen
