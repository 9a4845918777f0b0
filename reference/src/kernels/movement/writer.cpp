#include "kernels/movement/writer.h"

namespace kernelgate::reference {
namespace {

int64_t bytes_into_line(const std::byte* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % kCacheLine);
}

}  // namespace

Writer::~Writer() {
  if (!streamed_) return;
  stream_copy(target_, buffer_, cursor_ - buffer_);
  finish_streaming();
}

void Writer::flush_lines() {
  const int64_t held = cursor_ - buffer_;
  const int64_t kept = bytes_into_line(target_ + held);
  stream_copy(target_, buffer_, held - kept);
  target_ += held - kept;
  if (kept > 0) std::memcpy(buffer_, cursor_ - kept, kept);
  cursor_ = buffer_ + kept;
}

void Writer::copy_long(const std::byte* source, int64_t bytes) {
  const int64_t held = cursor_ - buffer_;
  const int64_t head = (kCacheLine - bytes_into_line(target_ + held)) % kCacheLine;
  const int64_t tail = (bytes - head) % kCacheLine;
  std::memcpy(cursor_, source, head);
  stream_copy(target_, buffer_, held + head);
  for (int64_t done = head; done < bytes - tail; done += kFlushBytes) {
    const int64_t piece = std::min(kFlushBytes, bytes - tail - done);
    prefetch_ahead(source + done, piece);
    stream_copy(target_ + held + done, source + done, piece);
  }
  target_ += held + bytes - tail;
  std::memcpy(buffer_, source + bytes - tail, tail);
  cursor_ = buffer_ + tail;
}

}  // namespace kernelgate::reference
