#pragma once

#include <cstddef>

#include "kernelgate/spec/tensor.h"
#include "kernels/movement/walk.h"

namespace kernelgate::reference {

/// Fills `output` with the elements found along `axes` from `origin`. Strides are in bytes.
void copy_strided(Tensor& output, const std::byte* origin, Axes axes);

/// Copies the elements of a tensor of the same size and dtype.
void copy_elements(Tensor& output, const Tensor& source);

/// Sets every element to a small whole number.
void fill_elements(Tensor& output, int value);

}  // namespace kernelgate::reference
