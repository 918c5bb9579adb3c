#include "runner/small_floats.h"

#include <llvm/ADT/APFloat.h>

#include <bit>
#include <limits>
#include <map>

namespace tirc::runner {
namespace {

using llvm::APFloat;

const llvm::fltSemantics& semantics_of(ir::Type type) {
  switch (type.scalar) {
    case ir::Scalar::Float8E4M3:
      return APFloat::Float8E4M3FN();
    case ir::Scalar::Float8E5M2:
      return APFloat::Float8E5M2();
    case ir::Scalar::Float16:
      return APFloat::IEEEhalf();
    default:
      return APFloat::BFloat();
  }
}

// It lasts as long as the thread, and starts empty.
template <class T>
std::vector<T>& table_of(ir::Type type) {
  thread_local std::map<ir::Scalar, std::vector<T>> tables;
  return tables[type.scalar];
}

}  // namespace

bool is_small_float(ir::Type type) { return type.is_float() && type.bits() < 32; }

const std::vector<float>& decode_all(ir::Type type) {
  std::vector<float>& values = table_of<float>(type);
  for (size_t code = values.size(); code < size_t{1} << type.bits(); ++code)
    values.push_back(APFloat(semantics_of(type), llvm::APInt(type.bits(), code)).convertToFloat());
  return values;
}

SmallFloatEncoder::SmallFloatEncoder(ir::Type type)
    : type_(type),
      sticky_bits_(std::numeric_limits<float>::digits - 1 -
                   static_cast<int>(APFloat::semanticsPrecision(semantics_of(type)))),
      codes_(table_of<int32_t>(type)) {
  codes_.resize(size_t{2} << (32 - sticky_bits_), -1);
}

uint16_t SmallFloatEncoder::encode(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  int32_t& code = codes_[(bits >> sticky_bits_) * 2 + (bits % (1U << sticky_bits_) != 0)];
  if (code < 0) {
    APFloat rounded(value);
    bool is_inexact = false;
    rounded.convert(semantics_of(type_), APFloat::rmNearestTiesToEven, &is_inexact);
    code = static_cast<int32_t>(rounded.bitcastToAPInt().getZExtValue());
  }
  return code;
}

}  // namespace tirc::runner
