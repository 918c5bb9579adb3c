// The 2:4 sparse A of mma.sp and of wgmma.
#pragma once

#include "simulator/instructions/tensor_core.h"

namespace tirc::simulator {

// The register that holds it, and which lanes of each four supply it.
struct Metadata {
  Operand bits;
  int selector = 0;
};

// From the operand `first` and the next, of an instruction that is `depth` deep.
Metadata read_metadata(Decoder& decoder, int first, int depth, const Type& type);
// Puts each kept element of a warp's rows in its place among zeros. A tf32 counts as two elements.
Factor expand(Warp& warp, const Factor& kept, const Type& type, const Metadata& metadata);

}  // namespace tirc::simulator
