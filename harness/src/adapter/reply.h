#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernelgate/reports/result.h"
#include "kernelgate/spec/json.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate {

/// The protocol's four replies, and the two ways of giving none.
enum class ReplyKind { Result, Rejected, Unsupported, Error, Crash, Timeout };

/// A fault that the adapter noticed itself.
struct ReportedFault {
  Fault fault;
  std::string message;
};

/// What one request came to.
struct Reply {
  ReplyKind kind = ReplyKind::Result;
  std::string message;

  NamedTensors outputs;
  NamedTensors also_outputs;  ///< Of the run that the request's `also_return` names.
  /// By the call's number, from 2: the outputs of later calls that differ from `outputs`.
  std::map<int64_t, NamedTensors> later_outputs;
  std::vector<int64_t> times_ns;
  std::optional<int64_t> cpus;  ///< Of the adapter's machine, if the times are not a device's.

  // What a rejection names, if anything.
  std::string error_kind;
  std::string argument;
  std::optional<int64_t> step;

  std::vector<ReportedFault> faults;
  bool restart = false;  ///< The process is unfit for another request.
  std::string log;
  bool first_of_process = false;

  /// It has outputs, and the adapter saw nothing wrong.
  bool is_sound() const { return kind == ReplyKind::Result && faults.empty(); }
  /// Moves the outputs out of shared memory, which the session's next call overwrites.
  void copy_outputs();
};

/// Where a reply says that one of its outputs lies.
struct OutputPlace {
  std::string name;
  TensorType type;
  uint64_t offset = 0;
  bool shared = false;
  bool is_also = false;  ///< One of `also_outputs`.
  int64_t call = 1;      ///< Above 1, its key in `later_outputs`.
};

/// How many bytes a reply may refer to.
struct ReplyLimits {
  uint64_t payload = 0;
  uint64_t shared = 0;
  uint64_t max_memory = 0;
};

struct ReplyHeader {
  Reply reply;  ///< Without its outputs.
  std::vector<OutputPlace> places;
};

/// Throws InputError unless this is a sound reply to the request `id`, within the limits.
ReplyHeader read_reply(const Json& header, int64_t id, const ReplyLimits& limits);

}  // namespace kernelgate
