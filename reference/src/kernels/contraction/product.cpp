#include "kernels/contraction/product.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "blocks.h"
#include "kernels/scratch.h"

namespace kernelgate::reference {
namespace {

// A thread keeps kMaxDepth x kMaxColumns of the right operand in its L2 cache, and runs up to
// kMaxRows of the left one past them, kStagedRows at a time.
constexpr int64_t kMaxColumns = 128;
constexpr int64_t kMaxRows = 1024;
constexpr int64_t kStagedRows = 4 * kTileRows;
constexpr int64_t kRowsAhead = 4;

/// The size of near-equal parts of `total`, a multiple of `unit`.
int64_t part_size(int64_t total, int64_t parts, int64_t unit) {
  return round_up(ceil_div(total, parts), unit);
}

/// Cuts the output into blocks, each of which one thread computes from start to finish.
class BlockedProduct {
 public:
  BlockedProduct(const Product& product, Tensor& output)
      : product_(product),
        output_(output),
        kernel_(tile_kernel(product.dtype)),
        wraps_sums_(kernel_.dtype == DType::Float64 && is_integer(output.dtype())),
        to_integers_(converter(DType::Float64, DType::Int64)),
        narrow_(converter(wraps_sums_ ? DType::Int64 : kernel_.dtype, output.dtype())),
        depth_(part_size(product.depth, ceil_div(product.depth, kMaxDepth), 1)),
        columns_(
            part_size(product.columns, ceil_div(product.columns, kMaxColumns), kernel_.columns)),
        across_(ceil_div(product.columns, columns_)),
        rows_(part_size(product.rows, row_parts(), kTileRows)),
        down_(ceil_div(product.rows, rows_)) {}

  void run() const {
    // Sums outlive their rows' turn only if there is more depth to come.
    const int64_t sum_rows = depth_ < product_.depth ? rows_ : kTileRows;
    const int64_t scratch = kStagedRows * kLeftStride + (depth_ + sum_rows) * columns_;
    const int64_t work = (rows_ / 2 + 8) * columns_ * product_.depth;
    parallel_with_scratch<Wide>(product_.batches * down_ * across_, work, scratch,
                                [this](int64_t first, int64_t last, Wide* memory) {
                                  for (int64_t index = first; index < last; ++index)
                                    compute_block(block_at(index), memory);
                                });
  }

 private:
  /// Enough for the threads to get like shares, while each part still repays its packing.
  int64_t row_parts() const {
    const int64_t threads = omp_get_max_threads();
    const int64_t others = product_.batches * across_;
    int64_t parts = ceil_div(product_.rows, kMaxRows);
    while (parts * others % threads != 0 && parts * others < 8 * threads &&
           product_.rows / parts >= 2 * kStagedRows) {
      ++parts;
    }
    return parts;
  }

  MatrixBlock block_at(int64_t index) const {
    const int64_t column = index % across_ * columns_;
    const int64_t row = index / across_ % down_ * rows_;
    return {index / across_ / down_, row, std::min(rows_, product_.rows - row), column,
            std::min(columns_, product_.columns - column)};
  }

  void compute_block(const MatrixBlock& block, Wide* memory) const {
    Wide* const staged = memory;
    Wide* const panels = staged + kStagedRows * kLeftStride;
    Wide* const sums = panels + depth_ * columns_;
    const int64_t tiles = ceil_div(block.columns, kernel_.columns);
    const int64_t width = tiles * kernel_.columns;
    const int64_t sums_stride = depth_ < product_.depth ? width : 0;

    for (int64_t k = 0; k < product_.depth; k += depth_) {
      throw_if_interrupted();
      const int64_t depth = std::min(depth_, product_.depth - k);
      pack_right({block.batch, k, depth, block.column, block.columns}, tiles, staged, panels);
      for (int64_t row = 0; row < block.rows; row += kTileRows) {
        if (row % kStagedRows == 0) {
          stage_left(
              {block.batch, block.row + row, std::min(kStagedRows, block.rows - row), k, depth},
              staged);
        }
        Wide* const strip = sums + row * sums_stride;
        kernel_.multiply(staged + row % kStagedRows * kLeftStride, panels, tiles, depth, k > 0,
                         strip);
        if (k + depth < product_.depth) continue;
        for (int64_t i = 0; i < std::min(kTileRows, block.rows - row); ++i) {
          write_row(block, row + i, strip + i * width);
        }
      }
    }
  }

