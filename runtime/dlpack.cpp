#include "runtime/dlpack.h"

#include <alloca.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "runtime/arguments.h"
#include "runtime/error.h"
#include "runtime/loader.h"

namespace tirc::runtime {
namespace {

constexpr uint8_t kBoolCode = 6;  // Older DLPack headers name no code above 5.
constexpr int64_t kAbsent = -1;   // In a geometry, tells `infer` to look elsewhere.

void append_tuple(const int64_t* values, uint32_t count) {
  append_to_error("(");
  for (uint32_t i = 0; i < count; ++i) append_to_error("%s%" PRId64, i > 0 ? ", " : "", values[i]);
  append_to_error(")");
}

bool operator==(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

bool is_empty(const int64_t* extents, uint32_t rank) {
  for (uint32_t axis = 0; axis < rank; ++axis) {
    if (extents[axis] == 0) return true;
  }
  return false;
}

// That of a dense tensor, rounded up so that wide accesses and tensor maps can take it.
int64_t stand_in_stride(const int64_t* extents, uint32_t rank, uint32_t axis) {
  constexpr uint64_t kMultiple = 64;
  constexpr uint64_t kLargest = uint64_t{1} << 30;  // A stride may be an int32.
  if (axis + 1 == rank) return 1;
  uint64_t dense = 1;
  for (uint32_t inner = axis + 1; inner < rank; ++inner) dense *= extents[inner];
  return static_cast<int64_t>(dense > kLargest ? kLargest : (dense + kMultiple - 1) & -kMultiple);
}

bool is_bare_address(const DLTensor& tensor) {
  return tensor.dtype.code == kDLOpaqueHandle && tensor.ndim == 0;
}

// The tensor arguments of one call, checked in stages.
class Unwrapper {
 public:
  // `given` has room for a geometry.
  Unwrapper(const tirc_entry& entry, tirc_value* arguments, int64_t* given)
      : entry_(entry), arguments_(arguments), given_(given) {}

  tirc_status run() {
    std::memset(given_, kAbsent, entry_.geometry_size * sizeof(int64_t));
    TIRC_RETURN_IF_FAILED(for_each_tensor(
        [&](const auto& parameter, const DLTensor* tensor) { return read(parameter, tensor); }));
    infer_sizes();
    TIRC_RETURN_IF_FAILED(check_inferred());
    TIRC_RETURN_IF_FAILED(check_integers(entry_, arguments_));
    auto* wanted = static_cast<int64_t*>(alloca(entry_.geometry_size * sizeof(int64_t)));
    entry_.describe(arguments_, wanted);
    TIRC_RETURN_IF_FAILED(for_each_tensor([&](const auto& parameter, const DLTensor* tensor) {
      return tensor != nullptr && !is_bare_address(*tensor) ? check_geometry(parameter, wanted)
                                                            : TIRC_OK;
    }));
    TIRC_RETURN_IF_FAILED(for_each_tensor([&](const auto& parameter, const DLTensor* tensor) {
      return tensor != nullptr ? check_device(parameter, *tensor) : TIRC_OK;
    }));
    take_addresses();
    return TIRC_OK;
  }

 private:
  template <typename Check>
  tirc_status for_each_tensor(Check check) const {
    for (uint32_t i = 0; i < entry_.parameter_count; ++i) {
      const tirc_parameter& parameter = *entry_.parameters[i];
      if (parameter.kind != TIRC_PARAMETER_TENSOR) continue;
      TIRC_RETURN_IF_FAILED(check(parameter, static_cast<const DLTensor*>(arguments_[i].pointer)));
    }
    return TIRC_OK;
  }

  tirc_status read(const tirc_parameter& parameter, const DLTensor* tensor) {
    if (tensor == nullptr) {
      if ((parameter.flags & TIRC_PARAMETER_USED) == 0) return TIRC_OK;
      return fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "'%s' must point to a DLTensor, but is null", parameter.name);
    }
    if ((parameter.flags & TIRC_PARAMETER_SHAPED) == 0) return TIRC_OK;
    if (is_bare_address(*tensor) && takes_bare_address(entry_, parameter)) return TIRC_OK;
    TIRC_RETURN_IF_FAILED(check_type(parameter, tensor->dtype));
    if (tensor->ndim != static_cast<int>(parameter.rank)) {
      return fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT, "'%s' must have rank %u, but has %d",
                  parameter.name, parameter.rank, tensor->ndim);
    }
    if (tensor->ndim > 0 && tensor->shape == nullptr) {
      return fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "'%s' must have a shape, but it is null", parameter.name);
    }
    int64_t* extents = given_ + parameter.first_extent;
    int64_t* strides = extents + parameter.rank;
    uint64_t compact = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; --axis) {
      extents[axis] = tensor->shape[axis];
      strides[axis] =
          tensor->strides != nullptr ? tensor->strides[axis] : static_cast<int64_t>(compact);
      compact *= extents[axis];
    }
    // Frameworks put any number in a stride that is never stepped along.
    for (int axis = 0; axis < tensor->ndim; ++axis)
      if (extents[axis] == 1 || compact == 0) strides[axis] = kAbsent;
    return TIRC_OK;
  }

  uint32_t infer_and_count_unknown() {
    entry_.infer(given_, arguments_);
    uint32_t unknown = 0;
    for (uint32_t i = 0; i < entry_.parameter_count; ++i) unknown += is_unknown(i);
    return unknown;
  }

  bool is_unknown(uint32_t index) const {
    return (entry_.parameters[index]->flags & TIRC_PARAMETER_INFERRED) != 0 &&
           arguments_[index].integer == TIRC_UNKNOWN_SIZE;
  }

  // A size that only unstepped strides have may be anything. Each such stride is given a stand-in,
  // which is kept if it settles a size that nothing else did.
  void infer_sizes() {
    uint32_t unknown = infer_and_count_unknown();
    for (uint32_t i = 0; i < entry_.parameter_count && unknown > 0; ++i) {
      const tirc_parameter& parameter = *entry_.parameters[i];
      const int64_t* extents = given_ + parameter.first_extent;
      int64_t* strides = given_ + parameter.first_extent + parameter.rank;
      for (uint32_t axis = parameter.rank; axis-- > 0 && unknown > 0;) {
        if (extents[axis] == kAbsent || strides[axis] != kAbsent) continue;
        if (extents[axis] > 1 && !is_empty(extents, parameter.rank)) continue;
        strides[axis] = stand_in_stride(extents, parameter.rank, axis);
        const uint32_t left = infer_and_count_unknown();
        if (left == unknown) strides[axis] = kAbsent;
        if (left == unknown) entry_.infer(given_, arguments_);
        unknown = left;
      }
    }
  }

  DLDataType declared_type(const tirc_parameter& parameter) const {
    if (entry_.abi_version < 2 || parameter.declared_bits == 0) return {};
    const auto bits = static_cast<uint8_t>(parameter.declared_bits);
    return {static_cast<uint8_t>(parameter.declared_code), bits,
            static_cast<uint16_t>(bits < 8 ? 8 / bits : 1)};
  }

  tirc_status check_type(const tirc_parameter& parameter, DLDataType type) const {
    const DLDataType wanted{parameter.type_code, parameter.type_bits, parameter.type_lanes};
    if (type == wanted) return TIRC_OK;
    const DLDataType declared = declared_type(parameter);
    const bool is_narrow = declared.bits != 0 && declared.bits <= 8;
    if (is_narrow && type == declared) return TIRC_OK;
    // Frameworks that lack a type keep its bits in bytes.
    const bool is_byte = type == DLDataType{kDLUInt, 8, 1} || type == DLDataType{kDLInt, 8, 1};
    if (is_byte && (is_narrow || wanted == DLDataType{kBoolCode, 8, 1})) return TIRC_OK;
    fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT, "'%s' must have type ", parameter.name);
    if (is_narrow) append_to_error("%s or ", name_of(declared).text);
    append_to_error("%s, but has %s", name_of(wanted).text, name_of(type).text);
    return TIRC_ERROR_INVALID_ARGUMENT;
  }

  tirc_status check_inferred() const {
    for (uint32_t i = 0; i < entry_.parameter_count; ++i) {
      if (!is_unknown(i)) continue;
      return fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "a tensor must give the size '%s', but each that has it is null or gives a "
                  "negative number",
                  entry_.parameters[i]->name);
    }
    return TIRC_OK;
  }

  tirc_status check_geometry(const tirc_parameter& parameter, const int64_t* geometry) const {
    const uint32_t rank = parameter.rank;
    int64_t* given = given_ + parameter.first_extent;
    const int64_t* wanted = geometry + parameter.first_extent;
    for (uint32_t axis = 0; axis < rank; ++axis) {
      if (given[axis] != wanted[axis]) return mismatch(parameter, "shape", wanted, given);
    }
    if (is_empty(given, rank)) return TIRC_OK;
    bool differs = false;
    for (uint32_t axis = 0; axis < rank; ++axis) {
      if (given[axis] == 1) given[rank + axis] = wanted[rank + axis];  // For the message.
      differs |= given[rank + axis] != wanted[rank + axis];
    }
    if (differs) return mismatch(parameter, "strides", wanted + rank, given + rank);
    return TIRC_OK;
  }

  tirc_status mismatch(const tirc_parameter& parameter, const char* what, const int64_t* wanted,
                       const int64_t* given) const {
    fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT, "'%s' must have %s ", parameter.name, what);
    append_tuple(wanted, parameter.rank);
    append_to_error(", but has ");
    append_tuple(given, parameter.rank);
    append_integer_arguments(entry_, arguments_);
    return TIRC_ERROR_INVALID_ARGUMENT;
  }

  tirc_status check_device(const tirc_parameter& parameter, const DLTensor& tensor) const {
    if ((parameter.flags & TIRC_PARAMETER_USED) == 0) return TIRC_OK;
    Device& device = current_device();
    const DLDeviceType type = tensor.device.device_type;
    // Pinned and managed memory are within every GPU's reach, and the host's.
    if (type == kDLCUDAHost || type == kDLCUDAManaged) return TIRC_OK;
    // A test that stands host memory in for a GPU's keeps the tensors of its real program.
    if (type == kDLCPU && device.uses_host_memory()) return TIRC_OK;
    if (type != kDLCUDA) {
      return fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "'%s' must be on a CUDA device, but has device type %d%s", parameter.name, type,
                  type == kDLCPU ? " (CPU)" : "");
    }
    int ordinal = 0;
    TIRC_RETURN_IF_FAILED(report(entry_, device.current_ordinal(&ordinal)));
    if (tensor.device.device_id == ordinal) return TIRC_OK;
    return fail(entry_.name, TIRC_ERROR_INVALID_ARGUMENT,
                "'%s' must be on the current device, %d, but is on device %d", parameter.name,
                ordinal, tensor.device.device_id);
  }

  void take_addresses() {
    for (uint32_t i = 0; i < entry_.parameter_count; ++i) {
      if (entry_.parameters[i]->kind != TIRC_PARAMETER_TENSOR) continue;
      const auto* tensor = static_cast<const DLTensor*>(arguments_[i].pointer);
      const bool has_data = tensor != nullptr && tensor->data != nullptr;
      arguments_[i].pointer =
          has_data ? static_cast<char*>(tensor->data) + tensor->byte_offset : nullptr;
    }
  }

  const tirc_entry& entry_;
  tirc_value* arguments_;
  int64_t* given_;
};

}  // namespace

