// Assertions, temporaries and launches: what a plan asks of the runtime.
#include "runtime/call.h"

#include <cinttypes>

#include "runtime/error.h"

namespace tirc::runtime {
namespace {

constexpr int64_t kMaxGrid[] = {INT32_MAX, 65535, 65535};
constexpr int64_t kMaxBlock[] = {1024, 1024, 64};
constexpr int64_t kMaxThreads = 1024;
constexpr int64_t kMaxClusterSize = 8;
constexpr int64_t kMaxSharedBytes = (1 << 24) - 1;  // Far above any GPU's; the device has its own.

tirc_status check_range(const tirc_call& call, const char* what, int64_t value, int64_t minimum,
                        int64_t maximum) {
  if (value >= minimum && value <= maximum) return TIRC_OK;
  fail(call.entry.name, TIRC_ERROR_LAUNCH_LIMIT, "%s must be at %s %" PRId64 ", but is %" PRId64,
       what, value < minimum ? "least" : "most", value < minimum ? minimum : maximum, value);
  append_integer_arguments(call.entry, call.arguments);
  return TIRC_ERROR_LAUNCH_LIMIT;
}

tirc_status check_limits(const tirc_call& call, const tirc_launch& launch) {
  static constexpr const char* kGrid[] = {"the grid's x", "the grid's y", "the grid's z"};
  static constexpr const char* kBlock[] = {"the block's x", "the block's y", "the block's z"};
  int64_t threads = 1;
  int64_t cluster_size = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const bool clamped = axis == 0 && (launch.flags & TIRC_KERNEL_PERSISTENT) != 0;
    const int64_t cluster = launch.cluster[axis];
    TIRC_RETURN_IF_FAILED(
        check_range(call, kGrid[axis], launch.grid[axis], 1, clamped ? INT64_MAX : kMaxGrid[axis]));
    TIRC_RETURN_IF_FAILED(check_range(call, kBlock[axis], launch.block[axis], 1, kMaxBlock[axis]));
    TIRC_RETURN_IF_FAILED(check_range(call, "the cluster's size", cluster, 1, kMaxClusterSize));
    if (cluster > 1 && launch.grid[axis] % cluster != 0) {
      fail(call.entry.name, TIRC_ERROR_LAUNCH_LIMIT,
           "%s must be a multiple of the cluster's, %" PRId64 ", but is %" PRId64, kGrid[axis],
           cluster, launch.grid[axis]);
      append_integer_arguments(call.entry, call.arguments);
      return TIRC_ERROR_LAUNCH_LIMIT;
    }
    threads *= launch.block[axis];
    cluster_size *= cluster;
  }
  TIRC_RETURN_IF_FAILED(check_range(call, "the number of threads", threads, 1, kMaxThreads));
  TIRC_RETURN_IF_FAILED(check_range(call, "the cluster's size", cluster_size, 1, kMaxClusterSize));
  return check_range(call, "the size of shared memory", launch.shared_bytes, 0, kMaxSharedBytes);
}

Dim3 narrow(const int64_t (&dim)[3]) {
  return {static_cast<uint32_t>(dim[0]), static_cast<uint32_t>(dim[1]),
          static_cast<uint32_t>(dim[2])};
}

// The largest x, in whole clusters, at which the grid is resident; one cluster at least.
int64_t resident_width(const Launch& launch, uint32_t resident_blocks) {
  const int64_t column = int64_t{launch.grid.y} * launch.grid.z * launch.cluster.x;
  return (resident_blocks > column ? resident_blocks / column : 1) * launch.cluster.x;
}

// Blocks that wait for others that cannot start would hang the GPU.
tirc_status check_assumed_sms(const tirc_call& call, LoadedKernel& kernel, const Launch& launch,
                              int64_t assumed_sms) {
  const uint32_t present = call.loaded->multiprocessors;
  if (present == 0 || present >= assumed_sms) return TIRC_OK;
  uint32_t resident = 0;
  TIRC_RETURN_IF_FAILED(
      report(call.entry, resident_blocks(*call.loaded->device, kernel, launch, &resident)));
  const int64_t blocks = int64_t{launch.grid.x} * launch.grid.y * launch.grid.z;
  if (blocks <= resident) return TIRC_OK;
  return fail(call.entry.name, TIRC_ERROR_LAUNCH_LIMIT,
              "the kernel was built for %" PRId64 " SMs and its %" PRId64
              " blocks may wait for each other, but this GPU has %u SMs and holds %u blocks at "
              "once; build it for %u, as with --limit num_sms=%u",
              assumed_sms, blocks, present, resident, present, present);
}

tirc_status submit(const tirc_call& call, const tirc_launch& request) {
  Device& device = *call.loaded->device;
  LoadedKernel& kernel = call.loaded->kernels[request.kernel];
  Launch launch{.kernel = kernel.handle,
                .grid = narrow(request.grid),
                .block = narrow(request.block),
                .cluster = narrow(request.cluster),
                .shared_bytes = static_cast<uint32_t>(request.shared_bytes),
                .cooperative = (request.flags & TIRC_KERNEL_COOPERATIVE) != 0,
                .dependent = (request.flags & TIRC_KERNEL_DEPENDENT) != 0,
                .arguments = request.arguments,
                .argument_count = static_cast<size_t>(request.argument_count),
                .stream = call.stream,
                .regions = call.regions,
                .region_count = call.region_count};
  TIRC_RETURN_IF_FAILED(
      report(call.entry, allow_shared_memory(device, kernel, launch.shared_bytes)));
  if ((request.flags & TIRC_KERNEL_PERSISTENT) != 0) {
    uint32_t blocks = 0;
    TIRC_RETURN_IF_FAILED(report(call.entry, resident_blocks(device, kernel, launch, &blocks)));
    const int64_t width = resident_width(launch, blocks);
    if (width < request.grid[0]) launch.grid.x = width;
  }
  if ((request.flags & TIRC_KERNEL_ASSUMES_SMS) != 0)
    TIRC_RETURN_IF_FAILED(check_assumed_sms(call, kernel, launch, request.assumed_sms));
  if (launch.cooperative) {
    uint32_t blocks = 0;
    TIRC_RETURN_IF_FAILED(report(call.entry, resident_blocks(device, kernel, launch, &blocks)));
    TIRC_RETURN_IF_FAILED(
        check_range(call, "the number of blocks that meet at a grid barrier on this device",
                    int64_t{launch.grid.x} * launch.grid.y * launch.grid.z, 1, blocks));
  }
  return report(call.entry, device.launch(launch));
}

// A temporary that is declared in a loop comes here each time round.
void add_region(tirc_call& call, const Region& region) {
  for (size_t i = 0; i < call.region_count; ++i) {
    if (call.regions[i].temporary && call.regions[i].address == region.address) return;
  }
  call.regions[call.region_count++] = region;
}

}  // namespace
}  // namespace tirc::runtime

