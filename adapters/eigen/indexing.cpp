// Eigen has no gather or scatter, so these move one chip (a row) at a time.
#include "ops.h"

namespace kernelgate::eigen {
namespace {

Index index_at(const Array& indices, Index position) {
  if (indices.dtype == KG_INT32) return static_cast<const int32_t*>(indices.data)[position];
  return static_cast<const int64_t*>(indices.data)[position];
}

Array indices_input(KGCall* call) {
  Array indices = input(call, 1);
  require_expressible((indices.dtype & (KG_INT32 | KG_INT64)) != 0, "indices that are no integers");
  return indices;
}

/// chip() checks no offset, and which row an index means is this file's own arithmetic.
Index row_within(Index index, Index count) {
  if (index < 0 || index >= count) throw Unsupported("Eigen has no chip outside the tensor");
  return index;
}

/// [the first `axes` axes, the others]
template <typename T>
Map<T, 2> rows(const Array& array, size_t axes) {
  return {static_cast<T*>(array.data), product(array.shape, 0, axes), product(array.shape, axes)};
}

void gather_nd(KGCall* call) {
  const Array x = input(call, 0);
  const Array indices = indices_input(call);
  const size_t depth = indices.shape.empty() ? 0 : static_cast<size_t>(indices.shape.back());
  require_expressible(depth >= 1 && depth <= x.rank(), "an index of this length");
  Shape shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), x.shape.data() + depth, x.shape.data() + x.rank());
  const Array y = output(call, x.dtype, shape);
  visit_by_size(x, [&]<typename T>() {
    const Map<T, 2> from = rows<T>(x, depth);
    Map<T, 2> to = rows<T>(y, indices.rank() - 1);
    for (Index i = 0; i < to.dimension(0); ++i) {
      Index row = 0;
      for (size_t axis = 0; axis < depth; ++axis) {
        row = row * x.shape[axis] + row_within(index_at(indices, i * depth + axis), x.shape[axis]);
      }
      to.template chip<0>(i) = from.template chip<0>(row);
    }
  });
}

void unsorted_segment_sum(KGCall* call) {
  const Array x = input(call, 0);
  const Array ids = indices_input(call);
  require_expressible(
      ids.rank() <= x.rank() && std::equal(ids.shape.begin(), ids.shape.end(), x.shape.begin()),
      "ids whose shape is no prefix of x's");
  Shape shape{kg_attr_int(call, "num_segments")};
  shape.insert(shape.end(), x.shape.data() + ids.rank(), x.shape.data() + x.rank());
  const Array y = output(call, x.dtype, shape);
  visit<kNumbers>(x.dtype, [&]<typename T>() {
    const Map<T, 2> from = rows<T>(x, ids.rank());
    Map<T, 2> to = rows<T>(y, 1);
    to.setZero();
    for (Index i = 0; i < from.dimension(0); ++i) {
      const Index id = index_at(ids, i);
      if (id >= 0) to.template chip<0>(row_within(id, shape[0])) += from.template chip<0>(i);
    }
  });
}

}  // namespace

std::vector<Op> indexing_ops() {
  return {{"gather_nd", kAll, gather_nd, "from chip"},
          {"unsorted_segment_sum", kNumbers, unsorted_segment_sum, "from chip and +="}};
}

}  // namespace kernelgate::eigen
