#include "ir/op.h"

#include <algorithm>

namespace tirc::ir {
namespace {

constexpr OpTraits kPure{};
constexpr OpTraits kEffect{.has_effect = true};
constexpr OpTraits kVarying{.has_effect = true, .varying = true};
constexpr OpTraits kLeaves{.has_effect = true, .leaves = true};
constexpr OpTraits kAtomic{.has_effect = true, .varying = true, .atomic = true};
constexpr OpTraits kMbarrier{.has_effect = true, .mbarrier = true};
constexpr OpTraits kAsync{.has_effect = true, .asynchronous = true};
constexpr OpTraits kAsyncProxy{.has_effect = true, .asynchronous = true, .async_proxy = true};
constexpr OpTraits kOtherProxy{.has_effect = true, .async_proxy = true};

constexpr OpTraits kOpaque{.has_effect = true, .opaque = true, .observable = true};
constexpr OpTraits kObservable{.has_effect = true, .observable = true};
constexpr OpTraits kSeesLaunch{.sees_launch = true};
constexpr OpTraits kRemote{.has_effect = true, .sees_launch = true, .remote = true};
constexpr OpTraits kByHand{.has_effect = true, .by_hand = true};

using enum SyncScope;
constexpr OpTraits acquire(SyncScope scope) { return {.has_effect = true, .acquires = scope}; }
constexpr OpTraits release(SyncScope scope) { return {.has_effect = true, .releases = scope}; }
constexpr OpTraits barrier(SyncScope scope) {
  return {.has_effect = true, .acquires = scope, .releases = scope};
}

constexpr OpTraits operator|(OpTraits a, OpTraits b) {
  for (bool OpTraits::* flag :
       {&OpTraits::has_effect, &OpTraits::varying, &OpTraits::leaves, &OpTraits::atomic,
        &OpTraits::mbarrier, &OpTraits::asynchronous, &OpTraits::async_proxy, &OpTraits::opaque,
        &OpTraits::observable, &OpTraits::sees_launch, &OpTraits::remote, &OpTraits::by_hand})
    a.*flag = a.*flag || b.*flag;
  a.acquires = std::max(a.acquires, b.acquires);
  a.releases = std::max(a.releases, b.releases);
  return a;
}

constexpr OpInfo kOps[] = {
#define TIRC_OP(id, name, signature, traits, feature) \
  {Op::id, name, signature, traits, Feature::feature},
#include "ir/ops.def"
#undef TIRC_OP
};

std::string_view operand_letters(const OpInfo& op) {
  return op.signature.substr(0, op.signature.size() - 2);
}

}  // namespace

char OpInfo::operand(size_t index) const {
  const std::string_view letters = operand_letters(*this);
  if (letters.ends_with('*') && index + 2 >= letters.size()) return letters[letters.size() - 2];
  return index < letters.size() ? letters[index] : '\0';
}

bool OpInfo::accepts_count(size_t operands) const {
  const std::string_view letters = operand_letters(*this);
  return letters.ends_with('*') ? operands + 2 >= letters.size() : operands == letters.size();
}

const OpInfo& info(Op op) { return kOps[static_cast<size_t>(op)]; }

std::span<const OpInfo> all_ops() { return kOps; }

std::optional<Op> find_op(std::string_view name) {
  for (const OpInfo& each : kOps)
    if (each.name == name) return each.op;
  return std::nullopt;
}

}  // namespace tirc::ir
