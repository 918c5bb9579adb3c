// What `ptxas --verbose` says. It reports lost performance as mere information, and exits with 0.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/diagnostic.h"

namespace tirc::toolkit {

struct KernelResources {
  int64_t registers = 0;  // For each thread.
  int64_t barriers = 0;
  int64_t static_shared_bytes = 0;
  int64_t stack_bytes = 0;
  int64_t spill_store_bytes = 0;
  int64_t spill_load_bytes = 0;
};

struct PtxasFinding {
  Severity severity = Severity::Warning;
  std::string symbol;   // Empty where ptxas names no kernel.
  std::string message;  // In the user's terms.
  std::string quote;    // In ptxas's; may be empty.
};

struct PtxasLog {
  std::map<std::string, KernelResources> resources;  // By symbol.
  std::vector<PtxasFinding> findings;
  bool lacks_wgmma_registers = false;  // It found none that let some kernel's wgmma overlap.
};

PtxasLog parse_ptxas_log(std::string_view text);

}  // namespace tirc::toolkit
