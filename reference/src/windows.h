// Where the windows of a convolution or a pool lie, for images of any rank with channels last.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernelgate/spec/json.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

/// One spatial axis.
struct WindowAxis {
  struct Range {
    int64_t first;
    int64_t last;

    int64_t size() const { return last - first; }
  };

  int64_t input;
  int64_t output;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t padding;  ///< Before the first input.

  /// Where a tap of an output's window lies; outside [0, input) that is in the padding.
  int64_t source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }
  bool holds(int64_t source) const { return source >= 0 && source < input; }

  /// The taps of one window, and the windows with one tap, that are not over padding.
  Range taps_inside(int64_t position) const { return inside(source(position, 0), dilation, taps); }
  Range positions_inside(int64_t tap) const { return inside(source(0, tap), stride, output); }

 private:
  /// The i in [0, count) for which start + i·step is inside the input.
  Range inside(int64_t start, int64_t step, int64_t count) const {
    const auto reaching = [&](int64_t edge) {
      if (edge <= start) return int64_t{0};
      return std::min(count, step == 1 ? edge - start : (edge - start - 1) / step + 1);
    };
    return {reaching(0), reaching(input)};
  }
};

/// Windows, taps and pixels are each numbered in row-major order.
class Windows {
 public:
  /// `taps` starts with the window's sizes, and `attrs` are resolved.
  Windows(const Shape& input, const Shape& output, const Shape& taps, const Json& attrs) {
    const Json* dilations = attrs.find("dilations");
    axes_.reserve(input.size() - 2);
    for (size_t k = 0; k + 2 < input.size(); ++k) {
      axes_.push_back({.input = input[k + 1],
                       .output = output[k + 1],
                       .taps = taps[k],
                       .stride = attrs.at("strides").array()[k].integer(),
                       .dilation = dilations != nullptr ? dilations->array()[k].integer() : 1,
                       .padding = attrs.at("paddings").array()[k].array()[0].integer()});
    }
  }

  std::span<const WindowAxis> axes() const { return axes_; }
  /// The last axis, along which pixels are neighbours in memory.
  const WindowAxis& across() const { return axes_.back(); }
  /// The other axes, whose pixels are the rows of the image.
  Windows rows() const {
    Windows others = *this;
    others.axes_.pop_back();
    return others;
  }

  /// Pixels of one output image, of one input image, and taps of one window.
  int64_t count() const { return product(&WindowAxis::output); }
  int64_t pixels() const { return product(&WindowAxis::input); }
  int64_t taps() const { return product(&WindowAxis::taps); }

  /// No window has more of its taps inside the image.
  int64_t most_taps_inside() const {
    int64_t count = 1;
    for (const WindowAxis& axis : axes_) count *= std::min(axis.taps, axis.input);
    return count;
  }

  int64_t taps_inside(int64_t window) const {
    int64_t count = 1;
    for (size_t k = axes_.size(); k-- > 0;) {
      count *= axes_[k].taps_inside(take(window, k, axes_[k].output)).size();
    }
    return count;
  }

  /// The pixel under a tap, or -1 over padding.
  int64_t source(int64_t window, int64_t tap) const {
    int64_t pixel = 0;
    int64_t stride = 1;
    for (size_t k = axes_.size(); k-- > 0;) {
      const WindowAxis& axis = axes_[k];
      const int64_t at = axis.source(take(window, k, axis.output), take(tap, k, axis.taps));
      if (!axis.holds(at)) return -1;
      pixel += at * stride;
      stride *= axis.input;
    }
    return pixel;
  }

  /// Calls `visit(tap, pixel)` for each tap of a window that is not over padding.
  template <typename Visit>
  void for_each_tap(int64_t window, const Visit& visit) const {
    if (axes_.empty()) return visit(0, 0);
    int64_t positions[kMaxRank] = {};
    for (size_t k = axes_.size(); k-- > 0;) positions[k] = take(window, k, axes_[k].output);
    walk(0, positions, 0, 0, visit);
  }

 private:
  /// Takes the coordinate of an axis off a row-major number, whose later axes are gone.
  static int64_t take(int64_t& number, size_t axis, int64_t size) {
    if (axis == 0) return number;
    const int64_t coordinate = number % size;
    number /= size;
    return coordinate;
  }

  int64_t product(int64_t WindowAxis::* size) const {
    int64_t result = 1;
    for (const WindowAxis& axis : axes_) result *= axis.*size;
    return result;
  }

  template <typename Visit>
  void walk(size_t k, const int64_t* positions, int64_t outer_tap, int64_t outer_pixel,
            const Visit& visit) const {
    const WindowAxis axis = axes_[k];
    const WindowAxis::Range taps = axis.taps_inside(positions[k]);
    for (int64_t i = taps.first; i < taps.last; ++i) {
      const int64_t tap = outer_tap * axis.taps + i;
      const int64_t pixel = outer_pixel * axis.input + axis.source(positions[k], i);
      if (k + 1 == axes_.size()) {
        visit(tap, pixel);
      } else {
        walk(k + 1, positions, tap, pixel, visit);
      }
    }
  }

  std::vector<WindowAxis> axes_;
};

}  // namespace kernelgate::reference
