// The time below which no hardware could have run a case.
#pragma once

#include <optional>
#include <string>

#include "adapter/reply.h"
#include "analyzed_case.h"

namespace kernelgate {

uint64_t total_bytes(const NamedTensors& tensors);

/// The least time in which `bytes` can be moved: by so many cores, or else by any device.
int64_t least_time_ns(uint64_t bytes, std::optional<int64_t> cpus);

/// Says why, if one of the reply's times is too short for the bytes that any honest kernel must
/// read and write. Views, copies that can be left out, and what follows from constants, count for
/// nothing.
std::optional<std::string> why_impossible(const AnalyzedCase& test_case, const NamedTensors& inputs,
                                          const Reply& reply);

}  // namespace kernelgate
