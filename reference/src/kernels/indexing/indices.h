#pragma once

#include <cstdint>
#include <span>

#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

/// An int32 or int64 tensor read as tuples that address an array of the shape `bounds`.
struct Indices {
  const Tensor& tensor;
  std::span<const int64_t> bounds;

  int64_t count() const { return tensor.size() / static_cast<int64_t>(bounds.size()); }

  /// Writes the flat positions of `count` tuples from `first`. False if one is out of range.
  bool flatten(int64_t first, int64_t count, int64_t* positions) const;

  /// All flat positions, as int64. Throws as check() does.
  Tensor flattened() const;

  /// Throws OpError for the first index that is out of range.
  void check() const;
};

}  // namespace kernelgate::reference
