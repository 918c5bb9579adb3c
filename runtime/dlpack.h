// Arguments that come as DLPack tensors.
#pragma once

#include <dlpack/dlpack.h>

#include "runtime/device.h"

namespace tirc::runtime {

struct TypeName {
  char text[32];
};
TypeName name_of(DLDataType type);

// Checks the DLTensor that each tensor among `arguments` points to, replaces it with the address of
// its data, and fills in the dynamic sizes.
tirc_status unwrap_dlpack(const tirc_entry& entry, tirc_value* arguments);

}  // namespace tirc::runtime
