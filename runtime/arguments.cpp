#include "runtime/arguments.h"

#include <cinttypes>

#include "runtime/error.h"

namespace tirc::runtime {
namespace {

// From a tensor's first element to the end of its last; false if that overflows.
bool span_in_bytes(const tirc_parameter& tensor, const int64_t* geometry, int64_t* bytes) {
  const int64_t* extents = geometry + tensor.first_extent;
  const int64_t* strides = extents + tensor.rank;
  *bytes = 0;
  for (uint32_t axis = 0; axis < tensor.rank; ++axis) {
    if (extents[axis] == 0) return true;
  }
  int64_t elements = 1;
  for (uint32_t axis = 0; axis < tensor.rank; ++axis) {
    int64_t reach = 0;
    if (strides[axis] < 0 || __builtin_mul_overflow(extents[axis] - 1, strides[axis], &reach) ||
        __builtin_add_overflow(elements, reach, &elements)) {
      return false;
    }
  }
  int64_t bits = 0;
  if (__builtin_mul_overflow(elements, tensor.type_bits * tensor.type_lanes, &bits)) return false;
  *bytes = bits / 8 + (bits % 8 != 0);
  return true;
}

tirc_status check_shape(const tirc_entry& entry, const tirc_parameter& tensor,
                        const int64_t* geometry, int64_t* bytes) {
  for (uint32_t axis = 0; axis < tensor.rank; ++axis) {
    const int64_t extent = geometry[tensor.first_extent + axis];
    if (extent >= 0) continue;
    return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                "the extent of '%s' on axis %u must not be negative, but is %" PRId64, tensor.name,
                axis, extent);
  }
  if (span_in_bytes(tensor, geometry, bytes)) return TIRC_OK;
  return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
              "'%s' must fit in the address space, but is too large or has a negative stride",
              tensor.name);
}

}  // namespace

tirc_status check_abi(const tirc_entry& entry) {
  if (entry.abi_version <= TIRC_ABI_VERSION) return TIRC_OK;
  return fail(entry.name, TIRC_ERROR_ABI_MISMATCH,
              "the object needs runtime ABI version %u, but this runtime has version %u; link the "
              "runtime of the tirc that compiled it",
              entry.abi_version, TIRC_ABI_VERSION);
}

tirc_status check_address(const tirc_entry& entry, const char* name, void* address,
                          uint32_t alignment) {
  if (address == nullptr) {
    return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                "'%s' must point to device memory, but is null", name);
  }
  if ((reinterpret_cast<uintptr_t>(address) & (alignment - 1)) != 0) {
    return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                "'%s' must be aligned to %u bytes, but is %p", name, alignment, address);
  }
  return TIRC_OK;
}

tirc_status check_integers(const tirc_entry& entry, const tirc_value* arguments) {
  for (uint32_t i = 0; i < entry.parameter_count; ++i) {
    const tirc_parameter& parameter = *entry.parameters[i];
    if (parameter.kind != TIRC_PARAMETER_INTEGER) continue;
    const int64_t value = arguments[i].integer;
    if (value < 0 && parameter.minimum == 0) {
      return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "'%s' must not be negative, but is %" PRId64, parameter.name, value);
    }
    if (value < parameter.minimum || value > parameter.maximum) {
      return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "'%s' must be between %" PRId64 " and %" PRId64 ", but is %" PRId64,
                  parameter.name, parameter.minimum, parameter.maximum, value);
    }
  }
  return TIRC_OK;
}

tirc_status check_tensors(const tirc_entry& entry, const tirc_value* arguments,
                          const int64_t* geometry, int64_t* spans) {
  for (uint32_t i = 0; i < entry.parameter_count; ++i) {
    const tirc_parameter& tensor = *entry.parameters[i];
    spans[i] = 0;
    if (tensor.kind != TIRC_PARAMETER_TENSOR) continue;
    int64_t bytes = 0;
    if ((tensor.flags & TIRC_PARAMETER_SHAPED) != 0) {
      if (const tirc_status status = check_shape(entry, tensor, geometry, &bytes)) {
        append_integer_arguments(entry, arguments);
        return status;
      }
      if (bytes == 0) continue;
    }
    if ((tensor.flags & TIRC_PARAMETER_USED) == 0) continue;
    spans[i] = bytes;
    TIRC_RETURN_IF_FAILED(
        check_address(entry, tensor.name, arguments[i].pointer, tensor.alignment));
  }
  return TIRC_OK;
}

Region region_of(const tirc_parameter& tensor, void* address, const int64_t* geometry) {
  int64_t bytes = 0;
  const bool known =
      (tensor.flags & TIRC_PARAMETER_SHAPED) != 0 && span_in_bytes(tensor, geometry, &bytes);
  return {.name = tensor.name,
          .address = address,
          .bytes = known ? static_cast<size_t>(bytes) : kUnknownBytes,
          .written = (tensor.flags & TIRC_PARAMETER_WRITTEN) != 0};
}

}  // namespace tirc::runtime
