#pragma once

#include <vector>

#include "kernelgate/spec/tensor.h"
#include "kernels/reduction/fold.h"

namespace kernelgate::reference {

inline int64_t part_bytes(const Tensor& tensor) {
  return static_cast<int64_t>(element_size(tensor.dtype())) / parts_per_element(tensor.dtype());
}

/// Folds a non-empty `x` over the axes marked in `reduced`. The work is cut up by x's shape alone,
/// so the bits do not depend on the thread count.
void reduce(Tensor& output, const Tensor& x, const std::vector<bool>& reduced, const Fold& fold);

/// Merges `blocks` arrays of accumulators, one after another in `wide`, in order and into `output`.
void merge_blocks(Tensor& output, std::byte* wide, int64_t blocks, int64_t terms, const Fold& fold);

}  // namespace kernelgate::reference
