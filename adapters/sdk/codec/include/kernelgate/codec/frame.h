// The framing of the adapter protocol (docs/protocol.md). It does no I/O and reads no JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kernelgate::codec {

inline constexpr std::string_view kMarker = "@kernelgate ";
inline constexpr uint64_t kMaxHeaderBytes = uint64_t{64} << 20;
inline constexpr uint64_t kMaxPayloadBytes = uint64_t{1} << 40;

/// A frame claims an absurd length. Nothing after it in the stream can be trusted.
class FrameError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The line that comes before a header and its payload.
std::string frame_prefix(uint64_t header_bytes, uint64_t payload_bytes);

/// The start of a frame: its payload is the next `payload_bytes` of the stream.
struct Frame {
  std::string header;
  uint64_t payload_bytes = 0;
};

/// Splits a stream, fed in pieces of any size, into frames and the log around them.
///
///     scanner.feed(bytes);
///     if (auto frame = scanner.next(log)) {
///       size_t have = scanner.take_payload(payload);  // payload.size() == frame->payload_bytes
///       // Read the rest from the stream straight into payload.subspan(have), then feed again.
///     }
class FrameScanner {
 public:
  void feed(std::string_view bytes);

  /// The next frame, once its header is whole. What precedes it is appended to `log`, as is a
  /// marker that two numbers and a newline do not follow. Throws FrameError.
  std::optional<Frame> next(std::string& log);

  /// Moves bytes that were fed, but not scanned, to the start of `into`, and returns how many.
  /// The caller consumes a frame's whole payload, this way or from the stream, before next().
  size_t take_payload(std::span<std::byte> into);

  /// What is held back. At the end of the stream, a frame was cut off if this starts with kMarker.
  std::string_view pending() const { return std::string_view(buffer_).substr(start_); }

 private:
  std::string buffer_;
  size_t start_ = 0;
};

}  // namespace kernelgate::codec
