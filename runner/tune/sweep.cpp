#include "runner/tune/sweep.h"

#include <charconv>
#include <set>
#include <sstream>

#include "codegen/toolkit/files.h"

namespace tirc::runner {
namespace {

// Empty unless `text` is whole numbers with commas between.
std::set<int64_t> parse_values(const std::string& text) {
  std::set<int64_t> values;
  std::istringstream items(text);
  for (std::string item; std::getline(items >> std::ws, item, ',');) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), value);
    if (error != std::errc() || end != item.data() + item.size() || value < 0) return {};
    values.insert(value);
  }
  return values;
}

}  // namespace

Sweep find_sweep(const RunOptions& run) {
  Sweep sweep;
  Sweep::Point common = {.run = run};
  std::set<int64_t> swept;
  for (const Assignment& input : common.run.inputs) {
    const std::set<int64_t> values = parse_values(input.value);
    if (values.size() == 1) common.sizes[input.name] = *values.begin();
    if (values.size() <= 1) continue;
    if (!sweep.size.empty())
      toolkit::fail(
          fmt::format("--in gives several values of both '{}' and '{}'; ranges are of one size",
                      sweep.size, input.name));
    sweep.size = input.name;
    swept = values;
  }
  for (const int64_t value : swept) {
    Sweep::Point& point = sweep.points.emplace_back(common);
    point.value = point.sizes[sweep.size] = value;
    for (Assignment& input : point.run.inputs)
      if (input.name == sweep.size) input.value = std::to_string(value);
  }
  if (swept.empty()) sweep.points = {common};
  return sweep;
}

}  // namespace tirc::runner
