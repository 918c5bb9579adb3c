#include "compiler/threads.h"

#include <pthread.h>

#include <exception>
#include <vector>

namespace tirc::compiler {
namespace {

constexpr size_t kStackBytes = size_t{256} << 20;  // Address space; only what is used is memory.

struct Task {
  FunctionRef<void(size_t)> job;
  size_t index;
  std::exception_ptr failure;
};

void* perform(void* argument) {
  Task& task = *static_cast<Task*>(argument);
  try {
    task.job(task.index);
  } catch (...) {
    task.failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

void run_in_parallel(size_t count, FunctionRef<void(size_t)> job) {
  std::vector<Task> tasks;
  for (size_t index = 0; index < count; ++index) tasks.push_back({job, index});

  // std::thread cannot choose its stack.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  std::vector<pthread_t> running;
  running.reserve(count);
  const auto join_all = [&] {
    for (pthread_t thread : running) pthread_join(thread, nullptr);
    running.clear();
  };
  const auto start = [&](Task& task) {
    pthread_t thread;
    if (pthread_create(&thread, &attributes, perform, &task) != 0) return false;
    running.push_back(thread);
    return true;
  };
  for (Task& task : tasks) {
    if (start(task)) continue;
    join_all();  // Under a limit on threads or address space, take turns.
    if (!start(task)) perform(&task);
  }
  join_all();
  pthread_attr_destroy(&attributes);

  for (const Task& task : tasks)
    if (task.failure) std::rethrow_exception(task.failure);
}

}  // namespace tirc::compiler
