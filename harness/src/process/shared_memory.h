#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "process/descriptor.h"

namespace kernelgate {

/// A memory file that children can inherit. It only grows, and pages cost nothing until used.
class SharedMemory {
 public:
  SharedMemory();

  int descriptor() const { return file_.number(); }
  uint64_t size() const { return size_; }

  /// Makes the file at least this long. False if the system refuses.
  bool reserve(uint64_t bytes);
  /// Stays valid when the file grows, and after this object is gone.
  std::shared_ptr<std::byte> at(uint64_t offset) const;
  /// Gives back the pages from `offset` on, which then read as zeros.
  void discard_from(uint64_t offset);

 private:
  Descriptor file_;
  uint64_t size_ = 0;
  std::shared_ptr<std::byte> mapping_;
};

}  // namespace kernelgate
