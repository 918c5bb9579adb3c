#include "frontend/eval/set_order.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "frontend/eval/interpreter.h"

namespace tirc::eval {
namespace {

// Tries a run of neighbouring slots, and then jumps by the hash's higher bits.
template <typename Stops>
size_t probe(size_t size, uint64_t hash, Stops stops) {
  constexpr size_t kRun = 10;
  size_t start = hash % size;
  for (uint64_t rest = hash >> 5;; rest >>= 5) {
    const size_t end = start + (start + kRun <= size ? kRun : 1);
    for (size_t slot = start; slot < end; ++slot)
      if (stops(slot)) return slot;
    start = (start * 5 + 1 + rest) % size;
  }
}

}  // namespace

SetOrder::Slot& SetOrder::place_for(uint64_t hash) {
  Slot* vacated = nullptr;
  const size_t unused = probe(slots_.size(), hash, [&](size_t i) {
    if (slots_[i].state == State::Vacated) vacated = &slots_[i];
    return slots_[i].state == State::Unused;
  });
  return vacated ? *vacated : slots_[unused];
}

void SetOrder::add(const Value& item, uint64_t hash) {
  const Slot old = std::exchange(place_for(hash), {State::Used, hash, item});
  ++used_;
  if (old.state == State::Unused && ++filled_ * 5 >= mask() * 3) grow();
}

void SetOrder::remove(Interpreter& in, const Value& item, uint64_t hash) {
  const size_t found = probe(slots_.size(), hash, [&](size_t i) {
    const Slot slot = slots_.at(i);
    return slot.state == State::Unused ||
           (slot.state == State::Used && slot.hash == hash && in.equals(slot.item, item));
  });
  if (slots_.at(found).state == State::Unused) return;
  slots_[found] = {.state = State::Vacated};
  --used_;
}

Value SetOrder::next_to_pop() {
  size_t i = next_pop_ & mask();
  while (slots_[i].state != State::Used) i = (i + 1) & mask();
  next_pop_ = i + 1;
  return slots_[i].item;
}

void SetOrder::reserve(size_t count) {
  if ((filled_ + count) * 5 >= mask() * 3) resize((used_ + count) * 2);
}

bool SetOrder::start_from(const SetOrder& other) {
  if (filled_ > 0) return false;
  if (mask() == other.mask() && other.filled_ == other.used_)
    slots_ = other.slots_;
  else
    for (const Slot& slot : other.slots_)
      if (slot.state == State::Used) place_for(slot.hash) = slot;
  filled_ = used_ = other.used_;
  return true;
}

void SetOrder::tidy() {
  if (filled_ - used_ > mask() / 4) grow();
}

void SetOrder::clear() {
  slots_.assign(8, {});
  filled_ = used_ = 0;
}

void SetOrder::resize(size_t least) {
  const size_t size = std::max<size_t>(std::bit_ceil(least + 1), 8);
  if (size == 8 && slots_.size() == 8 && filled_ == used_) return;
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(size)))
    if (slot.state == State::Used) place_for(slot.hash) = slot;
  filled_ = used_;
}

Values SetOrder::items() const {
  Values items;
  for (const Slot& slot : slots_)
    if (slot.state == State::Used) items.push_back(slot.item);
  return items;
}

}  // namespace tirc::eval
