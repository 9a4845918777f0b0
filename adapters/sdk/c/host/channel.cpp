#include "channel.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <system_error>

#include "kernelgate/codec/wait.h"

namespace kernelgate::host {
namespace {

/// Repeats a system call that a signal interrupts.
template <typename Call>
size_t checked(const char* action, const Call& call) {
  while (true) {
    const ssize_t result = call();
    if (result >= 0) return static_cast<size_t>(result);
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), action);
  }
}

size_t read_some(int descriptor, void* into, size_t bytes) {
  return checked("cannot read a request", [&] { return ::read(descriptor, into, bytes); });
}

void write_all(int descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    bytes = bytes.subspan(checked("cannot write a reply",
                                  [&] { return ::write(descriptor, bytes.data(), bytes.size()); }));
  }
}

}  // namespace

std::optional<Message> FrameReader::read(Pool& pool) {
  std::string ignored;
  std::optional<codec::Frame> frame;
  while (!(frame = scanner_.next(ignored))) {
    pollfd requests{descriptor_, POLLIN, 0};
    codec::wait_for_peer({&requests, 1}, -1);
    std::array<char, 16384> buffer;
    const size_t count = read_some(descriptor_, buffer.data(), buffer.size());
    if (count == 0 && scanner_.pending().empty()) return std::nullopt;
    if (count == 0) throw std::runtime_error("a request's header is cut off");
    scanner_.feed({buffer.data(), count});
    ignored.clear();
  }
  const Bytes payload = pool.take(frame->payload_bytes);
  for (size_t have = scanner_.take_payload(payload); have < payload.size();) {
    const size_t count = read_some(descriptor_, &payload[have], payload.size() - have);
    if (count == 0) throw std::runtime_error("a request's payload is cut off");
    have += count;
  }
  return Message{std::move(frame->header), payload};
}

void write_frame(int descriptor, const Reply& reply) {
  size_t payload_bytes = 0;
  for (const Bytes part : reply.payload) payload_bytes += part.size();
  std::string start = codec::frame_prefix(reply.header.size(), payload_bytes) + reply.header;
  // One write wakes the reader once.
  const bool joined = payload_bytes <= 16384;
  for (const Bytes part : reply.payload) {
    if (joined) start.append(reinterpret_cast<const char*>(part.data()), part.size());
  }
  write_all(descriptor, std::as_bytes(std::span(start)));
  for (const Bytes part : reply.payload) {
    if (!joined) write_all(descriptor, part);
  }
}

Streams take_standard_streams() {
  const auto duplicate = [](int descriptor) {
    return static_cast<int>(checked("cannot take over stdin and stdout",
                                    [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, 3); }));
  };
  const Streams streams{duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO)};
  const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  close(nothing);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  // Unbuffered, what a kernel prints reaches its own case even if it then crashes.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  return streams;
}

}  // namespace kernelgate::host
