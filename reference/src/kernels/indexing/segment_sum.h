#pragma once

#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

/// With one row of `x` for each id, sums the rows into the `segments` rows of `output`. Negative
/// ids are dropped. Throws OpError for an id past the last segment.
void sum_segments(Tensor& output, const Tensor& x, const Tensor& ids, int64_t segments);

}  // namespace kernelgate::reference
