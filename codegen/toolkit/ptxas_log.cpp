#include "codegen/toolkit/ptxas_log.h"

#include <charconv>
#include <optional>

namespace tirc::toolkit {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

struct KnownMessage {
  std::string_view mark;
  Severity severity;
  std::string_view meaning;
};

// The first that matches counts.
constexpr KnownMessage kKnownMessages[] = {
    {"are serialized", Severity::Warning,
     "this kernel's wgmma instructions run one at a time, which is slow"},
    {"'setmaxnreg' ignored", Severity::Warning,
     "this kernel's requests to move registers between warps are ignored"},
    {"warpgroup.wait is injected", Severity::Warning,
     "this kernel waits early for a wgmma, whose registers are used while it runs"},
    {"warpgroup.arrive is injected", Severity::Remark, "ptxas added a wgmma fence to this kernel"},
    {"Potential Performance Loss", Severity::Warning, "ptxas expects this kernel to be slow"},
    {"ptxas warning", Severity::Warning, "ptxas warns about this kernel"},
    {"; warning", Severity::Warning, "ptxas warns about this kernel"},
};

struct Figure {
  std::string_view unit;  // Follows the number.
  int64_t KernelResources::* field;
};

constexpr Figure kFigures[] = {
    {" register", &KernelResources::registers},
    {" barrier", &KernelResources::barriers},
    {" bytes smem", &KernelResources::static_shared_bytes},
    {" bytes stack frame", &KernelResources::stack_bytes},
    {" bytes spill stores", &KernelResources::spill_store_bytes},
    {" bytes spill loads", &KernelResources::spill_load_bytes},
};

std::string_view after(std::string_view line, std::string_view mark) {
  const size_t at = line.find(mark);
  return at == kNowhere ? std::string_view() : line.substr(at + mark.size());
}

std::optional<int64_t> number_before(std::string_view line, std::string_view unit) {
  const size_t end = line.find(unit);
  if (end == kNowhere) return std::nullopt;
  const std::string_view head = line.substr(0, end);
  const std::string_view digits = head.substr(head.find_last_not_of("0123456789") + 1);
  int64_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc()) return std::nullopt;
  return value;
}

std::optional<PtxasFinding> finding_in(std::string_view line) {
  for (const KnownMessage& known : kKnownMessages) {
    if (line.find(known.mark) == kNowhere) continue;
    const std::string_view named = after(line, "function '");
    return PtxasFinding{known.severity, std::string(named.substr(0, named.find('\''))),
                        std::string(known.meaning), std::string(after(line, ": "))};
  }
  return std::nullopt;
}

PtxasFinding spill_finding(const std::string& symbol, const KernelResources& resources) {
  return {Severity::Warning, symbol,
          fmt::format("this kernel needs more than its {} registers per thread and spills {} bytes "
                      "to memory; use smaller tiles or more threads",
                      resources.registers, resources.spill_store_bytes)};
}

}  // namespace

PtxasLog parse_ptxas_log(std::string_view text) {
  PtxasLog log;
  log.lacks_wgmma_registers = text.find("serialized due to insufficient register") != kNowhere;
  std::string function;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (std::optional<PtxasFinding> finding = finding_in(line)) {
      log.findings.push_back(std::move(*finding));
    } else if (const auto name = after(line, "Function properties for "); !name.empty()) {
      function = name;
    } else if (!function.empty()) {
      for (const Figure& figure : kFigures)
        if (const auto value = number_before(line, figure.unit))
          log.resources[function].*figure.field = *value;
    }
  }
  // Only a kernel has a register count; a subroutine that saves registers is not spilling.
  for (const auto& [symbol, resources] : log.resources)
    if (resources.spill_store_bytes > 0 && resources.registers > 0)
      log.findings.push_back(spill_finding(symbol, resources));
  return log;
}

}  // namespace tirc::toolkit
