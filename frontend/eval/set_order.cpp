#include "frontend/eval/set_order.h"

#include <bit>
#include <utility>

#include "frontend/eval/objects.h"

namespace tirc::eval {
namespace {

constexpr int kDeepestTuple = 8;

std::optional<uint64_t> cpython_hash(const Value& value, int depth = 0) {
  constexpr int64_t kModulus = (int64_t{1} << 61) - 1;
  if (const auto number = value.as_int()) return *number % kModulus == -1 ? -2 : *number % kModulus;
  const auto* tuple = value.as<Tuple>();
  if (!tuple || depth == kDeepestTuple) return {};
  // A round of xxHash for each item.
  constexpr uint64_t kPrime1 = 11400714785074694791U;
  constexpr uint64_t kPrime2 = 14029467366897019727U;
  constexpr uint64_t kPrime5 = 2870177450012600261U;
  uint64_t state = kPrime5;
  for (const Value& item : tuple->items) {
    const auto lane = cpython_hash(item, depth + 1);
    if (!lane) return {};
    state = std::rotl(state + *lane * kPrime2, 31) * kPrime1;
  }
  return state + (tuple->items.size() ^ kPrime5 ^ 3527539U);
}

struct Entry {
  uint64_t hash;
  Value item;
};
using Slots = std::vector<std::optional<Entry>>;

// Tries a run of neighbouring slots, and then jumps by the hash's higher bits.
void place(Slots& slots, Entry entry) {
  constexpr size_t kRun = 10;
  size_t start = entry.hash % slots.size();
  for (uint64_t rest = entry.hash >> 5;; rest >>= 5) {
    const size_t end = start + (start + kRun <= slots.size() ? kRun : 1);
    for (size_t slot = start; slot < end; ++slot) {
      if (slots[slot]) continue;
      slots[slot] = std::move(entry);
      return;
    }
    start = (start * 5 + 1 + rest) % slots.size();
  }
}

}  // namespace

Values in_set_order(Values items) {
  Slots slots(8);
  for (size_t count = 1; count <= items.size(); ++count) {
    const auto hash = cpython_hash(items[count - 1]);
    if (!hash) return items;
    place(slots, {*hash, items[count - 1]});
    if (count * 5 < (slots.size() - 1) * 3) continue;
    const size_t room = std::bit_ceil(count * (count > 50'000 ? 2 : 4) + 1);
    for (std::optional<Entry>& entry : std::exchange(slots, Slots(room)))
      if (entry) place(slots, std::move(*entry));
  }
  items.clear();
  for (const std::optional<Entry>& entry : slots)
    if (entry) items.push_back(entry->item);
  return items;
}

}  // namespace tirc::eval
