#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analyzed_case.h"

namespace kernelgate {

constexpr uint64_t aligned_offset(uint64_t offset) { return (offset + 63) / 64 * 64; }

/// By input, the element of a longer vector at which each run's data starts, warm-ups included.
using RunStarts = std::map<std::string, std::vector<int64_t>, std::less<>>;

/// How often the graph is run for one request. `starts` and `also_return` are for an adapter that
/// declares `changing_inputs`.
struct Repetition {
  int64_t warmup = 0;
  int64_t runs = 1;
  RunStarts starts;
  std::optional<int64_t> also_return;  ///< A timed run, from 0, besides the last.
  int64_t watch_ms = 0;                ///< How long returned outputs are watched for late writes.
  /// How often a prepared or compiled graph is called, since it may be right only the first time.
  int64_t calls = 1;
};

/// For a request whose outputs are verified and not timed.
inline constexpr int64_t kDefaultCallCount = 2;

/// Where a request's tensors lie in shared memory.
struct SharedLayout {
  std::map<std::string, uint64_t, std::less<>> offsets;  ///< By input. Others go in the payload.
  std::set<std::string, std::less<>> spaced;             ///< Inputs with nothing else near them.
  uint64_t free = 0;
  uint64_t size = 0;
};

/// A request's frame. It refers to the input tensors' memory.
struct Request {
  std::string head;  ///< The frame's first line and its header.
  std::vector<std::string_view> payload;

  std::vector<std::string_view> pieces() const;
};

Request encode_request(int64_t id, const AnalyzedCase& test_case, const NamedTensors& inputs,
                       const Repetition& repetition = {},
                       const std::optional<SharedLayout>& shared = std::nullopt);

}  // namespace kernelgate
