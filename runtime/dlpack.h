// Arguments that come as DLPack tensors.
#pragma once

#include <dlpack/dlpack.h>

#include "runtime/device.h"

namespace tirc::runtime {

struct TypeName {
  char text[32];
};
TypeName name_of(DLDataType type);

// Whether the source takes it as a pointer. A DLTensor of handles with rank 0 then stands for its
// `data`, and is not checked against a shape.
bool takes_bare_address(const tirc_entry& entry, const tirc_parameter& tensor);

// Checks the DLTensor that each tensor among `arguments` points to, replaces it with the address of
// its data, and fills in the dynamic sizes.
tirc_status unwrap_dlpack(const tirc_entry& entry, tirc_value* arguments);

}  // namespace tirc::runtime
