// A stream's frames, read as both ends read them. No tensor may lie outside its payload.
#include <algorithm>
#include <cstdlib>

#include "adapter/hello.h"
#include "adapter/reply.h"
#include "host/request.h"
#include "kernelgate/codec/frame.h"

using namespace kernelgate;

namespace {

void require_within(uint64_t offset, uint64_t bytes, uint64_t limit) {
  if (bytes > limit || offset > limit - bytes) std::abort();
}

void read_as_harness(const codec::Frame& frame) {
  try {
    const Json header = parse_json(frame.header);
    if (header.at("type") == "hello") read_hello(header);
    for (const OutputPlace& place :
         read_reply(header, 1, {frame.payload_bytes, 4096, 1 << 20}).places) {
      require_within(place.offset, place.type.byte_size(),
                     place.shared ? 4096 : frame.payload_bytes);
    }
  } catch (const InputError&) {
    return;
  }
}

void read_as_host(const codec::Frame& frame) {
  try {
    const host::Request request = host::decode_request(frame.header, frame.payload_bytes);
    for (const host::RequestInput& input : request.inputs) {
      const uint64_t limit = input.shared ? request.shared_size : frame.payload_bytes;
      require_within(input.offset, input.bytes, limit);
      for (const size_t offset : input.run_offsets) require_within(offset, input.bytes, limit);
    }
  } catch (const std::runtime_error&) {
    return;
  }
}

void read_frame(const codec::Frame& frame) {
  read_as_harness(frame);
  read_as_host(frame);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view stream(reinterpret_cast<const char*>(data), size);
  // Also as a bare header, since a mutation rarely keeps a frame's length right.
  read_frame({std::string(stream), 256});

  codec::FrameScanner scanner;
  std::string log;
  const size_t piece = 1 + size % 37;
  try {
    for (size_t at = 0; at < size; at += piece) {
      scanner.feed(stream.substr(at, piece));
      while (const auto frame = scanner.next(log)) {
        read_frame(*frame);
        std::vector<std::byte> payload(std::min<uint64_t>(frame->payload_bytes, size));
        at += payload.size() - scanner.take_payload(payload);
      }
    }
  } catch (const codec::FrameError&) {
    return 0;
  }
  return 0;
}
