// Which member of a family a call means.
#pragma once

#include "tirc/abi.h"

namespace tirc::runtime {

// `entry` has a family. If no member has the call's keys, the error lists those that were built.
tirc_status choose_member(const tirc_entry& entry, const tirc_value* arguments,
                          const tirc_entry** member);

}  // namespace tirc::runtime
