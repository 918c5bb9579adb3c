#include "frontend/eval/hashes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "frontend/eval/at_exit.h"
#include "frontend/eval/class.h"
#include "frontend/eval/interpreter.h"
#include "frontend/eval/sets.h"

namespace tirc::eval {
namespace {

// Whether a `__hash__` method is running for a look-up. An interpreter serves one thread.
thread_local bool is_looking_up = false;

}  // namespace

// A round of xxHash for each item.
size_t tuple_hash(Interpreter& in, const Values& items) {
  constexpr uint64_t kPrime1 = 11400714785074694791U;
  constexpr uint64_t kPrime2 = 14029467366897019727U;
  constexpr uint64_t kPrime5 = 2870177450012600261U;
  uint64_t state = kPrime5;
  for (const Value& item : items) state = std::rotl(state + in.hash(item) * kPrime2, 31) * kPrime1;
  return state + (items.size() ^ kPrime5 ^ 3527539U);
}

size_t frozenset_hash(Interpreter& in, const Values& items) {
  uint64_t state = (items.size() + 1) * 1927868237U;
  for (const Value& item : items) {
    const uint64_t hash = in.hash(item);
    state ^= (hash ^ 89869747U ^ (hash << 16)) * 3644798167U;
  }
  return (state ^ (state >> 11) ^ (state >> 25)) * 69069U + 907133923U;
}

size_t method_hash(Interpreter& in, FunctionRef<Value()> call) {
  const AtExit restore([was = std::exchange(is_looking_up, true)] { is_looking_up = was; });
  const Value result = call();
  const int64_t number = result.as_int().value_or(-1);
  return number == -1 ? in.hash(result) : number;
}

bool has_fixed_hash(Interpreter& in, const Value& value) {
  in.check_stack();
  auto* instance = dynamic_cast<Instance*>(value.object());
  if (instance && instance->type().find("__hash__")) {
    const AtExit restore([was = std::exchange(is_looking_up, false)] { is_looking_up = was; });
    return instance->call_special(in, "__hash__").value_or(Value()).is_int();
  }
  if (const auto real = value.as_float()) return !std::isnan(*real);
  const auto is_fixed = [&](const Value& item) { return has_fixed_hash(in, item); };
  if (const auto* tuple = value.as<Tuple>()) return std::ranges::all_of(tuple->items, is_fixed);
  if (const auto* set = value.as<Set>()) return std::ranges::all_of(set->items(), is_fixed);
  return value.is_int();
}

Value visible_hash(Interpreter& in, const Value& value) {
  if (value.as<Opaque>()) return value;
  const size_t hash = in.hash(value);
  if (is_looking_up || has_fixed_hash(in, value)) return hash;
  return make<Opaque>(fmt::format("hash({})", value.type_name()), Location());
}

}  // namespace tirc::eval
