#include "adapter/connection.h"

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

// A dying process closes its pipes before its status is known; a core dump can take a while.
constexpr Seconds kTimeToDie{2};

}  // namespace

Message Connection::receive(Clock::time_point deadline) {
  std::string log;
  while (true) {
    std::optional<codec::Frame> frame;
    try {
      frame = scanner_.next(log);
    } catch (const codec::FrameError& error) {
      throw InputError(error.what());
    }
    process_.log().append(log);
    log.clear();
    if (frame) {
      try {
        return {parse_json(frame->header), frame->payload_bytes};
      } catch (const InputError& error) {
        throw InputError(format_text("a frame's header is not JSON: {}", error.what()));
      }
    }
    const size_t count = process_.read(buffer_, deadline);
    if (count == 0) throw_ended(scanner_.pending().starts_with(codec::kMarker));
    scanner_.feed({buffer_.data(), count});
  }
}

void Connection::receive_payload(std::span<std::byte> into, Clock::time_point deadline) {
  const std::span<char> bytes(reinterpret_cast<char*>(into.data()), into.size());
  for (size_t have = scanner_.take_payload(into); have < into.size();) {
    const size_t count = process_.read(bytes.subspan(have), deadline);
    if (count == 0) throw_ended(true);
    have += count;
  }
}

void Connection::close(Seconds grace) {
  if (!std::exchange(closed_, true)) process_.finish(grace);
}

void Connection::throw_ended(bool within_frame) {
  closed_ = true;
  if (!within_frame) process_.log().append(scanner_.pending());
  throw ProcessEnded(describe(process_.finish(kTimeToDie)) +
                     (within_frame ? " in the middle of a frame, which is cut off" : ""));
}

}  // namespace kernelgate
