// A kernel may have a variant with the same parameters, whose tensors need less alignment. A Launch
// names the kernel, and the host stub takes the variant where an argument does not suit that.
#pragma once

#include <string>

namespace tirc::ir {

inline std::string unaligned_variant_name(const std::string& kernel) {
  return kernel + "_unaligned";
}

}  // namespace tirc::ir
