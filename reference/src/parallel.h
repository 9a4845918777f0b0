#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "kernelgate/spec/interruption.h"

namespace kernelgate::reference {

/// Below this many bytes moved (or like work), waking a second thread costs more than it saves.
inline constexpr int64_t kParallelBytes = int64_t{1} << 17;

void run_on_threads(int64_t count, int64_t alignment,
                    const std::function<void(int64_t, int64_t)>& body);

/// Calls `body(first, last)` on disjoint ranges that cover [0, count) and start at multiples of
/// `alignment`. The ranges depend on the thread count, so results must not. `body` may throw.
template <typename Body>
void parallel_for(int64_t count, int64_t bytes_per_item, const Body& body, int64_t alignment = 1) {
  if (count <= 0) return;
  throw_if_interrupted();
  if (count <= alignment || count < kParallelBytes / std::max<int64_t>(bytes_per_item, 1)) {
    body(int64_t{0}, count);
  } else {
    run_on_threads(count, alignment, std::cref(body));
  }
}

}  // namespace kernelgate::reference
