// Undoes a process's traces when a signal ends it.
#pragma once

#include <sys/types.h>

#include <csignal>

namespace tirc::toolkit {

// From now on, a fatal signal first kills the registered children and removes the registered
// folders. A signal that the process was told to ignore stays ignored.
void install_signal_cleanup();

// While one lives, cleanup waits, so that making something and registering it is a single step.
// Code that holds one must not allocate: the interrupted thread may be inside the allocator.
class CleanupLock {
 public:
  CleanupLock();
  ~CleanupLock();
  CleanupLock(const CleanupLock&) = delete;
  CleanupLock& operator=(const CleanupLock&) = delete;

 private:
  sigset_t old_mask_;
};

// A child process or a folder.
struct Trace {
  pid_t child = 0;
  const char* folder = nullptr;
  Trace* next = nullptr;
};

void remember(Trace& trace, const CleanupLock& lock);
void forget(const Trace& trace, const CleanupLock& lock);

// Removes a folder that holds only files. Safe in a signal handler.
void remove_flat_folder(const char* path);

}  // namespace tirc::toolkit
