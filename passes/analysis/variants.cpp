#include "passes/analysis/variants.h"

#include <algorithm>

#include "ir/printer.h"

namespace tirc::passes {
namespace {

constexpr std::string_view kFallbackLine = "fallback, for the sizes that the fast variant leaves";

Stmt with_line(const Stmt& stmt, std::string line) {
  Kernel kernel = *stmt.as<Kernel>();
  kernel.options.plan.push_back(std::move(line));
  return stmt.with(kernel);
}

}  // namespace

Stmt with_fallback(const Stmt& kernel, const Expr& condition) {
  return kernel.with(If{condition,
                        with_line(kernel, "fast variant, which runs if " + to_string(condition)),
                        with_line(kernel, std::string(kFallbackLine))});
}

void remark_on(const Stmt& kernel, const Location& location, const std::string& message,
               Diagnostics& diagnostics) {
  if (std::ranges::count(kernel.as<Kernel>()->options.plan, kFallbackLine) == 0)
    return diagnostics.remark(location, message);
  const bool is_common = std::ranges::any_of(diagnostics.all(), [&](const Diagnostic& said) {
    return said.location.line == location.line && said.message == message;
  });
  if (!is_common) diagnostics.remark(location, "only in the fallback for odd sizes, " + message);
}

}  // namespace tirc::passes