TypeName name_of(DLDataType type) {
  static constexpr const char* kFamilies[] = {"int",    "uint",    "float", "handle",
                                              "bfloat", "complex", "bool"};
  static constexpr const char* kNarrowFloats[] = {
      "float8_e3m4",     "float8_e4m3",   "float8_e4m3b11fnuz", "float8_e4m3fn",
      "float8_e4m3fnuz", "float8_e5m2",   "float8_e5m2fnuz",    "float8_e8m0fnu",
      "float6_e2m3fn",   "float6_e3m2fn", "float4_e2m1fn"};
  const size_t narrow = type.code - (kBoolCode + 1);
  TypeName name;
  constexpr size_t kRoom = sizeof name.text;
  int length = 0;
  if (type.code == kBoolCode && type.bits == 8) {
    length = std::snprintf(name.text, kRoom, "bool");
  } else if (type.code <= kBoolCode) {
    length = std::snprintf(name.text, kRoom, "%s%u", kFamilies[type.code], type.bits);
  } else if (narrow < sizeof kNarrowFloats / sizeof *kNarrowFloats) {
    length = std::snprintf(name.text, kRoom, "%s", kNarrowFloats[narrow]);
  } else {
    length = std::snprintf(name.text, kRoom, "code %u with %u bits", type.code, type.bits);
  }
  if (type.lanes != 1) std::snprintf(name.text + length, kRoom - length, "x%u", type.lanes);
  return name;
}

bool takes_bare_address(const tirc_entry& entry, const tirc_parameter& tensor) {
  return (tensor.flags & TIRC_PARAMETER_SHAPED) == 0 ||
         (entry.abi_version >= 2 && tensor.declared_code == kDLOpaqueHandle);
}

tirc_status unwrap_dlpack(const tirc_entry& entry, tirc_value* arguments) {
  auto* given = static_cast<int64_t*>(alloca(entry.geometry_size * sizeof(int64_t)));
  return Unwrapper(entry, arguments, given).run();
}

}  // namespace tirc::runtime
