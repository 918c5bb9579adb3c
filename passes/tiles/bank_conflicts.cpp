#include "passes/tiles/bank_conflicts.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/arith/evaluator.h"
#include "passes/analysis/addressing.h"

namespace tirc::passes {
namespace {

constexpr int kBanks = 32, kBankBytes = 4;

}  // namespace

std::optional<WarpAccess> WarpAccess::of(const Access& access, const std::vector<Var>& vars,
                                         const Layout& loop, int64_t repeats) {
  WarpAccess result;
  result.elements_.resize(std::min<int64_t>(loop.threads(), kWarpSize));
  for (const Expr& index : access.indices) {
    const std::vector<Var> all = with_variables_of(index, vars);
    const std::optional<Evaluator> evaluate = Evaluator::prepare(index, all);
    if (!evaluate) return std::nullopt;
    for (int64_t lane = 0; lane < std::ssize(result.elements_); ++lane) {
      Shape values = loop.coordinates(lane, 0);
      values.resize(all.size());
      result.elements_[lane].push_back(std::max<int64_t>((*evaluate)(values), 0));
    }
  }
  result.element_bytes_ = access.view.type.bytes();
  if (!loop.slot.empty() && uses(access.indices.back(), vars[loop.slot[0].dim]))
    result.run_ = static_cast<int>(std::gcd<int64_t>(loop.contiguous_run(loop.slot[0].dim),
                                                     kWidestAccessBytes / result.element_bytes_));
  result.instructions_ = loop.slots() / result.run_ * repeats;
  return result;
}

int64_t WarpAccess::wavefronts(const Layout& tile) const {
  const int words = std::max(run_ * element_bytes_ / kBankBytes, 1);
  int64_t count = 0;
  // Wide accesses are served a part of the warp at a time.
  for (size_t first = 0; first < elements_.size(); first += kBanks / words) {
    std::array<std::set<int64_t>, kBanks> banks;
    for (size_t lane = first; lane < std::min(first + kBanks / words, elements_.size()); ++lane) {
      const int64_t start = tile.slot_of(elements_[lane]) * element_bytes_ / kBankBytes;
      for (int64_t word = start; word < start + words; ++word) banks[word % kBanks].insert(word);
    }
    count += std::ssize(*std::ranges::max_element(banks, {}, &std::set<int64_t>::size));
  }
  return count * instructions_;
}

}  // namespace tirc::passes
