// The order in which a set gives its items. Python defines none, but a program that was tried under
// CPython has only ever met that of its hash table, where 128 may come ahead of 1.
#pragma once

#include "frontend/eval/value.h"

namespace tirc::eval {

// The order of a CPython set to which the distinct `items` were added one by one. Unless all are
// integers or tuples of them, they stay as they are: the hash of a str changes from run to run.
Values in_set_order(Values items);

}  // namespace tirc::eval
