#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "blocks.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

/// The most bytes that one read may ask for.
inline constexpr int64_t kBlockBytes = 4096;

/// Reads a tensor in blocks, as if it had a larger shape and another dtype. One for each thread.
class BroadcastReader {
 public:
  /// `shape` has at least one element.
  void open(const Tensor& tensor, const Shape& shape, DType dtype);

  /// `count` contiguous elements from the flat index `first`, valid until the next read.
  const void* read(int64_t first, int64_t count);
  void prefetch(int64_t first, int64_t count) const;

 private:
  struct Axis {
    int64_t size;
    int64_t stride;  ///< In elements; 0 where the tensor is repeated.
  };

  using Position = std::array<int64_t, kMaxRank>;

  /// The offset in the tensor of a flat index, and its position along each axis.
  int64_t locate(int64_t index, Position& position) const;
  void gather(int64_t first, int64_t count);

  const std::byte* data_;
  int64_t stored_size_;  ///< Of an element, in the tensor and in a block.
  int64_t block_size_;
  Converter convert_;
  bool converts_;
  void (*repeat_first_)(std::byte* block, int64_t count, int64_t element_size);
  std::array<Axis, kMaxRank> axes_;  ///< Innermost first, neighbours merged.
  int rank_;
  int64_t period_;     ///< The elements repeat after this many.
  bool holds_period_;  ///< The buffer holds a block for every phase of a short period.
  alignas(64) std::array<std::byte, 2 * kBlockBytes> buffer_;
};

}  // namespace kernelgate::reference
