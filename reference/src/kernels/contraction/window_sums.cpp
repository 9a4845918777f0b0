// Sums over each channel's window, weighted or in the mean. A pixel's sums stay in registers over
// all of its taps.
#include <span>
#include <vector>

#include "blocks.h"
#include "kernels/compute_types.h"
#include "kernels/contraction/sliding.h"
#include "kernels/scratch.h"
#include "simd.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/contraction/window_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Where a row of the image starts, and the row of the filter that lies over it.
struct RowPair {
  int64_t pixels;
  int64_t weights;
};

/// The part of a window that is inside the image, as steps along each of those rows.
struct TapRun {
  int64_t first_pixel;
  int64_t first_weight;
  int64_t count;
};

/// What a row of the output is summed from.
template <typename In>
struct Sources {
  const In* x;
  int64_t x_size;
  const double* weights;
  int64_t channels;
  int64_t pixel_step;
  std::span<const RowPair> rows;
};

constexpr hn::ScalableTag<double> kDoubles;
constexpr int64_t kLanes = hn::MaxLanes(kDoubles);
/// Neighbouring windows that are summed together, so that they share their loads.
constexpr int64_t kAbreast = 8;

template <typename Tag, typename In>
HWY_INLINE hn::Vec<Tag> widened(Tag tag, const In* from) {
  if constexpr (std::is_same_v<In, float>) {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<float, Tag>(), from));
  } else {
    return hn::LoadU(tag, from);
  }
}

/// Sums kVectors vectors of one window's channels at a time, and returns how far that went.
template <bool kWeighted, int64_t kVectors, typename Tag, typename In>
HWY_INLINE int64_t sum_channels(Tag tag, const Sources<In> from, const TapRun run, int64_t channel,
                                double* sums) {
  constexpr int64_t kStep = hn::MaxLanes(Tag());
  const auto taps = hn::Set(tag, static_cast<double>(std::ssize(from.rows) * run.count));
  for (; channel + kVectors * kStep <= from.channels; channel += kVectors * kStep) {
    hn::Vec<Tag> totals[kVectors];
    for (auto& total : totals) total = hn::Zero(tag);
    for (const RowPair& row : from.rows) {
      int64_t pixel = row.pixels + run.first_pixel + channel;
      int64_t weight = row.weights + run.first_weight + channel;
      for (int64_t tap = 0; tap < run.count;
           ++tap, pixel += from.pixel_step, weight += from.channels) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < kVectors; ++i) {
          const auto element = widened(tag, from.x + pixel + i * kStep);
          const auto factor =
              kWeighted ? hn::LoadU(tag, from.weights + weight + i * kStep) : hn::Set(tag, 1);
          // Only an exact product may be fused, or targets would differ.
          totals[i] = std::is_same_v<In, float> ? hn::MulAdd(element, factor, totals[i])
                                                : hn::Add(hn::Mul(element, factor), totals[i]);
        }
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < kVectors; ++i)
      hn::StoreU(kWeighted ? totals[i] : hn::Div(totals[i], taps), tag, sums + channel + i * kStep);
  }
  return channel;
}

