#include "kernelgate/reference/memory_limit.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "blocks.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

double measure_memory_limit(int threads) {
  using Clock = std::chrono::steady_clock;
  constexpr int64_t kBytes = int64_t{64} << 20;
  Tensor source(DType::UInt8, {kBytes});
  Tensor target(DType::UInt8, {kBytes});
  // Pages that were never written would all be read from one page of zeros.
  std::memset(source.bytes(), 1, kBytes);
  const int64_t share = kBytes / threads;
  auto best = std::chrono::duration<double>::max();
  for (int round = 0; round < 60; ++round) {
    const Clock::time_point start = Clock::now();
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int thread = 0; thread < threads; ++thread) {
      const int64_t first = thread * share;
      if (round < 10) {
        std::memcpy(target.bytes() + first, source.bytes() + first, share);
      } else {
        stream_copy(target.bytes() + first, source.bytes() + first, share);
        finish_streaming();
      }
    }
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return 2e-9 * static_cast<double>(share * threads) / best.count();
}

}  // namespace kernelgate::reference
