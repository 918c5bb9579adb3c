#pragma once

#include <utility>

namespace tirc::eval {

// Runs an action when its scope ends, however that happens.
template <typename Action>
class AtExit {
 public:
  explicit AtExit(Action action) : action_(std::move(action)) {}
  AtExit(const AtExit&) = delete;
  ~AtExit() { action_(); }

 private:
  Action action_;
};

}  // namespace tirc::eval
