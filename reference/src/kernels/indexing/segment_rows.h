// The inner loops of a segment sum. Counts and strides are in parts: a complex element is two.
#pragma once

#include <cstdint>

#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

/// Accumulators for the segments [first, first + count) and `width` of the columns.
struct SegmentTable {
  void* wide;
  int64_t stride;
  int64_t first;
  int64_t count;  ///< Below 2^31.
  int64_t width;
};

struct SegmentRows {
  const void* x;  ///< Row 0, at the table's first column.
  int64_t stride;
  const Tensor& ids;
  int64_t first;
  int64_t last;
};

/// Adds the rows whose ids lie in the table, and returns the greatest id of all. What a segment
/// gets does not depend on which other segments the table has.
int64_t add_segment_rows(DType dtype, const SegmentTable& table, const SegmentRows& rows);

}  // namespace kernelgate::reference
