#include "kernels/reduction/fold.h"

#include <algorithm>
#include <bit>

#include "kernels/movement/writer.h"
#include "kernels/reduction/accumulators.h"
#include "simd.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/fold.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {
namespace {

// Every loop here runs across accumulators, so vectorising it leaves the order of additions alone.
template <typename Accumulator>
struct Loops {
  using Element = typename Accumulator::Element;
  using Wide = typename Accumulator::Wide;

  static constexpr int64_t kLanes = 256 / sizeof(Element);
  static constexpr int64_t kLongSlab = 256 * kLanes;

  static HWY_NOINLINE HWY_FLATTEN void start(void* wide, int64_t count) {
    for (int64_t i = 0; i < count; ++i) static_cast<Wide*>(wide)[i] = Accumulator::start();
  }

  static HWY_NOINLINE HWY_FLATTEN void merge(void* wide, const void* later, int64_t count) {
    Wide* HWY_RESTRICT a = static_cast<Wide*>(wide);
    const Wide* HWY_RESTRICT b = static_cast<const Wide*>(later);
    for (int64_t i = 0; i < count; ++i) a[i] = Accumulator::merge(a[i], b[i]);
  }

  static HWY_FLATTEN void store(void* target, const void* wide, int64_t count, int64_t /*terms*/) {
    for (int64_t i = 0; i < count; ++i) {
      Accumulator::store(static_cast<Element*>(target)[i], static_cast<const Wide*>(wide)[i]);
    }
  }

  static HWY_FLATTEN void store_mean(void* target, const void* wide, int64_t count, int64_t terms) {
    for (int64_t i = 0; i < count; ++i) {
      Accumulator::store_mean(static_cast<Element*>(target)[i], static_cast<const Wide*>(wide)[i],
                              static_cast<double>(terms));
    }
  }

  /// add_four() on the leading whole vectors, whose width it returns. F16C converts float16 several
  /// times quicker than arithmetic on the bits does, and to the same values.
  static HWY_INLINE int64_t add_four_in_hardware([[maybe_unused]] Wide* wide,
                                                 [[maybe_unused]] const Element* x,
                                                 [[maybe_unused]] int64_t apart,
                                                 [[maybe_unused]] int64_t width) {
    int64_t i = 0;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    if constexpr (std::is_same_v<Accumulator, Sum<Float16>>) {
      namespace hn = hwy::HWY_NAMESPACE;
      constexpr hn::ScalableTag<double> kWide;
      constexpr hn::Rebind<float, decltype(kWide)> kFloat;
      constexpr hn::Rebind<hwy::float16_t, decltype(kWide)> kHalf;
      constexpr int64_t kStep = hn::MaxLanes(kWide);
      for (; i + kStep <= width; i += kStep) {
        auto sums = hn::LoadU(kWide, wide + i);
        for (int64_t k = 0; k < 4; ++k) {
          const auto halves =
              hn::LoadU(kHalf, reinterpret_cast<const hwy::float16_t*>(x + k * apart + i));
          sums = hn::Add(sums, hn::PromoteTo(kWide, hn::PromoteTo(kFloat, halves)));
        }
        hn::StoreU(sums, kWide, wide + i);
      }
    }
#endif
    return i;
  }

  /// Four rows, `apart` elements from each other, for one pass over `wide`.
  static HWY_INLINE void add_four(Wide* HWY_RESTRICT wide, const Element* HWY_RESTRICT x,
                                  int64_t apart, int64_t width) {
    for (int64_t i = add_four_in_hardware(wide, x, apart, width); i < width; ++i) {
      Wide value = wide[i];
      for (int64_t k = 0; k < 4; ++k) value = Accumulator::add(value, x[k * apart + i]);
      wide[i] = value;
    }
  }

  static HWY_NOINLINE HWY_FLATTEN void add_rows(Wide* HWY_RESTRICT wide,
                                                const Element* HWY_RESTRICT x, int64_t rows,
                                                int64_t stride, int64_t width) {
    // A row from each quarter: four streams draw twice as much from memory as one.
    const int64_t apart = rows / 4 * stride;
    // The hardware follows wide rows and long slabs by itself, and prefetching only hinders it.
    // A short slab's streams go on in a later slab.
    const int64_t slab = rows * stride;
    const bool prefetches = width <= kLanes && slab < kLongSlab;
    const int64_t ahead = slab * (1 + 16 * kLanes / (slab + 1));
    for (int64_t i = 0; i < rows / 4; ++i) {
      for (int64_t k = 0; k < 4 && prefetches; ++k) {
        prefetch(x + i * stride + k * apart, width * sizeof(Element), ahead * sizeof(Element));
      }
      add_four(wide, x + i * stride, apart, width);
    }
    for (int64_t row = rows / 4 * 4; row < rows; ++row) {
      for (int64_t i = 0; i < width; ++i) wide[i] = Accumulator::add(wide[i], x[row * stride + i]);
    }
  }

  /// Lays `group` narrow rows side by side to fill the vectors, and then halves them down to one.
  static void add_grouped(Wide* wide, const Element* x, int64_t rows, int64_t width,
                          int64_t group) {
    HWY_ALIGN Wide lanes[kLanes];
    const int64_t used = group * width;
    const int64_t whole = rows >> std::countr_zero(static_cast<uint64_t>(group));
    const int64_t rest = rows * width - whole * used;
    start(lanes, used);
    add_rows(lanes, x, whole, used, used);
    if (rest > 0) add_rows(lanes, x + whole * used, 1, 0, rest);
    for (int64_t half = used / 2; half >= width; half /= 2) merge(lanes, lanes + half, half);
    merge(wide, lanes, width);
  }

  static void add(void* accumulators, const void* elements, const Slabs& slabs) {
    auto* wide = static_cast<Wide*>(accumulators);
    const auto* x = static_cast<const Element*>(elements);
    const int64_t most = std::min(kLanes / slabs.width, slabs.rows / 4);
    const auto group = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most)));
    for (int64_t i = 0; i < slabs.count; ++i, wide += slabs.width) {
      if (group > 1 && slabs.row_stride == slabs.width) {
        add_grouped(wide, x + i * slabs.stride, slabs.rows, slabs.width, group);
      } else {
        add_rows(wide, x + i * slabs.stride, slabs.rows, slabs.row_stride, slabs.width);
      }
    }
  }

  static Fold fold() { return {sizeof(Wide), start, add, merge, store}; }
};

Fold find_sum(DType dtype, bool mean) {
  return visit_arithmetic_type(dtype, [&]<typename T>(std::type_identity<T>) {
    Fold fold = Loops<Sum<T>>::fold();
    if constexpr (!std::is_integral_v<T>) {
      if (mean) fold.store = Loops<Sum<T>>::store_mean;
    }
    return fold;
  });
}

Fold find_product(DType dtype) {
  return visit_arithmetic_type(
      dtype, []<typename T>(std::type_identity<T>) { return Loops<RunningProduct<T>>::fold(); });
}

Fold find_extreme(DType dtype, End end) {
  return visit_order(dtype, end,
                     []<typename Ordered>(Ordered) { return Loops<Extreme<Ordered>>::fold(); });
}

}  // namespace
}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::reference {

HWY_EXPORT(find_sum);
HWY_EXPORT(find_product);
HWY_EXPORT(find_extreme);

Fold sum_fold(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_sum)(dtype, false); }
Fold mean_fold(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_sum)(dtype, true); }
Fold product_fold(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_product)(dtype); }
Fold extreme_fold(DType dtype, End end) { return HWY_DYNAMIC_DISPATCH(find_extreme)(dtype, end); }

}  // namespace kernelgate::reference
#endif
