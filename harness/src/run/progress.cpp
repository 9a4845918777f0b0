#include "run/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>

namespace kernelgate {
namespace {

constexpr Seconds kRedrawInterval{0.05};
constexpr Seconds kFirstLogInterval{5};
constexpr Seconds kLogInterval{20};

int terminal_columns() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

void draw(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

bool is_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

ProgressMeter::ProgressMeter(uint64_t total)
    : is_terminal_(is_terminal(STDERR_FILENO)), total_(total) {
  if (!is_terminal_)
    logger_ = std::jthread(std::bind_front(&ProgressMeter::log_until_stopped, this));
}

ProgressMeter::~ProgressMeter() {
  if (is_terminal_) draw(kEraseLine);
}

Progress ProgressMeter::get_progress() const {
  return {label_, done_, total_, failures_, Seconds(Clock::now() - start_).count()};
}

void ProgressMeter::log_until_stopped(const std::stop_token& stop) {
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  for (Seconds interval = kFirstLogInterval;
       !timer.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); });
       interval = kLogInterval) {
    draw(format_progress_log_line(get_progress()));
  }
}

void ProgressMeter::show(std::string_view label) {
  const std::lock_guard lock(mutex_);
  label_ = label;
  if (!is_terminal_ || Clock::now() - drawn_ < kRedrawInterval) return;
  drawn_ = Clock::now();
  draw(progress_line(get_progress(), terminal_columns()));
}

void ProgressMeter::advance(uint64_t done, uint64_t failures) {
  const std::lock_guard lock(mutex_);
  done_ += done;
  failures_ += failures;
}

}  // namespace kernelgate
