#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "blocks.h"
#include "kernelgate/spec/tensor.h"
#include "parallel.h"

namespace kernelgate::reference {

inline constexpr int64_t kCacheLine = 64;

/// Asks for the cache lines of the range `offset` bytes past `start`, which need not exist.
inline void prefetch(const void* start, int64_t bytes, int64_t offset = 0) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(start) + offset;
  for (int64_t i = 0; i < bytes; i += kCacheLine) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its array.
    __builtin_prefetch(reinterpret_cast<const void*>(address + i));
  }
}

/// For a range that is read in order. The hardware's own prefetching stops at the end of a page.
inline void prefetch_ahead(const void* start, int64_t bytes) { prefetch(start, bytes, 4096); }

inline bool is_streamed(const Tensor& output) {
  return static_cast<int64_t>(output.byte_size()) >= kStreamBytes;
}

/// Writes a stretch of an output from front to back. A large output is streamed past the cache,
/// which pays only for whole lines, so small pieces are first collected in a buffer.
class Writer {
 public:
  /// The most bytes that may be written at next() before advance().
  static constexpr int64_t kChunk = 4096;

  Writer(Tensor& output, int64_t first_byte)
      : streamed_(is_streamed(output)),
        target_(output.bytes() + first_byte),
        cursor_(streamed_ ? buffer_ : target_) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  std::byte* next() const { return cursor_; }
  void advance(int64_t bytes) {
    cursor_ += bytes;
    if (streamed_ && cursor_ - buffer_ >= kFlushBytes) flush_lines();
  }

  void copy(const std::byte* source, int64_t bytes) {
    if (streamed_ && bytes >= kFlushBytes) return copy_long(source, bytes);
    std::memcpy(cursor_, source, bytes);
    advance(bytes);
  }

 private:
  static constexpr int64_t kFlushBytes = 512;

  void flush_lines();
  void copy_long(const std::byte* source, int64_t bytes);

  alignas(kCacheLine) std::byte buffer_[kChunk + kFlushBytes];
  bool streamed_;
  std::byte* target_;  ///< Where the buffer's first byte belongs.
  std::byte* cursor_;
};

/// Shares an output's items among threads: `body(writer, first, last)` writes those of its range.
template <typename Body>
void write_items(Tensor& output, int64_t item_bytes, const Body& body) {
  if (output.size() == 0) return;
  const int64_t count = static_cast<int64_t>(output.byte_size()) / item_bytes;
  parallel_for(count, item_bytes, [&](int64_t first, int64_t last) {
    Writer writer(output, first * item_bytes);
    body(writer, first, last);
  });
}

}  // namespace kernelgate::reference
