#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernelgate/spec/tensor.h"
#include "parallel.h"

namespace kernelgate::reference {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// parallel_for() with `body(first, last, scratch)`, where `scratch` is the call's own `size`
/// uninitialised elements. They are allocated beforehand, where running out of memory can throw.
template <typename T, typename Body>
void parallel_with_scratch(int64_t count, int64_t bytes_per_item, int64_t size, const Body& body) {
  const int64_t slot = round_up(size * static_cast<int64_t>(sizeof(T)), 64);
  const auto storage = allocate_storage(std::min<int64_t>(count, omp_get_max_threads()) * slot);
  std::atomic<int64_t> taken = 0;
  parallel_for(count, bytes_per_item, [&](int64_t first, int64_t last) {
    body(first, last, reinterpret_cast<T*>(storage.get() + taken++ * slot));
  });
}

}  // namespace kernelgate::reference
