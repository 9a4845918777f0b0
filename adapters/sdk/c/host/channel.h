// Frames over file descriptors. Failures throw std::runtime_error.
#pragma once

#include <optional>
#include <string>

#include "kernelgate/codec/frame.h"
#include "reply.h"

namespace kernelgate::host {

struct Message {
  std::string header;
  Bytes payload;
};

class FrameReader {
 public:
  explicit FrameReader(int descriptor) : descriptor_(descriptor) {}

  /// Empty at the end of the stream. The payload is from `pool`.
  std::optional<Message> read(Pool& pool);

 private:
  int descriptor_;
  codec::FrameScanner scanner_;
};

void write_frame(int descriptor, const Reply& reply);

struct Streams {
  int input;
  int output;
};

/// Moves stdin and stdout out of the library's reach; what it prints then goes to stderr.
Streams take_standard_streams();

}  // namespace kernelgate::host
