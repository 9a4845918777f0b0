// The inner loops of arg_min, arg_max and top_k.
#pragma once

#include <cstdint>

#include "kernels/reduction/fold.h"

namespace kernelgate::reference {

struct Candidate {
  int64_t key;  ///< See Order::rank().
  int64_t index;
};

/// Stores the int64 position of the first extreme.
Fold position_fold(DType dtype, End end);

struct Collector {
  /// A key that at least `k` of the row's `length` elements reach, and mostly few more.
  int64_t (*first_bar)(const void* row, int64_t length, int64_t k);
  /// Appends the elements [first, last) whose keys reach `bar`, and returns the new end.
  Candidate* (*collect)(Candidate* end, const void* row, int64_t first, int64_t last, int64_t bar);
};

Collector candidate_collector(DType dtype);

}  // namespace kernelgate::reference
