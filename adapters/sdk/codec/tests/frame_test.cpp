#include "kernelgate/codec/frame.h"

#include <gtest/gtest.h>

#include <vector>

namespace kernelgate::codec {
namespace {

struct Scanned {
  std::string log;
  std::vector<std::string> parts;  ///< Header, payload, header, ...
  std::string pending;
};

Scanned scan(std::string_view stream, size_t piece) {
  Scanned out;
  FrameScanner scanner;
  while (!stream.empty()) {
    scanner.feed(stream.substr(0, piece));
    stream.remove_prefix(std::min(piece, stream.size()));
    while (auto frame = scanner.next(out.log)) {
      std::string payload(frame->payload_bytes, '?');
      const size_t have = scanner.take_payload(std::as_writable_bytes(std::span(payload)));
      stream.remove_prefix(stream.copy(payload.data() + have, payload.size() - have));
      out.parts.push_back(frame->header);
      out.parts.push_back(payload);
    }
  }
  out.pending = scanner.pending();
  return out;
}

TEST(Frame, PrefixIsAsDocumented) { EXPECT_EQ(frame_prefix(12, 0), "@kernelgate 12 0\n"); }

TEST(Frame, LogAndFramesSeparateHoweverTheStreamIsCut) {
  const std::string stream =
      "me@host \xff@@kernelgate 2 16\n{}@kernelgate 1 1\n@kernelgate is up\n"
      "@kernelgate 3 \n@kernelgate 3 0\n[1]end";
  for (size_t piece = 1; piece <= stream.size(); ++piece) {
    const Scanned out = scan(stream, piece);
    EXPECT_EQ(out.log, "me@host \xff@@kernelgate is up\n@kernelgate 3 \nend") << piece;
    EXPECT_EQ(out.parts, (std::vector<std::string>{"{}", "@kernelgate 1 1\n", "[1]", ""})) << piece;
    EXPECT_EQ(out.pending, "");
  }
}

TEST(Frame, ACutOffFrameStaysPending) {
  EXPECT_EQ(scan("log@kernelgate 9 0\n{", 4).pending, "@kernelgate 9 0\n{");
}

TEST(Frame, AbsurdLengthsAreRefused) {
  EXPECT_THROW(scan("@kernelgate 67108865 0\n", 5), FrameError);
  EXPECT_THROW(scan("@kernelgate 2 1099511627777\n", 5), FrameError);
  EXPECT_THROW(scan("@kernelgate 2 99999999999999999999999\n", 5), FrameError);
}

TEST(Frame, EndlessDigitsAreLog) {
  const std::string stream = "@kernelgate " + std::string(1000, '1');
  EXPECT_EQ(scan(stream, 7).log, stream);
}

}  // namespace
}  // namespace kernelgate::codec
