// The innermost loop of a matrix product. Its elements are 8 bytes: double, or int64 that wraps.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernelgate/spec/dtype.h"

namespace kernelgate::reference {

inline constexpr int64_t kTileRows = 6;
inline constexpr int64_t kMaxDepth = 256;
/// Elements between rows of the left operand. The excess spreads them over the cache's sets.
inline constexpr int64_t kLeftStride = kMaxDepth + 8;

/// Storage for one double or int64.
struct alignas(8) Wide {
  std::byte bytes[8];
};

struct TileKernel {
  DType dtype;
  int64_t columns;

  /// Deals rows, kLeftStride apart and padded to whole tiles, to panels of [depth][columns].
  void (*pack)(const Wide* rows, int64_t row_count, int64_t tiles, int64_t depth, Wide* panels);
  /// Multiplies kTileRows rows by `tiles` panels, into sums of [kTileRows][tiles * columns]. Each
  /// sum grows one term at a time in order of depth, so no tiling can change its bits.
  void (*multiply)(const Wide* left, const Wide* panels, int64_t tiles, int64_t depth,
                   bool continues, Wide* sums);
};

/// The kernel for operands of `dtype`.
TileKernel tile_kernel(DType dtype);

}  // namespace kernelgate::reference
