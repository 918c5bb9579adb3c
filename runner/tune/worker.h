// Does jobs in a child process, because a GPU that has faulted is lost to the process that used it,
// and a kernel that hangs ends only with its process.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace tirc::runner {

struct Job {
  enum class Kind { Reference, Check, Time };
  Kind kind = Kind::Check;
  size_t candidate = 0;
  size_t reference = 0;
};

struct Answer {
  enum class Verdict { Good, Wrong, Faulted };
  Verdict verdict = Verdict::Good;
  double seconds = 0;
  std::string text;
};

// The child is a fork, so this process must have one thread and must not have used CUDA.
class Worker {
 public:
  using Handler = std::function<Answer(const Job&)>;

  Worker(Handler handler, int64_t timeout_seconds)
      : handler_(std::move(handler)), timeout_seconds_(timeout_seconds) {}
  ~Worker() { stop(); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // A handler that throws, dies or overruns its time gives Faulted, and the next job a new child.
  Answer ask(const Job& job);

 private:
  void start();
  void stop();
  [[noreturn]] void serve() const;
  Answer receive() const;

  Handler handler_;
  int64_t timeout_seconds_;
  pid_t child_ = 0;
  int socket_ = -1;
};

}  // namespace tirc::runner
