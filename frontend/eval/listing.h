// Writes the items of a container that may contain itself.
#pragma once

#include <algorithm>

#include "frontend/eval/interpreter.h"

namespace tirc::eval {

// The texts of `items` with commas between, or "..." when `container` is met inside itself.
template <typename Items, typename Describe>
std::string listing(Interpreter& in, const Object& container, const Items items,
                    Describe describe) {
  if (std::find(in.printing.begin(), in.printing.end(), &container) != in.printing.end())
    return "...";
  struct Visit {
    ~Visit() { in.printing.pop_back(); }
    Interpreter& in;
  };
  in.printing.push_back(&container);
  const Visit visit{in};
  std::string text;
  const char* separator = "";
  for (const auto& item : items) {
    text += std::exchange(separator, ", ") + describe(item);
    in.check_size(text.size());
  }
  return text;
}

}  // namespace tirc::eval
