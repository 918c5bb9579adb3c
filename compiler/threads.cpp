#include "compiler/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

namespace tirc::compiler {
namespace {

constexpr size_t kStackBytes = size_t{256} << 20;

struct Queue {
  FunctionRef<void(size_t)> job;
  std::vector<std::exception_ptr> failures;  // One for each job.
  std::atomic<size_t> next = 0;
};

void* work(void* argument) {
  Queue& queue = *static_cast<Queue*>(argument);
  for (size_t index = queue.next++; index < queue.failures.size(); index = queue.next++) {
    try {
      queue.job(index);
    } catch (...) {
      queue.failures[index] = std::current_exception();
    }
  }
  return nullptr;
}

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : kFewThreads;
}

}  // namespace

void run_in_parallel(size_t count, FunctionRef<void(size_t)> job, size_t most_threads) {
  Queue queue = {job, std::vector<std::exception_ptr>(count)};
  std::vector<pthread_t> threads(
      std::min({count, usable_cores(), most_threads ? most_threads : count}));

  // std::thread cannot choose its stack.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  size_t started = 0;
  while (started < threads.size() &&
         pthread_create(&threads[started], &attributes, work, &queue) == 0)
    ++started;
  pthread_attr_destroy(&attributes);

  if (started == 0) work(&queue);
  for (size_t index = 0; index < started; ++index) pthread_join(threads[index], nullptr);
  for (const std::exception_ptr& failure : queue.failures)
    if (failure) std::rethrow_exception(failure);
}

}  // namespace tirc::compiler
