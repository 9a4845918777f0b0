// Cooperative cancellation: long loops poll one flag, which a signal handler may set.
#pragma once

#include <atomic>
#include <exception>

namespace kernelgate {

class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

inline std::atomic<bool> interruption_requested{false};

inline void throw_if_interrupted() {
  if (interruption_requested.load(std::memory_order_relaxed)) throw Interrupted();
}

}  // namespace kernelgate
