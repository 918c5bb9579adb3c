// Shows on standard error how far a long step has come.
#pragma once

#include <cstddef>
#include <string>

namespace tirc::runner {

// A bar that is redrawn on a terminal; elsewhere, one line at the start.
class Progress {
 public:
  explicit Progress(std::string action);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(size_t done, size_t total, const std::string& note = "") const;

 private:
  std::string action_;
  bool is_terminal_;
};

}  // namespace tirc::runner
