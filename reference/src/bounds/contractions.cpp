// matmul, conv2d and its transposes, as sums of products. The tuned kernels work in double, so
// float64 data has plain loops in long double.
#include "bounds/contractions.h"

#include <algorithm>
#include <numeric>

#include "bounds/approximate_products.h"
#include "bounds/bound.h"
#include "bounds/sum_of_products.h"
#include "kernels/contraction.h"
#include "spread/trials.h"
#include "windows.h"

namespace kernelgate::reference {
namespace {

/// out[0..width) += the sum over k < depth of a[k] * (row k of b).
template <typename Real>
void add_products(Real* __restrict out, int64_t width, const Real* a, const Real* b,
                  int64_t row_stride, int64_t depth) {
  int64_t k = 0;
  for (; k + 4 <= depth; k += 4) {
    const Real* rows = b + k * row_stride;
    for (int64_t j = 0; j < width; ++j) {
      out[j] += (a[k] * rows[j] + a[k + 1] * rows[row_stride + j]) +
                (a[k + 2] * rows[2 * row_stride + j] + a[k + 3] * rows[3 * row_stride + j]);
    }
  }
  for (; k < depth; ++k) {
    for (int64_t j = 0; j < width; ++j) out[j] += a[k] * b[k * row_stride + j];
  }
}

/// `loop(a, b, stretch, sums)` on arrays, where it adds to the sums.
template <typename Real, typename Loop>
auto on_arrays(const Context& context, int64_t size, const Loop& loop) {
  return [&, size](const Plane& a, const Plane& b, Stretch stretch, Real* sums) {
    std::fill_n(sums, size, 0);
    loop(a.widened<Real>(context).get(), b.widened<Real>(context).get(), stretch, sums);
  };
}

/// Reads a plane from a depth on, which runs along the rows or the columns of its matrix.
ReadBlock from_depth(ReadBlock read, const Plane& plane, int64_t row, int64_t column) {
  return [=, read = std::move(read), sizes = plane.sizes](MatrixBlock block, Wide* to) {
    block.row += row;
    block.column += column;
    read(block, to);
    for (int64_t i = 0; sizes && i < block.rows; ++i) {
      for (double& x : std::span(reinterpret_cast<double*>(to + i * kLeftStride), block.columns)) {
        x = std::abs(x) < kInfinity<double> ? std::abs(x) : 0;
      }
    }
  };
}

/// The op's own kernel, with its sums left in double.
auto tuned(const Json& attrs, const TensorType& type, Product (*product_of)(const KernelCall&)) {
  return [attrs, type, product_of](const Plane& a, const Plane& b, Stretch stretch, double* sums) {
    const std::array operands{a.tensor, b.tensor};
    Product product = product_of({operands, attrs, {&type, 1}, {}});
    // Only exact products may be fused, or the sums would differ from one CPU to the next.
    if (b.tensor.dtype() == DType::Float64) product.dtype = DType::Float64;
    const int64_t first = stretch.first(product.depth);
    product.depth = stretch.last(product.depth) - first;
    product.left = from_depth(std::move(product.left), a, 0, first);
    product.right = from_depth(std::move(product.right), b, first, 0);
    Tensor output = Tensor::view({DType::Float64, type.shape}, sums);
    multiply(product, output);
  };
}

Estimate last_axes_swapped(const Context& context, const Estimate& x) {
  Shape order(x.type.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order.end()[-2]);
  return context.apply("transpose", {x}, {{"perm", Json::array_of(order)}});
}

Estimate float64_matmul(const Site& site) {
  const Context& context = site.context;
  const auto operand = [&](size_t input, std::string_view flag) {
    const Estimate& x = site.inputs[input];
    return site.attrs.at(flag).boolean() ? last_axes_swapped(context, x) : x;
  };
  const Estimate a = operand(0, "transpose_a");
  const Estimate b = operand(1, "transpose_b");
  const Shape& shape = site.output().shape;
  const auto matrix_numbers = [&](const Shape& own) {
    const Estimate numbers = exactly(iota(context, Shape(own.begin(), own.end() - 2)));
    return rounded(context, broadcast(context, numbers, Shape(shape.begin(), shape.end() - 2)));
  };
  const Tensor of_a = matrix_numbers(a.type.shape);
  const Tensor of_b = matrix_numbers(b.type.shape);
  const int64_t height = shape.end()[-2];
  const int64_t width = shape.back();
  const int64_t depth = a.type.shape.back();

  const auto loop = [&](const auto* left, const auto* right, Stretch, auto* out) {
    // So few rows of the right matrix stay in cache while the left one passes.
    constexpr int64_t kDepthBlock = 32;
    parallel_for(of_a.size() * height, depth * width, [&](int64_t first, int64_t last) {
      for (int64_t k = 0; k < depth; k += kDepthBlock) {
        for (int64_t row = first; row < last; ++row) {
          throw_if_interrupted();
          const int64_t left_row = of_a.data<int64_t>()[row / height] * height + row % height;
          const int64_t right_row = of_b.data<int64_t>()[row / height] * depth + k;
          add_products(out + row * width, width, left + left_row * depth + k,
                       right + right_row * width, width, std::min(kDepthBlock, depth - k));
        }
      }
    });
  };
  return sum_of_products<long double>(context,
                                      {{a, 1},
                                       {b, width},
                                       site.output(),
                                       on_arrays<long double>(context, site.output().size(), loop),
                                       [depth](int64_t) { return depth; },
                                       depth});
}

struct Convolution {
  Windows windows;
  int64_t images;
  int64_t groups;
  int64_t inputs;   ///< Channels of one group.
  int64_t outputs;  ///< Channels of one group.

