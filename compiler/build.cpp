#include "compiler/build.h"

#include <algorithm>
#include <chrono>

namespace tirc::compiler {

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

void timed(std::vector<StageTime>& times, const std::string& architecture, std::string_view stage,
           FunctionRef<void()> action) {
  const auto start = std::chrono::steady_clock::now();
  try {
    action();
  } catch (const InternalError& error) {
    throw InternalError(fmt::format("in stage '{}'{}: {}", stage,
                                    architecture.empty() ? "" : " for " + architecture,
                                    error.what()));
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  times.push_back({architecture, std::string(stage), taken.count()});
}

void timed(Build& build, std::string_view stage, FunctionRef<void()> action) {
  timed(build.times, build.code.target.name, stage, action);
}

std::string first_error(const Build& build) {
  return std::ranges::find(build.diagnostics.all(), Severity::Error, &Diagnostic::severity)
      ->message;
}

}  // namespace tirc::compiler
