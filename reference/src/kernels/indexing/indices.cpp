#include "kernels/indexing/indices.h"

#include <atomic>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"
#include "parallel.h"
#include "simd.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/indexing/indices.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {
namespace {

template <typename Index, typename Depth>
HWY_INLINE bool flatten_tuples(const Index* HWY_RESTRICT tuples, int64_t count,
                               const int64_t* HWY_RESTRICT bounds, Depth depth,
                               int64_t* HWY_RESTRICT positions) {
  // The top bit is set by a negative index, and by one past its bound. Unsigned, so that it wraps.
  uint64_t outside = 0;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t position = 0;
    for (int64_t axis = 0; axis < depth; ++axis) {
      const auto index = static_cast<uint64_t>(tuples[i * depth + axis]);
      const auto bound = static_cast<uint64_t>(bounds[axis]);
      outside |= index | (bound - 1 - index);
      position = position * bound + index;
    }
    positions[i] = static_cast<int64_t>(position);
  }
  return outside >> 63 == 0;
}

template <typename Index>
bool flatten_typed(const Indices& indices, int64_t first, int64_t count, int64_t* positions) {
  const auto depth = static_cast<int64_t>(indices.bounds.size());
  const Index* tuples = indices.tensor.data<Index>() + first * depth;
  const int64_t* bounds = indices.bounds.data();
  if (depth == 1) {
    return flatten_tuples(tuples, count, bounds, std::integral_constant<int64_t, 1>{}, positions);
  }
  if (depth == 2) {
    return flatten_tuples(tuples, count, bounds, std::integral_constant<int64_t, 2>{}, positions);
  }
  return flatten_tuples(tuples, count, bounds, depth, positions);
}

bool flatten_indices(const Indices& indices, int64_t first, int64_t count, int64_t* positions) {
  return indices.tensor.dtype() == DType::Int32
             ? flatten_typed<int32_t>(indices, first, count, positions)
             : flatten_typed<int64_t>(indices, first, count, positions);
}

}  // namespace
}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::reference {

HWY_EXPORT(flatten_indices);

bool Indices::flatten(int64_t first, int64_t count, int64_t* positions) const {
  return HWY_DYNAMIC_DISPATCH(flatten_indices)(*this, first, count, positions);
}

Tensor Indices::flattened() const {
  Tensor positions(DType::Int64, {count()});
  std::atomic<bool> valid = true;
  parallel_for(count(), 16, [&](int64_t first, int64_t last) {
    if (!flatten(first, last - first, positions.data<int64_t>() + first)) valid = false;
  });
  if (!valid) check();
  return positions;
}

void Indices::check() const {
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto index = static_cast<int64_t>(tensor.part(i));
    const int64_t bound = bounds[i % bounds.size()];
    if (index >= 0 && index < bound) continue;
    throw OpError(ErrorKind::Unspecified, "indices",
                  format_text("indices{} is {}, outside [0, {})",
                              format_shape(unravel(i, tensor.shape())), index, bound));
  }
}

}  // namespace kernelgate::reference
#endif