  void pack_right(const MatrixBlock& block, int64_t tiles, Wide* staged, Wide* panels) const {
    for (int64_t row = 0; row < block.rows; row += kStagedRows) {
      const int64_t rows = std::min(kStagedRows, block.rows - row);
      product_.right({block.batch, block.row + row, rows, block.column, block.columns}, staged);
      for (int64_t i = 0; i < rows; ++i) {
        std::fill_n(staged + i * kLeftStride + block.columns,
                    tiles * kernel_.columns - block.columns, Wide{});
      }
      kernel_.pack(staged, rows, tiles, block.rows, panels + row * kernel_.columns);
    }
  }

  void stage_left(const MatrixBlock& block, Wide* staged) const {
    product_.left(block, staged);
    for (int64_t row = block.rows; row % kTileRows != 0; ++row) {
      std::fill_n(staged + row * kLeftStride, block.columns, Wide{});
    }
  }

  void write_row(const MatrixBlock& block, int64_t row, const Wide* sums) const {
    const int64_t offset = block.batch * product_.output_batch_stride +
                           (block.row + row) * product_.output_row_stride + block.column;
    std::array<Wide, kMaxColumns> integers;
    if (wraps_sums_) to_integers_(sums, integers.data(), block.columns);
    narrow_(wraps_sums_ ? integers.data() : sums,
            output_.bytes() + offset * element_size(output_.dtype()), block.columns);
  }

  const Product& product_;
  Tensor& output_;
  TileKernel kernel_;
  bool wraps_sums_;  ///< Integer sums held in doubles must pass through int64 to wrap.
  Converter to_integers_;
  Converter narrow_;
  // A block's greatest sizes, and the counts of blocks.
  int64_t depth_;
  int64_t columns_;
  int64_t across_;
  int64_t rows_;
  int64_t down_;
};

}  // namespace

ReadBlock strided_matrices(const Tensor& tensor, std::function<int64_t(int64_t)> start,
                           int64_t row_stride, int64_t column_stride) {
  const Converter widen = converter(tensor.dtype(), product_dtype(tensor.dtype()));
  const auto size = static_cast<int64_t>(element_size(tensor.dtype()));
  return [=, data = tensor.bytes(), start = std::move(start)](const MatrixBlock& block, Wide* to) {
    const std::byte* from =
        data + (start(block.batch) + block.row * row_stride + block.column * column_stride) * size;
    if (column_stride == 1) {
      for (int64_t row = 0; row < block.rows; ++row) {
        // Rows are too short, and too far apart, for the CPU to foresee.
        const std::byte* later =
            from + std::min(row + kRowsAhead, block.rows - 1) * row_stride * size;
        for (int64_t at = 0; at < block.columns * size; at += 64) __builtin_prefetch(later + at);
        widen(from + row * row_stride * size, to + row * kLeftStride, block.columns);
      }
      return;
    }
    std::array<Wide, kStagedRows> wide;
    for (int64_t column = 0; column < block.columns; ++column) {
      widen(from + column * column_stride * size, wide.data(), block.rows);
      for (int64_t row = 0; row < block.rows; ++row) to[row * kLeftStride + column] = wide[row];
    }
  };
}

void multiply(const Product& product, Tensor& output) {
  if (product.depth == 0) {
    std::memset(output.bytes(), 0, output.byte_size());
  } else {
    BlockedProduct(product, output).run();
  }
}

}  // namespace kernelgate::reference
