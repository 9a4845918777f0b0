// Running a request on a plug-in: its inputs, its repeats and its checks.
#pragma once

#include "pass.h"

namespace kernelgate::host {

struct Outcome {
  Failure failure;
  std::vector<Value> outputs;  ///< In the request's order; valid until the pool is reset.
  std::vector<Value> also_outputs;
  int64_t later_call = 0;  ///< The first whose outputs differ from `outputs`, if any.
  std::vector<Value> later_outputs;
  std::vector<std::vector<std::byte>> copies;  ///< For outputs that are in no other memory.
  std::vector<int64_t> times_ns;
  bool used_own_clock = false;
  std::vector<Fault> faults;
};

/// `payload` is from `pool`.
Outcome run_request(const KGPlugin& plugin, const Request& request, Bytes payload, Pool& pool,
                    SharedMemory& shared);

}  // namespace kernelgate::host
