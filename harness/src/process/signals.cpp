#include "process/signals.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>

namespace kernelgate {
namespace {

constexpr unsigned kExitTimeoutSeconds = 2;
/// `timeout` sends one signal to the process and again to its group, which is no second request.
constexpr std::chrono::milliseconds kDuplicateSignalInterval{100};

std::atomic<int> caught{0};
std::atomic<std::chrono::steady_clock::time_point> caught_at;
std::atomic<bool> has_exit_timeout{true};

/// The adapters die with their pipes, and the report files already say that the run is unfinished.
[[noreturn]] void exit_now() { _exit(128 + caught); }

void handle_timeout(int /*signal*/) {
  if (has_exit_timeout) exit_now();
}

void handle_signal(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (caught != 0) {
    if (now - caught_at.load() > kDuplicateSignalInterval) exit_now();
    return;
  }
  caught_at = now;
  caught = signal;
  interruption_requested = true;
  std::signal(SIGALRM, handle_timeout);
  alarm(kExitTimeoutSeconds);
}

}  // namespace

void catch_signals() {
  std::signal(SIGINT, handle_signal);
  std::signal(SIGTERM, handle_signal);
  // Under nohup, a hang-up stays ignored.
  if (std::signal(SIGHUP, handle_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If a parent left it ignored, exit statuses would be lost.
}

void cancel_exit_timeout() { has_exit_timeout = false; }

int caught_signal() { return caught; }

}  // namespace kernelgate
