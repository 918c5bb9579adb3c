// From PTX and host objects to what ships, by way of the toolkit's programs and the linker.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/toolkit/ptxas_log.h"
#include "codegen/toolkit/toolkit.h"
#include "ir/target.h"

namespace tirc::toolkit {

struct Assembly {
  std::string cubin;
  PtxasLog log;
};

// Given any source line, ptxas adds line tables and the PTX's text, which triples a cubin's size.
std::string without_source_lines(std::string_view ptx);

// PTX that ptxas refuses is an InternalError.
Assembly assemble(const Toolkit& toolkit, std::string_view ptx, const Target& target,
                  bool line_info);

struct Image {
  const Target* target = nullptr;
  std::string_view ptx;
  std::string_view cubin;
};

// Every cubin, and for newer GPUs the PTX of the newest image that is not architecture-specific.
std::string make_fatbin(const Toolkit& toolkit, const std::vector<Image>& images);

// A library of `objects`, the runtime and cudart that exports only the objects' symbols.
std::string link_shared(const Toolkit& toolkit, const std::vector<std::string_view>& objects);

}  // namespace tirc::toolkit
