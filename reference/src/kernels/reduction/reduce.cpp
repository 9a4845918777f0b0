#include "kernels/reduction/reduce.h"

#include <memory>

#include "kernels/movement/items.h"
#include "parallel.h"

namespace kernelgate::reference {
namespace {

constexpr int64_t kEnoughTasks = 128;
constexpr int64_t kTaskElements = int64_t{1} << 15;
constexpr int64_t kMinBlockRows = 128;
constexpr int64_t kSmallSlabBytes = 512;
constexpr int64_t kTransposedBytes = int64_t{1} << 14;

/// The input as slabs of [rows, columns], whose rows are reduced. Strides are in parts.
struct Layout {
  Axes kept;     ///< The kept axes outside `slabs`.
  Axes reduced;  ///< The reduced axes outside `rows`.
  Axis slabs;
  Axis rows;
  int64_t columns = 1;
};

Layout lay_out(const Tensor& x, const std::vector<bool>& reduced) {
  Layout layout;
  int64_t stride = x.part_count();
  for (int i = 0; i < x.rank(); ++i) {
    stride /= x.shape()[i];
    (reduced[i] ? layout.reduced : layout.kept).push({x.shape()[i], stride});
  }
  layout.kept.push({stride, 1});  // The parts of a complex element.
  if (layout.kept.last().stride == 1) layout.columns = layout.kept.pop().size;
  layout.rows = layout.reduced.pop();
  layout.slabs = layout.kept.pop();
  return layout;
}

/// A task is one tile of the output and one block of the terms.
struct Tiling {
  int64_t width;
  int64_t slabs;
  int64_t across;
  int64_t down;
  int64_t tiles;
  int64_t blocks;
  bool transposed;  ///< See add_transposed().
};

Tiling cut_up(const Layout& layout, int64_t terms, int64_t input_bytes) {
  Tiling tiling;
  tiling.across = divide_up(layout.columns, kMaxAccumulators);
  tiling.width = divide_up(layout.columns, tiling.across);
  const int64_t slab_bytes = layout.rows.size * layout.columns * input_bytes;
  tiling.transposed =
      slab_bytes <= kSmallSlabBytes && layout.columns < 16 && layout.slabs.size >= 4;
  const int64_t fitting = std::min(
      kMaxAccumulators / tiling.width,
      tiling.transposed ? kTransposedBytes / slab_bytes : kTaskElements / terms / tiling.width);
  tiling.slabs = tiling.across > 1 ? 1 : std::clamp<int64_t>(fitting, 1, layout.slabs.size);
  tiling.down = divide_up(layout.slabs.size, tiling.slabs);
  tiling.tiles = layout.kept.positions() * tiling.down * tiling.across;
  tiling.blocks =
      std::max<int64_t>(1, std::min({kEnoughTasks / tiling.tiles,
                                     terms * tiling.width / kTaskElements, terms / kMinBlockRows}));
  return tiling;
}

/// Many slabs too small to fill vectors become one wide slab.
void add_transposed(std::byte* wide, const std::byte* x, const Slabs& slabs, int64_t input_bytes,
                    const Fold& fold) {
  alignas(kCacheLine) std::byte buffer[kTransposedBytes];
  const int64_t item_bytes = slabs.width * input_bytes;
  const Axis across{slabs.count, slabs.stride * input_bytes};
  transpose_grid(buffer, x, {slabs.rows, item_bytes}, across, item_bytes,
                 across.size * across.stride);
  const int64_t width = slabs.count * slabs.width;
  fold.add(wide, buffer, {1, 0, slabs.rows, width, width, slabs.first_row});
}

}  // namespace

void reduce(Tensor& output, const Tensor& x, const std::vector<bool>& reduced, const Fold& fold) {
  const Layout layout = lay_out(x, reduced);
  const int64_t terms = x.size() / output.size();
  const Tiling tiling = cut_up(layout, terms, part_bytes(x));
  const int64_t outputs = output.part_count();
  const int64_t input_bytes = part_bytes(x);
  const std::shared_ptr<std::byte> partial =
      tiling.blocks > 1 ? allocate_storage(tiling.blocks * outputs * fold.wide_bytes) : nullptr;

  const auto run_task = [&](int64_t block, int64_t tile) {
    const int64_t column = tile % tiling.across * tiling.width;
    const int64_t slab = tile / tiling.across % tiling.down * tiling.slabs;
    const int64_t plane = tile / tiling.across / tiling.down;
    const int64_t origin =
        Odometer(layout.kept, plane).offset() + slab * layout.slabs.stride + column;
    const int64_t position = (plane * layout.slabs.size + slab) * layout.columns + column;
    Slabs slabs{.count = std::min(tiling.slabs, layout.slabs.size - slab),
                .stride = layout.slabs.stride,
                .row_stride = layout.rows.stride,
                .width = std::min(tiling.width, layout.columns - column)};
    const int64_t count = slabs.count * slabs.width;

    alignas(kCacheLine) std::byte wide[kMaxAccumulators * kMaxWideBytes];
    fold.start(wide, count);
    const int64_t first = terms * block / tiling.blocks;
    const int64_t last = terms * (block + 1) / tiling.blocks;
    Odometer outer(layout.reduced, first / layout.rows.size);
    for_each_row(first, last, layout.rows.size, [&](int64_t, int64_t from, int64_t to) {
      slabs.first_row = from;
      slabs.rows = to - from;
      const int64_t offset = origin + outer.offset() + from * layout.rows.stride;
      if (tiling.transposed) {
        add_transposed(wide, x.bytes() + offset * input_bytes, slabs, input_bytes, fold);
      } else {
        fold.add(wide, x.bytes() + offset * input_bytes, slabs);
      }
      outer.advance();
    });
    if (partial) {
      std::copy_n(wide, count * fold.wide_bytes,
                  partial.get() + (block * outputs + position) * fold.wide_bytes);
    } else {
      fold.store(output.bytes() + position * part_bytes(output), wide, count, terms);
    }
  };
  const int64_t tasks = tiling.blocks * tiling.tiles;
  parallel_for(tasks, static_cast<int64_t>(x.byte_size()) / tasks,
               [&](int64_t first, int64_t last) {
                 for (int64_t task = first; task < last; ++task) {
                   run_task(task / tiling.tiles, task % tiling.tiles);
                 }
               });
  if (partial) merge_blocks(output, partial.get(), tiling.blocks, terms, fold);
}

void merge_blocks(Tensor& output, std::byte* wide, int64_t blocks, int64_t terms,
                  const Fold& fold) {
  const int64_t outputs = output.part_count();
  parallel_for(outputs, blocks * fold.wide_bytes, [&](int64_t first, int64_t last) {
    for (; first < last; first += kMaxAccumulators) {
      const int64_t count = std::min(kMaxAccumulators, last - first);
      std::byte* total = wide + first * fold.wide_bytes;
      for (int64_t block = 1; block < blocks; ++block) {
        fold.merge(total, total + block * outputs * fold.wide_bytes, count);
      }
      fold.store(output.bytes() + first * part_bytes(output), total, count, terms);
    }
  });
}

}  // namespace kernelgate::reference
