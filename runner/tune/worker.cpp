#include "runner/tune/worker.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>

#include "codegen/toolkit/files.h"
#include "ir/diagnostic.h"

namespace tirc::runner {
namespace {

// An Answer as it crosses the socket.
struct Packet {
  Answer::Verdict verdict;
  double seconds;
  char text[2048];
};

Answer faulted(std::string text) { return {Answer::Verdict::Faulted, 0, std::move(text)}; }

}  // namespace

Answer Worker::ask(const Job& job) {
  if (child_ == 0) start();
  send(socket_, &job, sizeof job, MSG_NOSIGNAL);  // A child that is gone shows in its answer.
  Answer answer = receive();
  if (answer.verdict == Answer::Verdict::Faulted) stop();
  return answer;
}

void Worker::start() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    toolkit::fail_on_file("start", "the worker", errno);
  std::fflush(nullptr);
  const pid_t child = fork();
  const int error = errno;
  socket_ = ends[child == 0 ? 0 : 1];
  close(ends[child == 0 ? 1 : 0]);
  if (child < 0) toolkit::fail_on_file("start", "the worker", error);
  if (child == 0) serve();
  child_ = child;
}

void Worker::stop() {
  if (child_ == 0) return;
  close(socket_);
  kill(child_, SIGKILL);
  while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
  child_ = 0;
}

void Worker::serve() const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Job job;
  while (recv(socket_, &job, sizeof job, 0) == sizeof job) {
    Answer answer;
    try {
      answer = handler_(job);
    } catch (const std::exception& error) {
      answer = faulted(error.what());
    }
    Packet packet = {answer.verdict, answer.seconds};
    answer.text.copy(packet.text, sizeof packet.text - 1);
    std::fflush(nullptr);
    send(socket_, &packet, sizeof packet, MSG_NOSIGNAL);
  }
  _exit(0);
}

Answer Worker::receive() const {
  const auto milliseconds = std::min<int64_t>(timeout_seconds_, INT_MAX / 1000) * 1000;
  pollfd waited = {socket_, POLLIN};
  int ready = 0;
  while ((ready = poll(&waited, 1, static_cast<int>(milliseconds))) < 0 && errno == EINTR) {
  }
  if (ready == 0) return faulted(fmt::format("it did not end within {} s", timeout_seconds_));
  Packet packet = {};
  if (recv(socket_, &packet, sizeof packet, 0) != sizeof packet)
    return faulted("the process that ran it died");
  return {packet.verdict, packet.seconds, packet.text};
}

}  // namespace tirc::runner
