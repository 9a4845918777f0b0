// Loops that move items: runs of bytes that stay together, such as an element or a short row.
// They know an item's size and no dtype. Strides are in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/movement/walk.h"
#include "kernels/movement/writer.h"

namespace kernelgate::reference {

/// Calls `visit(size)`, with the size as a compile-time constant where it is a common one.
template <typename Visit>
decltype(auto) visit_item_size(int64_t bytes, Visit&& visit) {
  switch (bytes) {
    case 1:
      return visit(std::integral_constant<int64_t, 1>{});
    case 2:
      return visit(std::integral_constant<int64_t, 2>{});
    case 4:
      return visit(std::integral_constant<int64_t, 4>{});
    case 8:
      return visit(std::integral_constant<int64_t, 8>{});
    case 12:
      return visit(std::integral_constant<int64_t, 12>{});
    case 16:
      return visit(std::integral_constant<int64_t, 16>{});
    default:
      return visit(bytes);
  }
}

/// Packs the items of a grid into `target`, row by row.
void copy_grid(std::byte* target, const std::byte* source, Axis rows, Axis columns,
               int64_t item_bytes);

/// copy_grid() for a source whose columns are contiguous: rows.stride is `item_bytes`. It may
/// prefetch the caller's next grid, which starts `next_grid` bytes after this one.
void transpose_grid(std::byte* target, const std::byte* source, Axis rows, Axis columns,
                    int64_t item_bytes, int64_t next_grid);

/// Rows shorter than this are built a column of items at a time, for many rows at once.
inline constexpr int64_t kShortRowBytes = 512;

/// Copies the items along `rows` to places `target_stride` apart.
void copy_column(std::byte* target, int64_t target_stride, const std::byte* source, Axis rows,
                 int64_t item_bytes);

/// Writes the items along one axis. A stride of 0 repeats one item.
inline void write_along(Writer& writer, const std::byte* source, Axis axis, int64_t item_bytes) {
  for (int64_t done = 0; done < axis.size;) {
    const int64_t left = axis.size - done;
    const int64_t count = left * item_bytes <= Writer::kChunk ? left : Writer::kChunk / item_bytes;
    copy_grid(writer.next(), source + done * axis.stride, {1, 0}, {count, axis.stride}, item_bytes);
    writer.advance(count * item_bytes);
    done += count;
  }
}

}  // namespace kernelgate::reference
