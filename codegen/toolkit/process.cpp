#include "codegen/toolkit/process.h"

#include <fcntl.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "ir/diagnostic.h"

namespace tirc::toolkit {
namespace {

constexpr char kLogName[] = "log";
constexpr unsigned long kQueryPersona = 0xffffffff;

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> child_environment(const TemporaryFolder& folder) {
  std::vector<std::string> variables = {"TMPDIR=" + folder.path()};
  for (char** variable = environ; *variable; ++variable)
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.emplace_back(*variable);
  return variables;
}

// Runs in the child of vfork, and returns only if it fails. posix_spawn can change the folder only
// from glibc 2.29 on.
void become(char* const* arguments, char* const* variables, const char* folder) {
  sigset_t none;  // The child must not inherit the mask of its parent's lock.
  sigemptyset(&none);
  const auto redirect = [](int stream, const char* path, int flags) {
    const int file = open(path, flags, 0600);
    return file == stream || (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0);
  };
  if (chdir(folder) == 0 && redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
      redirect(STDOUT_FILENO, kLogName, O_WRONLY | O_CREAT | O_TRUNC) &&
      dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, nullptr) == 0)
    execve(arguments[0], arguments, variables);
}

// Returns errno, or zero with the child registered in `trace`.
int spawn(const std::vector<std::string>& command, const TemporaryFolder& folder, Trace& trace) {
  const std::vector<std::string> environment = child_environment(folder);
  const std::vector<char*> arguments = c_strings(command);
  const std::vector<char*> variables = c_strings(environment);

  // For some kernels ptxas's output depends on where its heap lies. The setting is this thread's
  // own, and a sandbox may refuse it.
  const int persona = personality(kQueryPersona);
  if (persona != -1) personality(persona | ADDR_NO_RANDOMIZE);
  volatile int error = 0;  // The child sets it.
  {
    const CleanupLock lock;
    const char* const path = folder.path().c_str();
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork,
    // bugprone-unsafe-functions)
    const pid_t child = vfork();
    if (child == 0) become(arguments.data(), variables.data(), path);
    if (child <= 0) error = errno;
    if (child == 0) _exit(EXIT_FAILURE);
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork,
    // bugprone-unsafe-functions)
    trace.child = child;
    if (error == 0) remember(trace, lock);
    if (error != 0 && child > 0) waitpid(child, nullptr, 0);
  }
  if (persona != -1) personality(persona);
  return error;
}

// The child is reaped only as it is forgotten, so cleanup never signals a reused process id.
int wait_for(const Trace& trace) {
  siginfo_t ended;
  while (waitid(P_PID, trace.child, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  const CleanupLock lock;
  forget(trace, lock);
  int status = 0;
  waitpid(trace.child, &status, 0);
  return status;
}

}  // namespace

Outcome run_program(const std::vector<std::string>& command, const TemporaryFolder& folder) {
  Trace trace;
  if (const int error = spawn(command, folder, trace)) fail_on_file("run", command[0], error);
  const int status = wait_for(trace);
  if (WIFSIGNALED(status))
    fail(fmt::format("'{}' was ended by signal {} ({})", command[0], WTERMSIG(status),
                     strsignal(WTERMSIG(status))));
  std::string output = read_file(folder.path_of(kLogName));
  while (output.ends_with('\n')) output.pop_back();
  return {WEXITSTATUS(status), std::move(output)};
}

std::string find_program(std::string_view name) {
  const char* variable = std::getenv("PATH");
  std::string_view rest = variable ? variable : "/usr/bin:/bin";
  while (!rest.empty()) {
    const std::string entry(rest.substr(0, rest.find(':')));
    rest.remove_prefix(std::min(rest.size(), entry.size() + 1));
    const std::string folder = real_path(entry);
    std::string path = fmt::format("{}/{}", folder, name);
    if (!folder.empty() && is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

}  // namespace tirc::toolkit
