// The reductions that give positions. A NaN comes before any number.
#pragma once

#include "kernelgate/spec/tensor.h"
#include "kernels/reduction/order.h"

namespace kernelgate::reference {

/// The first position of the least or greatest element along `axis`.
void find_extreme_positions(Tensor& output, const Tensor& x, int axis, End end);

/// The greatest elements along the last axis, in falling order and the first of ties first.
void find_greatest(Tensor& values, Tensor& indices, const Tensor& x);

}  // namespace kernelgate::reference
