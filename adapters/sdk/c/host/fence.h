// Catching a kernel that reaches outside a tensor.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "buffers.h"

namespace kernelgate::host {

struct Fault {
  const char* kind;  ///< The protocol's name for it.
  std::string message;
};

/// While it lives, a tensor's surroundings are watched. Those that share its pages hold a fill, and
/// are off limits to AddressSanitizer too. Those beyond are inaccessible already, and a stray
/// access there is traced to this tensor.
class Fence {
 public:
  Fence(const char* name, Bytes tensor, std::byte fill);
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence();

  /// The first change of the fill, if any.
  std::optional<Fault> check() const;

  size_t distance_to(const std::byte* address) const;
  Fault describe(const std::byte* address, bool is_write) const;

 private:
  Bytes before() const;
  Bytes after() const;
  void forbid(bool is_forbidden) const;

  const char* name_;
  Bytes tensor_;
  std::byte fill_;
};

/// From now on, a stray access near a fence ends the process, after a call of `report`, which may
/// come from any thread. Other crashes go to whoever handled them before.
void trap_stray_accesses(std::function<void(const Fault&)> report);

/// A stray read is let through, so that a write that follows it is the one to be reported. Call
/// this once the kernel has returned.
void stop_after_stray_read();

}  // namespace kernelgate::host
