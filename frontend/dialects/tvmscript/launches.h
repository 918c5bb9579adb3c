// T.launch_thread, and the variables that stand for an axis of threads.
#pragma once

#include "frontend/dialects/tvmscript/script.h"

namespace tirc::tvmscript {

// Binds the rest of the scope. `thread` is the name of an axis, a T.env_thread or a T.iter_var.
Value launch_thread(Session& session, const Value& thread, const Value& count);

// Makes the rest of the scope a kernel, whose launch its ids or its bound loops will give.
void open_device_entry(Session& session);

}  // namespace tirc::tvmscript
