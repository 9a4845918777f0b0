#include "kernels/movement/strided.h"

#include <cstring>

#include "kernels/movement/items.h"
#include "kernels/movement/writer.h"

namespace kernelgate::reference {
namespace {

constexpr int64_t kLongItemBytes = 256;
constexpr int64_t kTileBytes = int64_t{1} << 14;

/// Threads share bytes, not items, since there may be only one.
void copy_long_items(Tensor& output, const std::byte* origin, const Axes& axes,
                     int64_t item_bytes) {
  write_items(output, 1, [&](Writer& writer, int64_t first, int64_t last) {
    Odometer item(axes, first / item_bytes);
    for_each_row(first, last, item_bytes, [&](int64_t, int64_t from, int64_t to) {
      const std::byte* source = origin + item.offset();
      item.advance();
      prefetch(origin + item.offset(), kLongItemBytes);
      writer.copy(source + from, to - from);
    });
  });
}

void copy_short_items(Tensor& output, const std::byte* origin, Axes rows, int64_t item_bytes) {
  const Axis columns = rows.pop();
  const int64_t rows_per_chunk = Writer::kChunk / (columns.size * item_bytes);
  write_items(output, item_bytes, [&](Writer& writer, int64_t first, int64_t last) {
    Odometer row(rows, first / columns.size);
    for (int64_t column = first % columns.size; first < last; column = 0) {
      const std::byte* source = origin + row.offset() + column * columns.stride;
      const int64_t whole_rows =
          column > 0 ? 0 : std::min({rows_per_chunk, row.left(), (last - first) / columns.size});
      if (whole_rows > 0) {
        copy_grid(writer.next(), source, {whole_rows, rows.last().stride}, columns, item_bytes);
        writer.advance(whole_rows * columns.size * item_bytes);
        first += whole_rows * columns.size;
        row.advance(whole_rows);
      } else {
        const int64_t count = std::min(columns.size - column, last - first);
        write_along(writer, source, {count, columns.stride}, item_bytes);
        first += count;
        row.advance();
      }
    }
  });
}

/// Moves tiles that span the source's contiguous axis and the output's, so that both sides use
/// whole cache lines.
void copy_tiles(Tensor& output, const std::byte* origin, const Axes& axes, int contiguous,
                int64_t item_bytes) {
  const Axis rows = axes[contiguous];
  const Axis columns = axes.last();
  Axes source_planes;
  Axes target_planes;
  int64_t target_row_stride = 0;
  auto stride = static_cast<int64_t>(output.byte_size());
  for (int i = 0; i + 1 < axes.count(); ++i) {
    stride /= axes[i].size;
    if (i == contiguous) {
      target_row_stride = stride;
    } else {
      source_planes.push(axes[i]);
      target_planes.push({axes[i].size, stride});
    }
  }

  const int64_t width = std::min(columns.size, std::min<int64_t>(128, kLongItemBytes / item_bytes));
  const int64_t height = std::min(rows.size, kTileBytes / (width * item_bytes));
  const int64_t tiles_down = divide_up(rows.size, height);
  const int64_t tiles_per_plane = tiles_down * divide_up(columns.size, width);
  const bool streamed = is_streamed(output);
  const auto copy_range = [&](int64_t first, int64_t last) {
    alignas(kCacheLine) std::byte buffer[kTileBytes];
    for_each_row(first, last, tiles_per_plane, [&](int64_t plane, int64_t from, int64_t to) {
      const std::byte* source = origin + Odometer(source_planes, plane).offset();
      std::byte* target = output.bytes() + Odometer(target_planes, plane).offset();
      for (int64_t tile = from; tile < to; ++tile) {
        const int64_t top = tile % tiles_down * height;
        const int64_t left = tile / tiles_down * width;
        const Axis down{std::min(height, rows.size - top), item_bytes};
        const Axis across{std::min(width, columns.size - left), columns.stride};
        transpose_grid(buffer, source + top * item_bytes + left * columns.stride, down, across,
                       item_bytes, height * item_bytes);
        const int64_t row_bytes = across.size * item_bytes;
        for (int64_t row = 0; row < down.size; ++row) {
          std::byte* start = target + (top + row) * target_row_stride + left * item_bytes;
          if (streamed) {
            stream_copy(start, buffer + row * row_bytes, row_bytes);
          } else {
            std::memcpy(start, buffer + row * row_bytes, row_bytes);
          }
        }
      }
    });
    if (streamed) finish_streaming();
  };
  parallel_for(source_planes.positions() * tiles_per_plane, height * width * item_bytes,
               copy_range);
}

}  // namespace

void copy_strided(Tensor& output, const std::byte* origin, Axes axes) {
  if (output.size() == 0) return;
  int64_t item_bytes = element_bytes(output);
  if (axes.last().stride == item_bytes) item_bytes *= axes.pop().size;
  if (axes.count() == 0 || item_bytes >= kLongItemBytes) {
    return copy_long_items(output, origin, axes, item_bytes);
  }
  const Axis last = axes.last();
  if (std::abs(last.stride) >= kCacheLine / 2 && last.size * item_bytes >= kCacheLine / 2) {
    for (int i = 0; i + 1 < axes.count(); ++i) {
      if (axes[i].stride == item_bytes) return copy_tiles(output, origin, axes, i, item_bytes);
    }
  }
  copy_short_items(output, origin, axes, item_bytes);
}

void copy_elements(Tensor& output, const Tensor& source) {
  Axes axes;
  axes.push({source.size(), element_bytes(source)});
  copy_strided(output, source.bytes(), axes);
}

void fill_elements(Tensor& output, int value) {
  Tensor element(output.dtype(), {});
  std::memset(element.bytes(), 0, element.byte_size());
  element.set_part(0, value);
  Axes axes;
  axes.push({output.size(), 0});
  copy_strided(output, element.bytes(), axes);
}

}  // namespace kernelgate::reference
