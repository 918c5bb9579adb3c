// Writes the items of a container that may contain itself.
#pragma once

#include <algorithm>

#include "frontend/eval/at_exit.h"
#include "frontend/eval/interpreter.h"

namespace tirc::eval {

// The texts of `items` with commas between, or "..." when `container` is met inside itself.
template <typename Items, typename Describe>
std::string listing(Interpreter& in, const Object& container, const Items& items,
                    Describe describe) {
  if (std::find(in.printing.begin(), in.printing.end(), &container) != in.printing.end())
    return "...";
  in.printing.push_back(&container);
  const AtExit leave([&] { in.printing.pop_back(); });
  std::string text;
  const char* separator = "";
  // A copy, because describing an item may change the container.
  for (const auto& item : Items(items)) {
    text += std::exchange(separator, ", ") + describe(item);
    in.check_size(text.size());
  }
  return text;
}

}  // namespace tirc::eval
