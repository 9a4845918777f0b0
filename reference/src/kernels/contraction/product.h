// The blocked, threaded matrix product under matmul and conv2d.
#pragma once

#include <cstdint>
#include <functional>

#include "kernelgate/spec/tensor.h"
#include "kernels/contraction/product_tile.h"

namespace kernelgate::reference {

/// A rectangle of one matrix in a batch.
struct MatrixBlock {
  int64_t batch;
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

/// Writes a block as elements of product_dtype(), its rows kLeftStride apart. Must not throw.
using ReadBlock = std::function<void(const MatrixBlock&, Wide* to)>;

inline DType product_dtype(DType operands) { return tile_kernel(operands).dtype; }

/// Reads matrices that lie in `tensor`, each from the element `start(batch)`. One stride is 1.
ReadBlock strided_matrices(const Tensor& tensor, std::function<int64_t(int64_t)> start,
                           int64_t row_stride, int64_t column_stride);

struct Product {
  DType dtype;  ///< Of the operands.
  int64_t batches;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  ReadBlock left;
  ReadBlock right;
  int64_t output_batch_stride;
  int64_t output_row_stride;
};

/// `output` has at least one element.
void multiply(const Product& product, Tensor& output);

}  // namespace kernelgate::reference
