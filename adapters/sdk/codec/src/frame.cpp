#include "kernelgate/codec/frame.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace kernelgate::codec {
namespace {

enum class Scan { Whole, Partial, NoMatch };

/// Reads digits and the `end` character after them off the front of `text`.
Scan scan_length(std::string_view& text, char end, uint64_t& length) {
  constexpr size_t kMaxDigits = 40;
  const std::string_view window = text.substr(0, kMaxDigits + 1);
  const size_t digits = window.find_first_not_of("0123456789");
  if (digits == std::string_view::npos) {
    return window.size() > kMaxDigits ? Scan::NoMatch : Scan::Partial;
  }
  if (digits == 0 || text[digits] != end) return Scan::NoMatch;
  if (std::from_chars(text.data(), text.data() + digits, length).ec != std::errc()) {
    length = UINT64_MAX;
  }
  text.remove_prefix(digits + 1);
  return Scan::Whole;
}

Scan scan_prefix(std::string_view& text, uint64_t& header_bytes, uint64_t& payload_bytes) {
  if (!text.starts_with(kMarker)) return kMarker.starts_with(text) ? Scan::Partial : Scan::NoMatch;
  text.remove_prefix(kMarker.size());
  const Scan first = scan_length(text, ' ', header_bytes);
  return first == Scan::Whole ? scan_length(text, '\n', payload_bytes) : first;
}

void check_length(const char* part, uint64_t bytes, uint64_t limit) {
  if (bytes <= limit) return;
  throw FrameError(std::string("a frame claims a ") + part + " of " + std::to_string(bytes) +
                   " bytes; the limit is " + std::to_string(limit));
}

}  // namespace

std::string frame_prefix(uint64_t header_bytes, uint64_t payload_bytes) {
  std::string prefix(kMarker);
  prefix += std::to_string(header_bytes);
  prefix += ' ';
  prefix += std::to_string(payload_bytes);
  prefix += '\n';
  return prefix;
}

void FrameScanner::feed(std::string_view bytes) {
  buffer_.erase(0, start_);
  start_ = 0;
  buffer_.append(bytes);
}

std::optional<Frame> FrameScanner::next(std::string& log) {
  while (true) {
    const std::string_view before = pending().substr(0, pending().find(kMarker.front()));
    log.append(before);
    start_ += before.size();

    std::string_view rest = pending();
    uint64_t header_bytes = 0;
    uint64_t payload_bytes = 0;
    const Scan scan = scan_prefix(rest, header_bytes, payload_bytes);
    if (scan == Scan::Partial) return std::nullopt;
    if (scan == Scan::NoMatch) {
      log += buffer_[start_++];
      continue;
    }
    check_length("header", header_bytes, kMaxHeaderBytes);
    check_length("payload", payload_bytes, kMaxPayloadBytes);
    if (rest.size() < header_bytes) return std::nullopt;
    start_ = buffer_.size() - rest.size() + header_bytes;
    return Frame{std::string(rest.substr(0, header_bytes)), payload_bytes};
  }
}

size_t FrameScanner::take_payload(std::span<std::byte> into) {
  const size_t count = std::min(into.size(), pending().size());
  if (count != 0) std::memcpy(into.data(), pending().data(), count);
  start_ += count;
  return count;
}

}  // namespace kernelgate::codec
