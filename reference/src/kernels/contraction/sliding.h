// Kernels that reduce each channel's window by itself.
#pragma once

#include "kernel.h"
#include "windows.h"

namespace kernelgate::reference {

/// The windows of a pool or a convolution. `taps` starts with their sizes.
Windows windows_of(const KernelCall& call, const Shape& taps);
Windows pool_windows(const KernelCall& call);

/// conv2d of floats with one input and one output channel a group, where no matrix is left.
void depthwise_conv2d(const Windows& windows, const Tensor& x, const Tensor& filter, Tensor& y);

}  // namespace kernelgate::reference
