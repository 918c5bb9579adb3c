// Checks of a call's arguments. None touches a device.
#pragma once

#include "runtime/device.h"

namespace tirc::runtime {

// Until this has passed, nothing of `entry` but its name may be read.
tirc_status check_abi(const tirc_entry& entry);

// `alignment` is a power of two.
tirc_status check_address(const tirc_entry& entry, const char* name, void* address,
                          uint32_t alignment);

tirc_status check_integers(const tirc_entry& entry, const tirc_value* arguments);

// `geometry` is what entry.describe gives for `arguments`. Sets each parameter's item of `spans`
// to the bytes from its first element to the end of its last; 0 unless it is a shaped tensor in
// use.
tirc_status check_tensors(const tirc_entry& entry, const tirc_value* arguments,
                          const int64_t* geometry, int64_t* spans);

// The memory of a tensor that has passed its check.
Region region_of(const tirc_parameter& tensor, void* address, const int64_t* geometry);

}  // namespace tirc::runtime
