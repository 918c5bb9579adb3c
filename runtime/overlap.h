// Checks that a call's tensors overlap only as the entry's rules allow. None touches a device.
#pragma once

#include "runtime/device.h"

namespace tirc::runtime {

// A call's tensors, once they have passed check_tensors.
struct TensorMemory {
  const tirc_entry& entry;
  const tirc_value* arguments;
  const int64_t* geometry;
  const int64_t* spans;
};

tirc_status check_overlaps(const TensorMemory& tensors);
tirc_status check_workspace_overlaps(const TensorMemory& tensors, const void* workspace,
                                     int64_t bytes);

}  // namespace tirc::runtime