/// kAbreast whole windows, one pixel apart. Each sum has the order that it has in sum_channels().
template <int64_t kTaps>
void sum_abreast(const Sources<float> from, int64_t first_pixel, double* sums) {
  // The lowest row is read for the first time, in an order that the CPU does not foresee.
  const int64_t next =
      from.rows.back().pixels + first_pixel + (kAbreast + kTaps - 1) * from.channels;
  for (int64_t channel = 0; channel < from.channels; channel += kLanes) {
    for (int64_t i = 0; i < kAbreast * kLanes; i += 16)
      __builtin_prefetch(from.x + std::min(next + channel * kAbreast + i, from.x_size));
    hn::Vec<decltype(kDoubles)> totals[kAbreast];
    for (auto& total : totals) total = hn::Zero(kDoubles);
    for (const RowPair& row : from.rows) {
      hn::Vec<decltype(kDoubles)> factors[kTaps];
      for (int64_t tap = 0; tap < kTaps; ++tap)
        factors[tap] =
            hn::LoadU(kDoubles, from.weights + row.weights + tap * from.channels + channel);
      const float* pixel = from.x + row.pixels + first_pixel + channel;
#pragma GCC unroll 16
      for (int64_t i = 0; i < kAbreast + kTaps - 1; ++i) {
        const auto element = widened(kDoubles, pixel + i * from.channels);
#pragma GCC unroll 8
        for (int64_t tap = 0; tap < kTaps; ++tap) {
          if (tap <= i && i - tap < kAbreast)
            totals[i - tap] = hn::MulAdd(element, factors[tap], totals[i - tap]);
        }
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < kAbreast; ++i)
      hn::StoreU(totals[i], kDoubles, sums + i * from.channels + channel);
  }
}

/// Sums one or more windows from `position` on, and returns how many.
template <bool kWeighted, typename In>
HWY_INLINE int64_t sum_windows(const Sources<In>& from, const WindowAxis& across, int64_t position,
                               double* sums) {
  const WindowAxis::Range taps = across.taps_inside(position);
  const TapRun run{across.source(position, taps.first) * from.channels, taps.first * from.channels,
                   taps.size()};
  if constexpr (kWeighted && std::is_same_v<In, float>) {
    const bool are_abreast = !from.rows.empty() && across.stride == 1 && across.dilation == 1 &&
                             from.channels % kLanes == 0 && taps.size() == across.taps &&
                             position + kAbreast <= across.output &&
                             across.holds(across.source(position + kAbreast - 1, across.taps - 1));
    if (are_abreast && (across.taps == 3 || across.taps == 5)) {
      (across.taps == 3 ? sum_abreast<3> : sum_abreast<5>)(from, run.first_pixel, sums);
      return kAbreast;
    }
  }
  int64_t done = sum_channels<kWeighted, 8>(kDoubles, from, run, 0, sums);
  done = sum_channels<kWeighted, 2>(kDoubles, from, run, done, sums);
  sum_channels<kWeighted, 1>(hn::CappedTag<double, 1>(), from, run, done, sums);
  return 1;
}

template <bool kWeighted, typename In>
void sum_rows(const Windows& windows, const Tensor& x, const double* weights, Tensor& y) {
  const Windows rows = windows.rows();
  const WindowAxis across = windows.across();
  const int64_t channels = x.shape().back();
  const int64_t output_row = across.output * channels;
  const Converter narrow = converter(DType::Float64, y.dtype());
  const auto size = static_cast<int64_t>(element_size(y.dtype()));
  const auto run_rows = [&](int64_t first, int64_t last, double* sums) {
    std::vector<RowPair> pairs;
    for (int64_t index = first; index < last; ++index) {
      const int64_t top = index / rows.count() * rows.pixels();
      pairs.clear();
      rows.for_each_tap(index % rows.count(), [&](int64_t tap, int64_t source) {
        pairs.push_back({(top + source) * across.input * channels,
                         kWeighted ? tap * across.taps * channels : 0});
      });
      const Sources<In> from{x.data<In>(), x.size(), weights, channels, across.dilation * channels,
                             pairs};
      for (int64_t position = 0, count = 0; position < across.output; position += count) {
        count = sum_windows<kWeighted>(from, across, position, sums);
        narrow(sums, y.bytes() + (index * output_row + position * channels) * size,
               count * channels);
      }
    }
  };
  parallel_with_scratch<double>(y.size() / output_row,
                                windows.most_taps_inside() * output_row * size, kAbreast * channels,
                                run_rows);
}

void convolve_channels(const Windows& windows, const Tensor& x, const Tensor& filter, Tensor& y) {
  const auto sum = x.dtype() == DType::Float64 ? sum_rows<true, double> : sum_rows<true, float>;
  const Tensor weights = converted(filter, DType::Float64);
  sum(windows, converted(x, compute_dtype(x.dtype())), weights.data<double>(), y);
}

void average_channels(const Windows& windows, const Tensor& x, Tensor& y) {
  const auto sum = x.dtype() == DType::Float64 ? sum_rows<false, double> : sum_rows<false, float>;
  sum(windows, converted(x, compute_dtype(x.dtype())), nullptr, y);
}

}  // namespace
}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::reference {

HWY_EXPORT(convolve_channels);
HWY_EXPORT(average_channels);

void depthwise_conv2d(const Windows& windows, const Tensor& x, const Tensor& filter, Tensor& y) {
  HWY_DYNAMIC_DISPATCH(convolve_channels)(windows, x, filter, y);
}

Tensor kernels::avg_pool2d(const KernelCall& call) {
  Tensor y = call.output();
  if (y.size() > 0) HWY_DYNAMIC_DISPATCH(average_channels)(pool_windows(call), call.inputs[0], y);
  return y;
}

}  // namespace kernelgate::reference
#endif
