// TVM's spellings of a binding and of a `while` loop.
#pragma once

#include "frontend/dialects/trace/session.h"

namespace tirc::tilelang {

void define_explicit_statements(trace::Vocabulary& words);

}  // namespace tirc::tilelang