using namespace tirc::runtime;

int tirc_call_fail(tirc_call* call, const char* message) {
  fail(call->entry.name, TIRC_ERROR_INVALID_ARGUMENT, "%s", message);
  append_integer_arguments(call->entry, call->arguments);
  return TIRC_ERROR_INVALID_ARGUMENT;
}

int tirc_call_temporary(tirc_call* call, const char* name, int64_t offset, int64_t bytes,
                        void** address) {
  int64_t end = 0;
  if (offset < 0 || bytes < 0 || __builtin_add_overflow(offset, bytes, &end)) {
    fail(call->entry.name, TIRC_ERROR_INVALID_ARGUMENT,
         "the size of the temporary '%s' is negative or too large", name);
    append_integer_arguments(call->entry, call->arguments);
    return TIRC_ERROR_INVALID_ARGUMENT;
  }
  *address = call->workspace != nullptr ? call->workspace + offset : nullptr;
  if (bytes == 0) return TIRC_OK;
  if (static_cast<size_t>(end) > call->workspace_bytes) call->workspace_bytes = end;
  if (call->regions != nullptr) {
    add_region(*call, {name, *address, static_cast<size_t>(bytes), true, true});
  }
  return TIRC_OK;
}

int tirc_call_launch(tirc_call* call, const tirc_launch* launch) {
  // As a loop does, a grid with a negative extent runs nothing.
  if (launch->grid[0] <= 0 || launch->grid[1] <= 0 || launch->grid[2] <= 0) return TIRC_OK;
  call->launches = true;
  if (!call->is_rehearsed) TIRC_RETURN_IF_FAILED(check_limits(*call, *launch));
  return call->loaded != nullptr ? submit(*call, *launch) : TIRC_OK;
}
