#pragma once

#include <poll.h>
#include <sched.h>

#include <chrono>
#include <span>

namespace kernelgate::codec {

/// poll(), for the other side's next frame. It stays awake for a moment first, since waking a
/// sleeping core takes longer than a small case does.
inline void wait_for_peer(std::span<pollfd> streams, int milliseconds) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point awake_until = Clock::now() + std::chrono::microseconds(100);
  while (poll(streams.data(), streams.size(), 0) == 0) {
    if (Clock::now() >= awake_until) {
      poll(streams.data(), streams.size(), milliseconds);
      return;
    }
    sched_yield();
  }
}

}  // namespace kernelgate::codec
