// The order in which a set gives its items. Python defines none, but a program that was tried under
// CPython has only ever met that of its hash table, where 128 may come ahead of 1.
#pragma once

#include <cstdint>
#include <vector>

#include "frontend/eval/value.h"

namespace tirc::eval {

// Where CPython keeps the items of a set. That depends on their hashes and on the set's history.
class SetOrder {
 public:
  // `item` is not in the set yet.
  void add(const Value& item, uint64_t hash);
  void remove(Interpreter& in, const Value& item, uint64_t hash);
  // The item that `pop` takes next.
  Value next_to_pop();
  // Ahead of adding `count` items of a set or a dict.
  void reserve(size_t count);
  // Takes all of `other` and gives true, if nothing has been added here.
  bool start_from(const SetOrder& other);
  // After a batch of removals.
  void tidy();
  void clear();
  Values items() const;

 private:
  enum class State { Unused, Used, Vacated };
  struct Slot {
    State state = State::Unused;
    uint64_t hash = 0;
    Value item;
  };

  Slot& place_for(uint64_t hash);
  void grow() { resize(used_ * (used_ > 50'000 ? 2 : 4)); }
  void resize(size_t least);
  size_t mask() const { return slots_.size() - 1; }

  std::vector<Slot> slots_ = std::vector<Slot>(8);
  size_t used_ = 0;
  size_t filled_ = 0;  // Used or vacated.
  size_t next_pop_ = 0;
};

}  // namespace tirc::eval
