// What both dialects do about their calls into CUDA C.
#pragma once

#include "ir/function.h"

namespace tirc::tilelang {

// Authors give a type even to a function that returns nothing. Makes such calls void.
void drop_unused_results(ir::Function& function);

}  // namespace tirc::tilelang
