#include "kernels/contraction/thin_product.h"

#include <algorithm>
#include <array>
#include <vector>

#include "blocks.h"
#include "kernels/scratch.h"
#include "simd.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/contraction/thin_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Rows of weights that are read side by side, and the elements of each at a time.
constexpr int64_t kAbreast = 4;
constexpr int64_t kRun = 1024;
/// A dot product has this many partial sums on every target.
constexpr int64_t kPartials = 8;

constexpr hn::CappedTag<double, kPartials> kWide;
constexpr int64_t kWideLanes = hn::MaxLanes(kWide);

using Runs = std::array<const float*, kAbreast>;

HWY_INLINE auto widened(const float* from) {
  return hn::PromoteTo(kWide, hn::LoadU(hn::Rebind<float, decltype(kWide)>(), from));
}

void add_dots(const double* x, const Runs& runs, int64_t count, double* partials) {
  constexpr int64_t kVectors = kPartials / kWideLanes;
  hn::Vec<decltype(kWide)> sums[kAbreast * kVectors];
#pragma GCC unroll 32
  for (int64_t i = 0; i < kAbreast * kVectors; ++i)
    sums[i] = hn::LoadU(kWide, partials + i * kWideLanes);
  int64_t k = 0;
  for (; k + kPartials <= count; k += kPartials) {
#pragma GCC unroll 32
    for (int64_t i = 0; i < kAbreast * kVectors; ++i) {
      const int64_t at = k + i % kVectors * kWideLanes;
      sums[i] = hn::MulAdd(hn::LoadU(kWide, x + at), widened(runs[i / kVectors] + at), sums[i]);
    }
  }
#pragma GCC unroll 32
  for (int64_t i = 0; i < kAbreast * kVectors; ++i)
    hn::StoreU(sums[i], kWide, partials + i * kWideLanes);
  for (; k < count; ++k) {
    for (int64_t row = 0; row < kAbreast; ++row)
      partials[row * kPartials + k % kPartials] += x[k] * runs[row][k];
  }
}

template <int64_t kRows>
void add_multiples(const double* x, const float* const* runs, int64_t count, double* sums) {
  hn::Vec<decltype(kWide)> factors[kRows];
  for (int64_t row = 0; row < kRows; ++row) factors[row] = hn::Set(kWide, x[row]);
  int64_t i = 0;
  for (; i + kWideLanes <= count; i += kWideLanes) {
    auto sum = hn::LoadU(kWide, sums + i);
#pragma GCC unroll 4
    for (int64_t row = 0; row < kRows; ++row)
      sum = hn::MulAdd(factors[row], widened(runs[row] + i), sum);
    hn::StoreU(sum, kWide, sums + i);
  }
  for (; i < count; ++i) {
    for (int64_t row = 0; row < kRows; ++row) sums[i] += x[row] * runs[row][i];
  }
}

/// The left operand in double, and the output.
struct Thin {
  Thin(const Tensor& x, Tensor& y)
      : rows(x.shape()[0]),
        depth(x.shape()[1]),
        columns(y.size() / rows),
        x_(converted(x, DType::Float64)),
        y_(y) {}

  const double* x_from(int64_t row, int64_t k) const { return x_.data<double>() + row * depth + k; }
  void write(const double* sums, int64_t row, int64_t column, int64_t count) const {
    narrow_(sums, y_.bytes() + (row * columns + column) * element_size(y_.dtype()), count);
  }

  int64_t rows;
  int64_t depth;
  int64_t columns;

 private:
  Tensor x_;
  Tensor& y_;
  Converter narrow_ = converter(DType::Float64, y_.dtype());
};

void thin_by_rows(const Tensor& x, const ReadRow& weights, Tensor& y) {
  const Thin thin(x, y);
  const auto run_columns = [&](int64_t first, int64_t last) {
    HWY_ALIGN float buffers[kAbreast][kRun];
    for (; first < last; first += kAbreast) {
      const int64_t width = std::min(kAbreast, last - first);
      HWY_ALIGN double partials[kMostThinRows][kAbreast * kPartials];
      std::fill_n(&partials[0][0], thin.rows * kAbreast * kPartials, 0.0);
      for (int64_t k = 0; k < thin.depth; k += kRun) {
        const int64_t count = std::min(kRun, thin.depth - k);
        Runs runs{};
        for (int64_t i = 0; i < kAbreast; ++i)
          runs[i] = i < width ? weights(first + i, k, count, buffers[i]) : runs[0];
        for (int64_t row = 0; row < thin.rows; ++row)
          add_dots(thin.x_from(row, k), runs, count, partials[row]);
      }
      for (int64_t row = 0; row < thin.rows; ++row) {
        std::array<double, kAbreast> sums{};
        for (int64_t i = 0; i < kAbreast * kPartials; ++i) sums[i / kPartials] += partials[row][i];
        thin.write(sums.data(), row, first, width);
      }
    }
  };
  parallel_for(thin.columns, 4 * thin.depth * thin.rows, run_columns, kAbreast);
}

void thin_by_columns(const Tensor& x, const ReadRow& weights, Tensor& y) {
  // Long runs of a row keep the memory streaming.
  constexpr int64_t kMostColumns = 2 * kRun;
  const Thin thin(x, y);
  const auto run_columns = [&](int64_t first, int64_t last) {
    HWY_ALIGN float buffers[kAbreast][kMostColumns];
    std::vector<double> sums;
    for (; first < last; first += kMostColumns) {
      const int64_t count = std::min(kMostColumns, last - first);
      sums.assign(thin.rows * count, 0);
      for (int64_t k = 0, abreast = 0; k < thin.depth; k += abreast) {
        abreast = k + kAbreast <= thin.depth ? kAbreast : 1;
        Runs runs{};
        for (int64_t i = 0; i < abreast; ++i) runs[i] = weights(k + i, first, count, buffers[i]);
        const auto add = abreast == 1 ? add_multiples<1> : add_multiples<kAbreast>;
        for (int64_t row = 0; row < thin.rows; ++row)
          add(thin.x_from(row, k), runs.data(), count, &sums[row * count]);
      }
      for (int64_t row = 0; row < thin.rows; ++row)
        thin.write(&sums[row * count], row, first, count);
    }
  };
  parallel_for(thin.columns, 4 * thin.depth * thin.rows, run_columns, 256);
}

}  // namespace
}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::reference {

HWY_EXPORT(thin_by_rows);
HWY_EXPORT(thin_by_columns);

ReadRow rows_of(const Tensor& matrix) {
  const Converter widen = converter(matrix.dtype(), DType::Float32);
  return [widen, data = matrix.bytes(), width = matrix.shape().back(),
          size = static_cast<int64_t>(element_size(matrix.dtype()))](
             int64_t row, int64_t first, int64_t count, float* buffer) -> const float* {
    const std::byte* from = data + (row * width + first) * size;
    if (size == sizeof(float)) return reinterpret_cast<const float*>(from);
    widen(from, buffer, count);
    return buffer;
  };
}

void multiply_by_rows(const Tensor& x, const ReadRow& weights, Tensor& y) {
  HWY_DYNAMIC_DISPATCH(thin_by_rows)(x, weights, y);
}

void multiply_by_columns(const Tensor& x, const ReadRow& weights, Tensor& y) {
  HWY_DYNAMIC_DISPATCH(thin_by_columns)(x, weights, y);
}

}  // namespace kernelgate::reference
#endif
