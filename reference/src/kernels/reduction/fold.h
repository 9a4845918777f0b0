// The inner loops of reductions, behind one interface, so that their drivers are compiled once.
// Counts and strides are in parts: a complex element is two.
#pragma once

#include <cstdint>

#include "kernelgate/spec/dtype.h"
#include "kernels/reduction/order.h"

namespace kernelgate::reference {

/// The most accumulators that one call works on, and the size of the widest.
inline constexpr int64_t kMaxAccumulators = 4096;
inline constexpr int64_t kMaxWideBytes = 16;

/// `count` matrices, each of whose `width` columns has an accumulator.
struct Slabs {
  int64_t count;
  int64_t stride;
  int64_t rows;
  int64_t row_stride;
  int64_t width;
  int64_t first_row;  ///< The index of row 0 along the reduced axis.
};

struct Fold {
  int64_t wide_bytes;
  void (*start)(void* wide, int64_t count);
  /// The order in which elements are taken depends on the slabs' sizes alone.
  void (*add)(void* wide, const void* elements, const Slabs& slabs);
  void (*merge)(void* wide, const void* later, int64_t count);
  /// `terms` is how many elements each accumulator has taken.
  void (*store)(void* target, const void* wide, int64_t count, int64_t terms);
};

Fold sum_fold(DType dtype);
Fold mean_fold(DType dtype);
Fold product_fold(DType dtype);
Fold extreme_fold(DType dtype, End end);

}  // namespace kernelgate::reference
