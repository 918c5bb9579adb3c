#pragma once

#include "frontend/dialects/tilelang/names.h"

namespace tirc::tilelang {

// The modules through which a program asks about the GPU, torch among them. The answers are the
// target's.
void add_device_modules(Session& session);

}  // namespace tirc::tilelang