  Convolution(const Shape& x, const Shape& filter, const Shape& y, const Json& attrs)
      : windows(x, y, filter, attrs),
        images(x[0]),
        groups(attrs.at("groups").integer()),
        inputs(filter.end()[-2]),
        outputs(filter.back() / groups) {}

  int64_t rows() const { return images * windows.count(); }
  int64_t work_per_row() const { return windows.taps() * groups * inputs * outputs; }

  /// Calls `visit(tap, group, x_at, y_at)` with the group's first channels in x and in y.
  template <typename Visit>
  void for_each_block(int64_t first_row, int64_t last_row, const Visit& visit) const {
    for (int64_t row = first_row; row < last_row; ++row) {
      const int64_t image = row / windows.count() * windows.pixels();
      windows.for_each_tap(row % windows.count(), [&](int64_t tap, int64_t pixel) {
        for (int64_t g = 0; g < groups; ++g) {
          visit(tap, g, ((image + pixel) * groups + g) * inputs, (row * groups + g) * outputs);
        }
      });
    }
  }
};

Span3 by_pixels(const Shape& images) { return span_around(images, 1, std::ssize(images) - 1); }
Span3 by_taps(const Shape& filter) { return span_around(filter, 0, std::ssize(filter) - 2); }

/// bool: the outputs that padding, read as zeros, would turn into NaN.
Tensor spoiled_by_padding(const Context& context, const Windows& windows, const Estimate& filter) {
  Shape shape(windows.axes().size() + 1, 1);
  std::transform(windows.axes().begin(), windows.axes().end(), shape.begin(),
                 [](const WindowAxis& axis) { return axis.output; });
  Tensor padded = context.tensor({DType::Bool, shape});
  for (int64_t i = 0; i < padded.size(); ++i) {
    padded.data<Bool>()[i] = windows.taps_inside(i) < windows.taps() ? Bool::True : Bool::False;
  }
  Shape axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  const Tensor channels =
      context.run("reduce_any", {non_finite(context, filter)}, {{"axes", Json::array_of(axes)}});
  return context.run("logical_and", {padded, channels});
}

/// Back ends differ in where they multiply by zeros of their own making.
Estimate needing_finite(const Context& context, const Estimate& operand, Estimate result) {
  return any_set(non_finite(context, operand)) ? unjudged(context, std::move(result)) : result;
}

Estimate input_gradient(const Context& context, const Estimate& dy, const Estimate& filter,
                        const Shape& x, const Json& attrs) {
  const Convolution c(x, filter.type.shape, dy.type.shape, attrs);
  const int64_t taps = c.windows.taps();
  const auto loop = [&](const auto* upstream, const auto* weights, Stretch stretch, auto* dx) {
    const int64_t rows = c.windows.count();
    parallel_for(c.images, rows * c.work_per_row(), [&](int64_t first, int64_t last) {
      c.for_each_block(first * rows, last * rows,
                       [&](int64_t tap, int64_t group, int64_t x_at, int64_t y_at) {
                         throw_if_interrupted();
                         if (tap < stretch.first(taps) || tap >= stretch.last(taps)) return;
                         add_products(dx + x_at, c.inputs, upstream + y_at,
                                      weights + (tap * c.groups + group) * c.outputs * c.inputs,
                                      c.inputs, c.outputs);
                       });
    });
  };
  const int64_t terms = taps * c.outputs;
  // Each tap's share is rounded to the dtype, and added to its pixel as by a scatter.
  Context scattering = context;
  scattering.narrow = true;
  const int64_t roundings =
      element_size(dy.type.dtype) == 2 && !context.narrow ? 2 * taps + terms / 8192 : 0;
  const Estimate swapped = last_axes_swapped(context, filter);
  const TensorType output{dy.type.dtype, x};
  return visit_real(output.dtype, [&]<typename Real>(Real) {
    const Contraction<Real> products{{dy, 1},
                                     {swapped, c.inputs},
                                     output,
                                     on_arrays<Real>(context, output.size(), loop),
                                     [terms](int64_t) { return terms; },
                                     terms,
                                     roundings};
    return with_fast_convolution(
        context, products, {by_pixels(dy.type.shape), by_taps(swapped.type.shape), by_pixels(x)},
        sum_of_products(scattering, products));
  });
}

Estimate filter_gradient(const Context& context, const Estimate& dy, const Estimate& x,
                         const Shape& filter, const Json& attrs) {
  const Convolution c(x.type.shape, filter, dy.type.shape, attrs);
  const int64_t terms = c.rows();
  const auto loop = [&](const auto* upstream, const auto* input, Stretch stretch, auto* weights) {
    const int64_t work = terms * c.work_per_row() / c.inputs;
    parallel_for(c.inputs, work, [&](int64_t first, int64_t last) {
      c.for_each_block(stretch.first(terms), stretch.last(terms),
                       [&](int64_t tap, int64_t group, int64_t x_at, int64_t y_at) {
                         throw_if_interrupted();
                         for (int64_t i = first; i < last; ++i) {
                           add_products(
                               weights + ((tap * c.inputs + i) * c.groups + group) * c.outputs,
                               c.outputs, input + x_at + i, upstream + y_at, 0, 1);
                         }
                       });
    });
  };
  const TensorType output{dy.type.dtype, filter};
  return visit_real(output.dtype, [&]<typename Real>(Real) {
    const Contraction<Real> products{{dy, dy.type.shape.back()},
                                     {x, x.type.shape.back()},
                                     output,
                                     on_arrays<Real>(context, output.size(), loop),
                                     [terms](int64_t) { return terms; },
                                     terms};
    return with_fast_convolution(
        context, products, {by_pixels(dy.type.shape), by_pixels(x.type.shape), by_taps(filter)},
        sum_of_products(context, products));
  });
}

}  // namespace

Estimate conv2d_input_gradient(const Context& context, const Estimate& dy, const Estimate& filter,
                               const Shape& x, const Json& attrs) {
  const auto rule = [&](const Context& inner, std::span<const Estimate> inputs) {
    return needing_finite(inner, inputs[1], input_gradient(inner, inputs[0], inputs[1], x, attrs));
  };
  return traced_one(context, {dy, filter}, Carrying::Loosely, rule);
}

Estimate conv2d_filter_gradient(const Context& context, const Estimate& dy, const Estimate& x,
                                const Shape& filter, const Json& attrs) {
  const auto rule = [&](const Context& inner, std::span<const Estimate> inputs) {
    const Estimate sums = filter_gradient(inner, inputs[0], inputs[1], filter, attrs);
    return needing_finite(inner, inputs[1], needing_finite(inner, inputs[0], sums));
  };
  return traced_one(context, {dy, x}, Carrying::Loosely, rule);
}

Contraction<double> matrix_contraction(const Estimate& a, const Estimate& b, bool transpose_a,
                                       bool transpose_b, const TensorType& output) {
  const int64_t depth = a.type.shape.end()[transpose_a ? -2 : -1];
  const Json attrs = Json::Object{{"transpose_a", transpose_a}, {"transpose_b", transpose_b}};
  return {{a, transpose_a ? a.type.shape.back() : 1},
          {b, transpose_b ? 1 : b.type.shape.back()},
          output,
          tuned(attrs, output, matmul_product),
          [depth](int64_t) { return depth; },
          depth};
}

Estimate bounds::matmul(const Site& site) {
  if (site.output().dtype == DType::Float64) return float64_matmul(site);
  Contraction<double> c =
      matrix_contraction(site.inputs[0], site.inputs[1], site.attrs.at("transpose_a").boolean(),
                         site.attrs.at("transpose_b").boolean(), site.output());
  c.observed = site.observed;
  return with_narrow_partial_sums(site.context, c, sum_of_products(site.context, c));
}

Estimate bounds::conv2d(const Site& site) {
  const Estimate& filter = site.inputs[1];
  const Convolution c(site.inputs[0].type.shape, filter.type.shape, site.output().shape,
                      site.attrs);
  const auto loop = [&](const auto* x, const auto* weights, Stretch, auto* y) {
    const int64_t stride = c.groups * c.outputs;
    parallel_for(c.rows(), c.work_per_row(), [&](int64_t first, int64_t last) {
      c.for_each_block(first, last, [&](int64_t tap, int64_t group, int64_t x_at, int64_t y_at) {
        throw_if_interrupted();
        add_products(y + y_at, c.outputs, x + x_at,
                     weights + tap * c.inputs * stride + group * c.outputs, stride, c.inputs);
      });
    });
  };
  const auto terms = [&](int64_t row) {
    return c.windows.taps_inside(row % c.windows.count()) * c.inputs;
  };
  const auto sums = [&]<typename Real>(Real, const auto& bilinear) {
    const Contraction<Real> products{{site.inputs[0], 1},
                                     {filter, c.groups * c.outputs},
                                     site.output(),
                                     bilinear,
                                     terms,
                                     c.windows.taps() * c.inputs,
                                     0,
                                     site.observed};
    return with_fast_convolution(site.context, products,
                                 {by_pixels(site.inputs[0].type.shape), by_taps(filter.type.shape),
                                  by_pixels(site.output().shape)},
                                 sum_of_products(site.context, products));
  };
  Estimate y = site.output().dtype == DType::Float64
                   ? sums(0.0L, on_arrays<long double>(site.context, site.output().size(), loop))
                   : sums(0.0, tuned(site.attrs, site.output(), conv2d_product));
  return unjudged_where(site.context, std::move(y),
                        spoiled_by_padding(site.context, c.windows, filter));
}

}  // namespace kernelgate::reference
