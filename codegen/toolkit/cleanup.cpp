#include "codegen/toolkit/cleanup.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <string_view>

namespace tirc::toolkit {
namespace {

constexpr int kRequests[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ};
constexpr int kCrashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

std::atomic_flag locked;
Trace* traces = nullptr;

void lock() {
  while (locked.test_and_set(std::memory_order_acquire)) sched_yield();
}

void remove_files(int folder) {
  alignas(dirent64) char entries[4096];
  ssize_t size = 0;
  while ((size = getdents64(folder, entries, sizeof entries)) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + at);
      unlinkat(folder, entry->d_name, 0);
      at += entry->d_reclen;
    }
  }
}

// The lock is never released, which stops other threads from making more traces.
void clean_up_and_die(int number) {
  lock();
  for (const Trace* trace = traces; trace; trace = trace->next)
    if (trace->child > 0 && kill(trace->child, SIGKILL) == 0) waitpid(trace->child, nullptr, 0);
  for (const Trace* trace = traces; trace; trace = trace->next)
    if (trace->folder) remove_flat_folder(trace->folder);
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  _exit(128 + number);  // The first process of a container survives the raise.
}

void report_crash_and_die(int number) {
  constexpr std::string_view kMessage = "tirc: error: tirc crashed; this is a bug in tirc\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  clean_up_and_die(number);
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action = {};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = handler;
  sigfillset(&action.sa_mask);
  sigaction(number, &action, nullptr);
}

}  // namespace

void install_signal_cleanup() {
  for (int number : kRequests) handle(number, clean_up_and_die);
  for (int number : kCrashes) handle(number, report_crash_and_die);
  std::signal(SIGCHLD, SIG_DFL);  // Left ignored, it would hide the tools' exit statuses.
}

CleanupLock::CleanupLock() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &old_mask_);
  lock();
}

CleanupLock::~CleanupLock() {
  locked.clear(std::memory_order_release);
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

void remember(Trace& trace, const CleanupLock& /*lock*/) {
  trace.next = traces;
  traces = &trace;
}

void forget(const Trace& trace, const CleanupLock& /*lock*/) {
  Trace** link = &traces;
  while (*link && *link != &trace) link = &(*link)->next;
  if (*link) *link = trace.next;
}

void remove_flat_folder(const char* path) {
  // Another thread, or a child's child, may add a file between the sweep and the removal.
  constexpr int kAttempts = 8;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    remove_files(folder);
    close(folder);
    if (rmdir(path) == 0) return;
  }
}

}  // namespace tirc::toolkit
