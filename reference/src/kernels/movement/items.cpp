#include "kernels/movement/items.h"

#include <cstring>

#include "simd.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/movement/items.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Size, typename Stride>
HWY_INLINE void copy_rows(std::byte* HWY_RESTRICT target, const std::byte* HWY_RESTRICT source,
                          Axis rows, int64_t columns, Stride stride, Size size) {
  for (int64_t row = 0; row < rows.size; ++row, target += columns * size) {
    const std::byte* start = source + row * rows.stride;
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns; ++i) std::memcpy(target + i * size, start + i * stride, size);
  }
}

template <typename Size>
void copy_sized_grid(std::byte* target, const std::byte* source, Axis rows, Axis columns,
                     Size size) {
  // A constant stride lets the compiler vectorise repeats and reversals.
  if constexpr (!std::is_integral_v<Size>) {
    using Repeat = std::integral_constant<int64_t, 0>;
    using Reverse = std::integral_constant<int64_t, -Size::value>;
    if (columns.stride == Repeat::value) {
      return copy_rows(target, source, rows, columns.size, Repeat{}, size);
    }
    if (columns.stride == Reverse::value) {
      return copy_rows(target, source, rows, columns.size, Reverse{}, size);
    }
  }
  copy_rows(target, source, rows, columns.size, columns.stride, size);
}

void copy_any_grid(std::byte* target, const std::byte* source, Axis rows, Axis columns,
                   int64_t item_bytes) {
  visit_item_size(item_bytes,
                  [&](auto size) { copy_sized_grid(target, source, rows, columns, size); });
}

/// Covers each item with moves of a fixed size, the last of which may overlap the one before.
template <int64_t kMove>
HWY_INLINE void copy_column_by(std::byte* HWY_RESTRICT target, int64_t target_stride,
                               const std::byte* HWY_RESTRICT source, Axis rows, int64_t size) {
  for (int64_t i = 0; i < rows.size; ++i, target += target_stride) {
    const std::byte* item = source + i * rows.stride;
    std::memcpy(target, item, kMove);
    if constexpr (kMove == 32) {
      for (int64_t done = kMove; done < size - kMove; done += kMove) {
        std::memcpy(target + done, item + done, kMove);
      }
    }
    if (size > kMove) std::memcpy(target + size - kMove, item + size - kMove, kMove);
  }
}

void copy_any_column(std::byte* target, int64_t stride, const std::byte* source, Axis rows,
                     int64_t size) {
  if (size >= 32) return copy_column_by<32>(target, stride, source, rows, size);
  if (size >= 16) return copy_column_by<16>(target, stride, source, rows, size);
  if (size >= 8) return copy_column_by<8>(target, stride, source, rows, size);
  if (size >= 4) return copy_column_by<4>(target, stride, source, rows, size);
  if (size >= 2) return copy_column_by<2>(target, stride, source, rows, size);
  if (size == 1) copy_column_by<1>(target, stride, source, rows, size);
}

#if HWY_TARGET != HWY_SCALAR
/// Transposes the square of items whose rows are 16 bytes long, by perfect shuffles.
template <typename Lane>
HWY_INLINE void transpose_square(std::byte* target, int64_t target_stride, const std::byte* source,
                                 int64_t source_stride) {
  constexpr hn::Full128<Lane> kLanes;
  constexpr hn::Full128<uint8_t> kBytes;
  constexpr int kEdge = 16 / sizeof(Lane);
  // A plain array: std::array's constructor is not compiled for the SIMD target.
  hn::Vec128<Lane> rows[kEdge];
  for (int i = 0; i < kEdge; ++i) {
    const auto* row = reinterpret_cast<const uint8_t*>(source + i * source_stride);
    rows[i] = hn::BitCast(kLanes, hn::LoadU(kBytes, row));
  }
  for (int round = 1; round < kEdge; round *= 2) {
    hn::Vec128<Lane> before[kEdge];
    for (int i = 0; i < kEdge; ++i) before[i] = rows[i];
    for (int i = 0; i < kEdge / 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(kLanes, before[i], before[i + kEdge / 2]);
      rows[2 * i + 1] = hn::InterleaveUpper(kLanes, before[i], before[i + kEdge / 2]);
    }
  }
  for (int i = 0; i < kEdge; ++i) {
    auto* row = reinterpret_cast<uint8_t*>(target + i * target_stride);
    hn::StoreU(hn::BitCast(kBytes, rows[i]), kBytes, row);
  }
}

/// For a grid of at least one square. The last squares overlap their neighbours.
template <typename Lane>
void transpose_squares(std::byte* target, const std::byte* source, Axis rows, Axis columns,
                       int64_t next_grid) {
  constexpr int64_t kSize = sizeof(Lane);
  constexpr int64_t kEdge = 16 / kSize;
  for (int64_t j = 0; j < columns.size; j += kEdge) {
    const int64_t column = std::min(j, columns.size - kEdge);
    for (int64_t k = column; k < column + kEdge; ++k) {
      prefetch(source + k * columns.stride, rows.size * kSize, next_grid);
    }
    for (int64_t i = 0; i < rows.size; i += kEdge) {
      const int64_t row = std::min(i, rows.size - kEdge);
      transpose_square<Lane>(target + (row * columns.size + column) * kSize, columns.size * kSize,
                             source + column * columns.stride + row * kSize, columns.stride);
    }
  }
}
#endif

void transpose_any_grid(std::byte* target, const std::byte* source, Axis rows, Axis columns,
                        int64_t item_bytes, [[maybe_unused]] int64_t next_grid) {
#if HWY_TARGET != HWY_SCALAR
  if (std::min(rows.size, columns.size) * item_bytes >= 16) {
    const auto by = [&]<typename Lane>(Lane) {
      transpose_squares<Lane>(target, source, rows, columns, next_grid);
    };
    if (item_bytes == 1) return by(uint8_t{});
    if (item_bytes == 2) return by(uint16_t{});
    if (item_bytes == 4) return by(uint32_t{});
    if (item_bytes == 8) return by(uint64_t{});
  }
#endif
  copy_any_grid(target, source, rows, columns, item_bytes);
}

}  // namespace
}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::reference {

HWY_EXPORT(copy_any_grid);
HWY_EXPORT(copy_any_column);
HWY_EXPORT(transpose_any_grid);

void copy_grid(std::byte* target, const std::byte* source, Axis rows, Axis columns,
               int64_t item_bytes) {
  HWY_DYNAMIC_DISPATCH(copy_any_grid)(target, source, rows, columns, item_bytes);
}

void copy_column(std::byte* target, int64_t target_stride, const std::byte* source, Axis rows,
                 int64_t item_bytes) {
  HWY_DYNAMIC_DISPATCH(copy_any_column)(target, target_stride, source, rows, item_bytes);
}

void transpose_grid(std::byte* target, const std::byte* source, Axis rows, Axis columns,
                    int64_t item_bytes, int64_t next_grid) {
  HWY_DYNAMIC_DISPATCH(transpose_any_grid)(target, source, rows, columns, item_bytes, next_grid);
}

}  // namespace kernelgate::reference
#endif
