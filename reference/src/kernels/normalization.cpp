// softmax, log_softmax, layer_norm and rms_norm, all in double precision.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "blocks.h"
#include "composite.h"
#include "kernel.h"
#include "kernels/maths/float_maths.h"
#include "kernels/scratch.h"
#include "kernels/vectorised.h"

namespace kernelgate::reference {
namespace {

/// Reductions keep one partial result a lane and add them in a fixed order, whatever the vectors.
constexpr int64_t kMaxLanes = 64;
constexpr int64_t kRowLanes = 16;
/// Along a long axis, panels narrow to stay in the cache.
constexpr int64_t kCachedElements = int64_t{1} << 15;
constexpr int64_t kFewLanes = 8;
constexpr int64_t kBytesOfWork = 64;  ///< For one element.

template <typename T>
using Lanes = std::array<T, kMaxLanes>;

/// `size` elements, of which element i is in group i % groups. Each group is normalised alone.
struct Panel {
  int64_t size;
  int64_t groups;
  int64_t lanes;  ///< `groups` times a power of two.
};

Panel make_panel(int64_t length, int64_t groups) {
  Panel panel{length * groups, groups, groups};
  while (2 * panel.lanes <= std::min(groups == 1 ? kRowLanes : kMaxLanes, panel.size))
    panel.lanes *= 2;
  return panel;
}

/// Where a panel lies in memory.
struct Place {
  const void* input;
  void* output;
  const void* next_input;
};

Place place_at(const Tensor& x, Tensor& y, int64_t first, int64_t count) {
  const size_t size = element_size(x.dtype());
  const int64_t next = std::min(first + count, x.size() - count);
  return {x.bytes() + first * size, y.bytes() + first * size, x.bytes() + next * size};
}

/// Lets a pass that only computes fetch the memory that later passes will wait for.
template <typename T>
auto prefetcher(const Place& place) {
  return [next = static_cast<const T*>(place.next_input),
          y = static_cast<T*>(place.output)](int64_t i) {
    __builtin_prefetch(next + i);
    __builtin_prefetch(y + i);
  };
}

struct NoPrefetch {
  void operator()(int64_t /*i*/) const {}
};

/// Calls `visit(i, lanes[its lane])` for each element i.
template <typename T, typename Visit, typename Prefetch = NoPrefetch>
[[gnu::always_inline]] inline void for_each_lane(const Panel& panel, Lanes<T>& lanes,
                                                 const Visit& visit,
                                                 const Prefetch& prefetch = {}) {
  int64_t first = 0;
  if (panel.lanes == kRowLanes) {  // With a constant count, the lanes stay in registers.
    for (; first + kRowLanes <= panel.size; first += kRowLanes) {
      prefetch(first);
#pragma omp simd
      for (int64_t lane = 0; lane < kRowLanes; ++lane) visit(first + lane, lanes[lane]);
    }
  }
  for (; first < panel.size; first += panel.lanes) {
    const int64_t count = std::min(panel.lanes, panel.size - first);
#pragma omp simd
    for (int64_t lane = 0; lane < count; ++lane) visit(first + lane, lanes[lane]);
  }
}

/// Combines the elements of each group, into that group's first lane.
template <typename T, typename Element, typename Combine, typename Prefetch = NoPrefetch>
[[gnu::always_inline]] inline void reduce(const Panel& panel, T identity, const Element& element,
                                          const Combine& combine, Lanes<T>& lanes,
                                          const Prefetch& prefetch = {}) {
  std::fill_n(lanes.begin(), panel.lanes, identity);
  for_each_lane(
      panel, lanes, [&](int64_t i, T& lane) { lane = combine(lane, element(i)); }, prefetch);
  for (int64_t half = panel.lanes / 2; half >= panel.groups; half /= 2) {
    for (int64_t lane = 0; lane < half; ++lane)
      lanes[lane] = combine(lanes[lane], lanes[lane + half]);
  }
}

/// Calls `visit(i, the first lane of its group)` for each element i.
template <typename T, typename Visit>
[[gnu::always_inline]] inline void for_each_in_group(const Panel& panel, Lanes<T>& lanes,
                                                     const Visit& visit) {
  if (panel.groups == 1) {
    const T value = lanes[0];
#pragma omp simd
    for (int64_t i = 0; i < panel.size; ++i) visit(i, value);
    return;
  }
  for (int64_t lane = panel.groups; lane < panel.lanes; ++lane)
    lanes[lane] = lanes[lane - panel.groups];
  for_each_lane(panel, lanes, visit);
}

struct NarrowMaths {
  [[gnu::always_inline]] static double exp(double x) {
    const double power = float_maths::power_of_two(x, std::numbers::log2e).value();
    return x < -200 ? 0 : power;  // x is never positive.
  }
  static double log(double x) {
    const auto [mantissa, exponent] = float_maths::scientific(x);
    return x > 0 ? float_maths::logarithm(float_maths::kFineLog, mantissa - 1, exponent) : x;
  }
};

struct WideMaths {
  static double exp(double x) { return std::exp(x); }
  static double log(double x) { return std::log(x); }
};

/// Input and output may be `wide` itself. A NaN or an infinite maximum reaches
/// its whole group through the sum.
template <typename T, typename Maths, bool kLogarithm>
void softmax_panel(Place place, Panel panel, double* wide) {
  const T* x = static_cast<const T*>(place.input);
  T* y = static_cast<T*>(place.output);
  Lanes<T> maxima;
  reduce<T>(
      panel, -INFINITY, [x](int64_t i) { return x[i]; }, [](T a, T b) { return a > b ? a : b; },
      maxima);
  for_each_in_group(panel, maxima, [=](int64_t i, double max) { wide[i] = x[i] - max; });
  Lanes<double> sums;
  const auto power = [wide](int64_t i) {
    const double value = Maths::exp(wide[i]);
    if (!kLogarithm) wide[i] = value;
    return value;
  };
  reduce(panel, 0.0, power, std::plus<>(), sums, prefetcher<T>(place));
  for (int64_t group = 0; group < panel.groups; ++group) {
    sums[group] = kLogarithm ? Maths::log(sums[group]) : 1 / sums[group];
  }
  for_each_in_group(panel, sums, [=](int64_t i, double total) {
    y[i] = static_cast<T>(kLogarithm ? wide[i] - total : wide[i] * total);
  });
}

template <bool kLogarithm>
Tensor softmax_or_log(const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  Tensor y = call.output();
  if (y.size() == 0) return y;
  const int axis = positive_axis(call.attrs.at("axis").integer(), x.rank());
  const int64_t length = x.shape()[axis];
  const int64_t inner = element_count(std::span(x.shape()).subspan(axis + 1));
  const int64_t width = std::min(inner, std::clamp(kCachedElements / length, kFewLanes, kMaxLanes));
  const int64_t panels_across = ceil_div(inner, width);
  const auto size = static_cast<int64_t>(element_size(x.dtype()));
  const Converter widen = converter(x.dtype(), DType::Float64);
  const Converter narrow = converter(DType::Float64, x.dtype());
  // A panel that spans the inner axes is one contiguous run.
  const bool direct = width == inner && size > 2;
  auto normalise = vectorised<&softmax_panel<double, NarrowMaths, kLogarithm>>();
  if (x.dtype() == DType::Float64) {
    normalise = softmax_panel<double, WideMaths, kLogarithm>;
  } else if (direct) {
    normalise = vectorised<&softmax_panel<float, NarrowMaths, kLogarithm>>();
  }

  const auto run_panels = [&](int64_t first, int64_t last, double* wide) {
    for (int64_t index = first; index < last; ++index) {
      const int64_t column = index % panels_across * width;
      const int64_t groups = std::min(width, inner - column);
      const int64_t start = index / panels_across * length * inner + column;
      const Panel panel = make_panel(length, groups);
      if (direct) {
        normalise(place_at(x, y, start, panel.size), panel, wide);
        continue;
      }
      const int64_t runs = groups == inner ? 1 : length;
      const int64_t run = groups == inner ? length * groups : groups;
      for (int64_t i = 0; i < runs; ++i)
        widen(x.bytes() + (start + i * inner) * size, wide + i * run, run);
      normalise({wide, wide, wide}, panel, wide);
      for (int64_t i = 0; i < runs; ++i)
        narrow(wide + i * run, y.bytes() + (start + i * inner) * size, run);
    }
  };
  parallel_with_scratch<double>(x.size() / (length * inner) * panels_across,
                                length * width * kBytesOfWork, length * width, run_panels);
  return y;
}

/// The variance is taken about the mean, in a second pass, so a large mean does not cancel it.
template <typename T>
void layer_norm_row(Place place, Panel row, const double* scale, const double* bias,
                    double epsilon) {
  const T* x = static_cast<const T*>(place.input);
  T* y = static_cast<T*>(place.output);
  const auto length = static_cast<double>(row.size);
  Lanes<double> lanes;
  reduce(row, 0.0, [x](int64_t i) { return double{x[i]}; }, std::plus<>(), lanes);
  const double mean = lanes[0] / length;
  reduce(
      row, 0.0, [x, mean](int64_t i) { return (x[i] - mean) * (x[i] - mean); }, std::plus<>(),
      lanes, prefetcher<T>(place));
  const double factor = 1 / std::sqrt(lanes[0] / length + epsilon);
  for (int64_t i = 0; i < row.size; ++i)
    y[i] = static_cast<T>((x[i] - mean) * factor * scale[i] + bias[i]);
}

template <typename T>
void rms_norm_row(Place place, Panel row, const double* scale, const double* /*bias*/,
                  double epsilon) {
  const T* x = static_cast<const T*>(place.input);
  T* y = static_cast<T*>(place.output);
  Lanes<double> lanes;
  reduce(
      row, 0.0, [x](int64_t i) { return double{x[i]} * x[i]; }, std::plus<>(), lanes,
      prefetcher<T>(place));
  const double factor = 1 / std::sqrt(lanes[0] / static_cast<double>(row.size) + epsilon);
  for (int64_t i = 0; i < row.size; ++i) y[i] = static_cast<T>(x[i] * factor * scale[i]);
}

template <auto kOfFloats, auto kOfDoubles>
Tensor normalised_rows(const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  Tensor y = call.output();
  if (y.size() == 0) return y;
  const int64_t length = x.shape().back();
  const int64_t row_bytes = length * static_cast<int64_t>(element_size(x.dtype()));
  const double epsilon = call.attrs.at("epsilon").number();
  const Converter widen = converter(x.dtype(), DType::Float64);
  const Converter narrow = converter(DType::Float64, x.dtype());
  Tensor parameters(DType::Float64, {2, length});
  double* const scale = parameters.data<double>();
  double* const bias = scale + length;
  widen(call.inputs[1].bytes(), scale, length);
  if (call.inputs.size() > 2) widen(call.inputs[2].bytes(), bias, length);
  const bool is_half = element_size(x.dtype()) == 2;
  const auto normalise =
      x.dtype() == DType::Float32 ? vectorised<kOfFloats>() : vectorised<kOfDoubles>();
  const Panel panel = make_panel(length, 1);

  const auto run_rows = [&](int64_t first, int64_t last, double* wide) {
    for (int64_t row = first; row < last; ++row) {
      const Place place = place_at(x, y, row * length, length);
      if (is_half) {
        widen(place.input, wide, length);
        normalise({wide, wide, wide}, panel, scale, bias, epsilon);
        narrow(wide, place.output, length);
      } else {
        normalise(place, panel, scale, bias, epsilon);
      }
    }
  };
  parallel_with_scratch<double>(x.size() / length, 4 * row_bytes, is_half ? length : 0, run_rows);
  return y;
}

}  // namespace

Tensor kernels::layer_norm(const KernelCall& call) {
  return normalised_rows<&layer_norm_row<float>, &layer_norm_row<double>>(call);
}

Tensor kernels::rms_norm(const KernelCall& call) {
  if (call.inputs[0].dtype() != DType::Float64)
    return normalised_rows<&rms_norm_row<float>, &rms_norm_row<double>>(call);
  // The body's squares cannot overflow.
  const std::array types{call.inputs[0].type(), call.inputs[1].type()};
  return compute_body(expand({get_op("rms_norm"), types, call.attrs}), call)[0];
}

Tensor kernels::softmax(const KernelCall& call) { return softmax_or_log<false>(call); }
Tensor kernels::log_softmax(const KernelCall& call) { return softmax_or_log<true>(call); }

}  // namespace kernelgate::reference
