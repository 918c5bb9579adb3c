// Tensor maps: the driver's constraints, in words that name the tensor.
#include <cinttypes>
#include <cstddef>
#include <cstring>

#include "runtime/call.h"
#include "runtime/error.h"

namespace tirc::runtime {
namespace {

constexpr int64_t kAlignment = 16;
constexpr int64_t kMaxExtent = int64_t{1} << 32;
constexpr int64_t kStrideLimit = int64_t{1} << 40;

bool is_empty(const tirc_tensor_map& map) {
  for (int64_t axis = 0; axis < map.rank; ++axis) {
    if (map.extents[axis] <= 0) return true;
  }
  return false;
}

// The driver has no encoding for an empty tensor. Kernels keep their boxes clear of the one element
// that stands in for it, so they load zeros.
tirc_tensor_map stand_in(tirc_tensor_map map, void* address) {
  map.address = address;
  for (int64_t axis = 0; axis < map.rank; ++axis) {
    map.extents[axis] = 1;
    if (axis > 0) map.strides[axis] = kAlignment;
  }
  return map;
}

// The box and the modes are the compiler's to get right; these come from the caller.
tirc_status check(const tirc_entry& entry, const tirc_tensor_map& map) {
  if (reinterpret_cast<uintptr_t>(map.address) % kAlignment != 0) {
    return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                "'%s' must be aligned to %" PRId64 " bytes for a tensor map, but is %p", map.name,
                kAlignment, map.address);
  }
  for (int64_t axis = 0; axis < map.rank; ++axis) {
    if (map.extents[axis] > kMaxExtent) {
      return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "an extent of '%s' must be at most 2^32 for a tensor map, but is %" PRId64,
                  map.name, map.extents[axis]);
    }
    const int64_t stride = map.strides[axis];
    if (axis > 0 && (stride < 0 || stride >= kStrideLimit || stride % kAlignment != 0)) {
      return fail(entry.name, TIRC_ERROR_INVALID_ARGUMENT,
                  "a stride of '%s' must be a multiple of %" PRId64
                  " bytes below 2^40 for a tensor map, but is %" PRId64 " bytes",
                  map.name, kAlignment, stride);
    }
  }
  return TIRC_OK;
}

}  // namespace
}  // namespace tirc::runtime

int tirc_call_encode(tirc_call* call, const tirc_tensor_map* map, void* encoded) {
  using namespace tirc::runtime;
  tirc_tensor_map described = {};
  std::memcpy(&described, map,
              call->entry.abi_version < 2 ? offsetof(tirc_tensor_map, pixels) : sizeof described);
  if (is_empty(described)) {
    // TMA reaches for a tensor's start even to make zeros, so that must be the device's memory.
    if (call->loaded != nullptr && call->empty_tensor == nullptr) {
      TIRC_RETURN_IF_FAILED(
          report(call->entry,
                 call->loaded->device->allocate(kAlignment, call->stream, &call->empty_tensor)));
    }
    described = stand_in(described, call->empty_tensor);
  }
  if (const tirc_status status = call->is_rehearsed ? TIRC_OK : check(call->entry, described)) {
    append_integer_arguments(call->entry, call->arguments);
    return status;
  }
  if (call->loaded == nullptr) return TIRC_OK;
  return report(call->entry, call->loaded->device->encode_tensor_map(described, encoded));
}
