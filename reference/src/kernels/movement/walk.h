// Walking over the positions of a tensor.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

constexpr int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

inline int64_t element_bytes(const Tensor& tensor) {
  return static_cast<int64_t>(element_size(tensor.dtype()));
}

/// A shape seen as [outer, length, inner] around one of its axes.
struct AroundAxis {
  AroundAxis(std::span<const int64_t> shape, int axis)
      : outer(element_count(shape.first(axis))),
        length(shape[axis]),
        inner(element_count(shape.subspan(axis + 1))) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

struct Axis {
  int64_t size;
  int64_t stride;  ///< May be zero or negative.
};

/// Axes from the outermost in, kept as few as possible. Tiling doubles a tensor's rank.
class Axes {
 public:
  static constexpr int kCapacity = 2 * kMaxRank;

  /// Drops an axis of size 1, and merges one that continues the last.
  void push(Axis axis) {
    if (axis.size == 1) return;
    if (count_ > 0 && axes_[count_ - 1].stride == axis.stride * axis.size) {
      axes_[count_ - 1] = {axes_[count_ - 1].size * axis.size, axis.stride};
    } else {
      axes_[count_++] = axis;
    }
  }
  /// Where none is left, an axis of size 1.
  Axis last() const { return count_ > 0 ? axes_[count_ - 1] : Axis{1, 0}; }
  Axis pop() {
    const Axis axis = last();
    count_ = std::max(count_ - 1, 0);
    return axis;
  }
  int count() const { return count_; }
  const Axis& operator[](int position) const { return axes_[position]; }

  int64_t positions() const {
    int64_t product = 1;
    for (int i = 0; i < count_; ++i) product *= axes_[i].size;
    return product;
  }

 private:
  std::array<Axis, kCapacity> axes_;
  int count_ = 0;
};

/// Visits the positions of some axes in row-major order, from a flat index.
class Odometer {
 public:
  Odometer(const Axes& axes, int64_t index) : axes_(axes) {
    for (int i = axes.count() - 1; i >= 0; --i) {
      digits_[i] = index % axes[i].size;
      offset_ += digits_[i] * axes[i].stride;
      index /= axes[i].size;
    }
  }

  int64_t offset() const { return offset_; }
  /// The positions from this one to the end of the last axis.
  int64_t left() const {
    return axes_.count() > 0 ? axes_.last().size - digits_[axes_.count() - 1] : 1;
  }
  /// `steps` is at most left().
  void advance(int64_t steps = 1) {
    for (int i = axes_.count() - 1; i >= 0; --i, steps = 1) {
      digits_[i] += steps;
      offset_ += steps * axes_[i].stride;
      if (digits_[i] < axes_[i].size) return;
      offset_ -= digits_[i] * axes_[i].stride;
      digits_[i] = 0;
    }
  }

 private:
  const Axes& axes_;
  std::array<int64_t, Axes::kCapacity> digits_;
  int64_t offset_ = 0;
};

/// Cuts the flat range [first, last) at the ends of rows, and calls `visit(row, from, to)` in
/// order.
template <typename Visit>
void for_each_row(int64_t first, int64_t last, int64_t row_length, Visit&& visit) {
  int64_t row = first / row_length;
  for (int64_t start = row * row_length; start < last; start += row_length, ++row) {
    visit(row, std::max<int64_t>(first - start, 0), std::min(last - start, row_length));
  }
}

}  // namespace kernelgate::reference
