// matmul and conv2d, each as a matrix product. The call outlives it, and has an output of some
// size.
#pragma once

#include "kernel.h"
#include "kernels/contraction/product.h"

namespace kernelgate::reference {

Product matmul_product(const KernelCall& call);
Product conv2d_product(const KernelCall& call);

}  // namespace kernelgate::reference
