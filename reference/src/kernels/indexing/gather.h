#pragma once

#include "kernels/indexing/indices.h"

namespace kernelgate::reference {

/// With `x` seen as [outer, bounds..., rest], fills [outer, tuples, rest]. Throws OpError for an
/// index out of range.
void gather_items(Tensor& output, const Tensor& x, int64_t outer, const Indices& indices);

}  // namespace kernelgate::reference
