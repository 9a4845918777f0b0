#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "kernelgate/reports/console.h"
#include "process/child_process.h"

namespace kernelgate {

/// Progress on stderr: on a terminal one line, which is erased at the end, and elsewhere a new line
/// at intervals. Thread-safe.
class ProgressMeter {
 public:
  explicit ProgressMeter(uint64_t total);
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  /// Names the current work.
  void show(std::string_view label);
  void advance(uint64_t done, uint64_t failures);

 private:
  Progress get_progress() const;
  void log_until_stopped(const std::stop_token& stop);

  const bool is_terminal_;
  const uint64_t total_;
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::string label_;
  uint64_t done_ = 0;
  uint64_t failures_ = 0;
  Clock::time_point drawn_;
  std::jthread logger_;  ///< A thread, since a single case may take minutes.
};

/// Whether the stream is a terminal that understands escape sequences.
bool is_terminal(int descriptor);

}  // namespace kernelgate
