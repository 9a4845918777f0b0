#include "kernels/contraction/sliding.h"

#include <algorithm>
#include <limits>

#include "blocks.h"
#include "kernels/compute_types.h"
#include "kernels/scratch.h"
#include "kernels/vectorised.h"

namespace kernelgate::reference {
namespace {

/// Folds a row of the input into a row of the output.
template <typename T>
void fold_maxima(const WindowAxis& axis, int64_t channels, const T* row, T* results) {
  // Only the taps that meet the input: a window can be far wider than it is.
  const int64_t last_tap = axis.taps_inside(0).last;
  for (int64_t tap = axis.taps_inside(axis.output - 1).first; tap < last_tap; ++tap) {
    const WindowAxis::Range outputs = axis.positions_inside(tap);
    for (int64_t position = outputs.first; position < outputs.last; ++position) {
      const T* pixel = row + axis.source(position, tap) * channels;
      T* result = results + position * channels;
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) result[c] = larger(result[c], pixel[c]);
    }
  }
}

template <typename T>
Tensor max_pool_in(const KernelCall& call) {
  using Limits = std::numeric_limits<T>;
  const T least = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  const Tensor& x = call.inputs[0];
  Tensor y = call.output();
  if (y.size() == 0) return y;
  const Windows windows = pool_windows(call);
  const Windows rows = windows.rows();
  const WindowAxis& across = windows.across();
  const int64_t channels = x.shape().back();
  const int64_t input_row = across.input * channels;
  const int64_t output_row = across.output * channels;
  const auto size = static_cast<int64_t>(element_size(x.dtype()));
  const bool widens = x.dtype() != dtype_of<T>();
  const Converter widen = converter(x.dtype(), dtype_of<T>());
  const Converter narrow = converter(dtype_of<T>(), y.dtype());
  const auto fold = vectorised<&fold_maxima<T>>();

  const auto run_rows = [&](int64_t first, int64_t last, T* results) {
    T* const wide = results + output_row;
    for (int64_t index = first; index < last; ++index) {
      const int64_t top = index / rows.count() * rows.pixels();
      std::fill_n(results, output_row, least);
      rows.for_each_tap(index % rows.count(), [&](int64_t /*tap*/, int64_t source) {
        const std::byte* row = x.bytes() + (top + source) * input_row * size;
        if (widens) widen(row, wide, input_row);
        fold(across, channels, widens ? wide : reinterpret_cast<const T*>(row), results);
      });
      narrow(results, y.bytes() + index * output_row * size, output_row);
    }
  };
  parallel_with_scratch<T>(y.size() / output_row, windows.most_taps_inside() * output_row * size,
                           output_row + (widens ? input_row : 0), run_rows);
  return y;
}

}  // namespace

Windows windows_of(const KernelCall& call, const Shape& taps) {
  return {call.inputs[0].shape(), call.outputs[0].shape, taps, call.attrs};
}

Windows pool_windows(const KernelCall& call) {
  return windows_of(call, call.attrs.at("window").integers());
}

Tensor kernels::max_pool2d(const KernelCall& call) {
  const DType dtype = call.inputs[0].dtype();
  if (dtype == DType::Float64) return max_pool_in<double>(call);
  if (dtype == DType::UInt64) return max_pool_in<uint64_t>(call);
  if (compute_dtype(dtype) == DType::Int64) return max_pool_in<int64_t>(call);
  return is_float(dtype) ? max_pool_in<float>(call) : max_pool_in<int32_t>(call);
}

}  // namespace kernelgate::reference
