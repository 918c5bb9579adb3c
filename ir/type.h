// The types of IR values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tirc::ir {

enum class Scalar : uint8_t {
  Void,
  Bool,  // One byte in memory.
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float8E4M3,
  Float8E5M2,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Pointer,    // The type of an Address.
  TensorMap,  // A TMA descriptor, made by the host and passed to a kernel by value.
  // The hardware has none of these. They are gone with Phase::Source.
  Int4,
  UInt4,
  Float4E2M1,
  Float8E8M0,
  Float8E4M3Fnuz,
  Float8E5M2Fnuz,
};

struct Type {
  Scalar scalar = Scalar::Void;
  int lanes = 1;

  bool operator==(const Type&) const = default;

  constexpr Type element() const { return {scalar, 1}; }
  constexpr Type with_lanes(int count) const { return {scalar, count}; }
  constexpr bool is_bool() const { return scalar == Scalar::Bool; }
  constexpr bool is_signed() const { return scalar >= Scalar::Int8 && scalar <= Scalar::Int64; }
  constexpr bool is_unsigned() const { return scalar >= Scalar::UInt8 && scalar <= Scalar::UInt64; }
  constexpr bool is_integer() const { return is_signed() || is_unsigned(); }
  constexpr bool is_float() const {
    return scalar >= Scalar::Float8E4M3 && scalar <= Scalar::Float64;
  }
  constexpr bool is_emulated() const { return scalar >= Scalar::Int4; }

  int bits() const;          // Of one lane, in memory.
  int bytes() const;         // Of all lanes.
  std::string name() const;  // "float16", "uint32x4".
};

inline constexpr Type kVoid{Scalar::Void}, kBool{Scalar::Bool}, kInt32{Scalar::Int32},
    kInt64{Scalar::Int64}, kUInt32{Scalar::UInt32}, kUInt64{Scalar::UInt64},
    kFloat16{Scalar::Float16}, kBFloat16{Scalar::BFloat16}, kFloat32{Scalar::Float32},
    kFloat64{Scalar::Float64}, kPointer{Scalar::Pointer}, kTensorMap{Scalar::TensorMap};

// The inverse of Type::name.
std::optional<Type> parse_type(std::string_view name);

// `value` as an integer or boolean of `type` holds it: wrapped, then sign- or zero-extended.
int64_t wrap_to(Type type, int64_t value);

}  // namespace tirc::ir
