#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kernelgate {

/// Keeps the start and the end of what a process prints, however much that is.
class BoundedLog {
 public:
  static constexpr size_t kHeadBytes = 2048;
  static constexpr size_t kTailBytes = 6144;

  void append(std::string_view text);
  /// The text so far, with a note in place of what was dropped. The log starts afresh.
  std::string take();

 private:
  std::string text_;
  uint64_t dropped_ = 0;
};

}  // namespace kernelgate
