// Normalisations, contractions and pools against plain loops in long double.

#include <cmath>

#include "kernelgate/spec/format.h"
#include "support.h"

namespace kernelgate::reference {
namespace {

using enum DType;

/// One rounding, after sums of moderate terms in double.
Tolerance summed(DType dtype) {
  return {.ulps = 0.52, .absolute = dtype == Float64 ? 1e-12L : 1e-13L, .signed_zeros = false};
}

std::vector<Real> parts(const Tensor& tensor) {
  std::vector<Real> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = tensor.part(i);
  return values;
}

/// Integers fill their dtype, so that sums wrap.
Tensor operand(DType dtype, const Shape& shape, uint64_t seed) {
  return is_float(dtype) ? uniform(dtype, shape, -1, 1, seed) : any_bits(dtype, shape, seed);
}

void add_product(DType output, Real a, Real b, Real& sum) {
  const auto bits = [](Real x) { return static_cast<uint64_t>(static_cast<__int128_t>(x)); };
  sum = is_float(output) ? sum + a * b : wrapped(output, bits(sum) + bits(a) * bits(b));
}

TEST(Softmax, NormalisesAnyAxis) {
  const std::vector<Shape> shapes{{1, 1, 1},   {40, 10, 1}, {9, 1003, 1}, {3, 50, 2}, {2, 33, 7},
                                  {2, 21, 16}, {3, 9, 193}, {1, 700, 47}, {2, 0, 3}};
  for (const DType dtype : kFloats.list()) {
    for (const Shape& shape : shapes) {
      const Tensor x = uniform(dtype, shape, 980, 1020, 1);
      const int64_t inner = shape[2];
      const auto group = [&](int64_t i) { return i / inner / shape[1] * inner + i % inner; };
      std::vector<Real> sums(shape[0] * inner);
      for (int64_t i = 0; i < x.size(); ++i) sums[group(i)] += std::exp(x.part(i) - 1000);
      const auto logarithm = [&](int64_t i) { return x.part(i) - 1000 - std::log(sums[group(i)]); };
      EXPECT_TRUE(matches(run("softmax", {x}, R"({"axis": 1})"),
                          [&](int64_t i) { return std::exp(logarithm(i)); },
                          {.ulps = dtype == Float64 ? 64 : 0.52}));
      EXPECT_TRUE(matches(run("log_softmax", {x}, R"({"axis": -2})"), logarithm, summed(dtype)));
    }
  }
}

TEST(Softmax, MasksMinusInfinityAndKeepsNaNInItsRow) {
  for (const DType dtype : kFloats.list()) {
    const Tensor x =
        Tensor::of(dtype, {4, 2}, {-INFINITY, 5, NAN, 1, INFINITY, 1, -INFINITY, -INFINITY});
    EXPECT_TRUE(equals(run("softmax", {x}), {0, 1, NAN, NAN, NAN, NAN, NAN, NAN}));
    EXPECT_TRUE(equals(run("log_softmax", {x}), {-INFINITY, 0, NAN, NAN, NAN, NAN, NAN, NAN}));
  }
}

TEST(LayerNorm, SurvivesALargeMean) {
  for (const DType dtype : kFloats.list()) {
    for (const int64_t length : {1, 5, 16, 1003}) {
      const Tensor x = uniform(dtype, {11, length}, 100, 104, 1);
      const Tensor scale = uniform(dtype, {length}, -2, 2, 2);
      const Tensor bias = uniform(dtype, {length}, -2, 2, 3);
      std::vector<Real> means(11);
      std::vector<Real> variances(11);
      for (int64_t i = 0; i < x.size(); ++i) means[i / length] += x.part(i) / length;
      const auto centred = [&](int64_t i) { return x.part(i) - means[i / length]; };
      for (int64_t i = 0; i < x.size(); ++i)
        variances[i / length] += centred(i) * centred(i) / length;
      const auto truth = [&](int64_t i) {
        return centred(i) / std::sqrt(variances[i / length] + 0.25) * scale.part(i % length) +
               bias.part(i % length);
      };
      EXPECT_TRUE(matches(run("layer_norm", {x, scale, bias}, R"({"epsilon": 0.25})"), truth,
                          summed(dtype)));
    }
  }
}

void check_matmul(DType dtype, int64_t rows, int64_t depth, int64_t columns, bool transpose_a,
                  bool transpose_b) {
  const Tensor a = operand(dtype, transpose_a ? Shape{depth, rows} : Shape{rows, depth}, 1);
  const Tensor b = operand(dtype, transpose_b ? Shape{columns, depth} : Shape{depth, columns}, 2);
  const std::string attrs =
      format_text(R"({{"transpose_a": {}, "transpose_b": {}}})", transpose_a, transpose_b);
  const Tensor y = run("matmul", {a, b}, attrs);
  const std::vector<Real> left = parts(a);
  const std::vector<Real> right = parts(b);
  const auto truth = [&](int64_t index) {
    const int64_t i = index / columns;
    const int64_t j = index % columns;
    Real sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      add_product(y.dtype(), left[transpose_a ? k * rows + i : i * depth + k],
                  right[transpose_b ? j * depth + k : k * columns + j], sum);
    }
    return sum;
  };
  EXPECT_TRUE(matches(y, truth, summed(dtype))) << attrs << " depth " << depth;
}

TEST(Matmul, TakesEveryDTypeAndTransposition) {
  for (const DType dtype : kReals.list()) {
    for (const int flags : {0, 1, 2, 3}) {
      check_matmul(dtype, 1, 1, 1, flags & 1, flags & 2);
      check_matmul(dtype, 3, 0, 2, flags & 1, flags & 2);
      check_matmul(dtype, 0, 3, 2, flags & 1, flags & 2);
      check_matmul(dtype, 7, 29, 37, flags & 1, flags & 2);
    }
    check_matmul(dtype, 7, 600, 3, false, false);
  }
}

TEST(Matmul, CrossesEveryBlockBoundary) {
  check_matmul(Float32, 55, 259, 131, false, false);
  check_matmul(Float64, 27, 259, 131, true, true);
  check_matmul(Float32, 1100, 260, 2, false, true);
  check_matmul(Float32, 1, 300, 700, false, false);
}

TEST(Matmul, BroadcastsBatchAxes) {
  const Tensor a = Tensor::of(Int32, {2, 1, 1, 2}, {1, 2, 3, 4});
  const Tensor b = Tensor::of(Int32, {3, 2, 1}, {1, 0, 0, 1, 10, 100});
  EXPECT_TRUE(equals(run("matmul", {a, b}), {1, 2, 210, 3, 4, 430}));
}

TEST(Matmul, AccumulatesWide) {
  const Tensor ones = Tensor::of(Float32, {3, 1}, {1, 1, 1});
  EXPECT_TRUE(
      equals(run("matmul", {Tensor::of(Float32, {1, 3}, {0x1p40, 1, -0x1p40}), ones}), {1}));
  const Tensor full = tabulate(UInt8, {1, 40'000}, [](int64_t) { return 255; });
  EXPECT_TRUE(equals(run("matmul", {full, full}, R"({"transpose_b": true})"),
                     {255.0L * 255 * 40'000 - 0x1p32L}));
}

struct Geometry {
  Shape image;
  int64_t height, width;
  int64_t stride_y, stride_x;
  int64_t top, bottom, left, right;
  int64_t dilation_y = 1, dilation_x = 1;

  std::string attrs(std::string_view more) const {
    return format_text(R"({{"strides": [{}, {}], "paddings": [[{}, {}], [{}, {}]], {}}})", stride_y,
                       stride_x, top, bottom, left, right, more);
  }

  /// Calls `visit(tap, pixel)` for the taps of an output element that are inside the image.
  void for_each_tap(const Shape& at, const std::function<void(int64_t, int64_t)>& visit) const {
    for (int64_t tap = 0; tap < height * width; ++tap) {
      const int64_t y = at[1] * stride_y + tap / width * dilation_y - top;
      const int64_t x = at[2] * stride_x + tap % width * dilation_x - left;
      if (y >= 0 && y < image[1] && x >= 0 && x < image[2])
        visit(tap, (at[0] * image[1] + y) * image[2] + x);
    }
  }
};

void check_conv(DType dtype, const Geometry& geometry, int64_t outputs, int64_t groups) {
  const int64_t channels = geometry.image[3];
  const int64_t inputs = channels / groups;
  const Tensor x = operand(dtype, geometry.image, 1);
  const Tensor filter = operand(dtype, {geometry.height, geometry.width, inputs, outputs}, 2);
  const std::string attrs = geometry.attrs(format_text(
      R"("dilations": [{}, {}], "groups": {})", geometry.dilation_y, geometry.dilation_x, groups));
  const Tensor y = run("conv2d", {x, filter}, attrs);
  const std::vector<Real> image = parts(x);
  const std::vector<Real> weights = parts(filter);
  const auto truth = [&](int64_t index) {
    const Shape at = unravel(index, y.shape());
    const int64_t first = at[3] / (outputs / groups) * inputs;
    Real sum = 0;
    geometry.for_each_tap(at, [&](int64_t tap, int64_t pixel) {
      for (int64_t c = 0; c < inputs; ++c) {
        add_product(y.dtype(), image[pixel * channels + first + c],
                    weights[(tap * inputs + c) * outputs + at[3]], sum);
      }
    });
    return sum;
  };
  EXPECT_TRUE(matches(y, truth, summed(dtype))) << attrs;
}

TEST(Conv2d, FollowsItsDefinition) {
  for (const DType dtype : kReals.list()) {
    check_conv(dtype, {{2, 7, 9, 3}, 3, 2, 1, 2, 1, 0, 2, 1}, 5, 1);
    check_conv(dtype, {{1, 8, 7, 6}, 2, 3, 2, 1, 0, 3, 1, 1, 3, 2}, 4, 2);
    check_conv(dtype, {{2, 6, 7, 9}, 3, 3, 1, 2, 1, 1, 4, 5, 2, 2}, 9, 9);
    check_conv(dtype, {{1, 5, 6, 5}, 3, 3, 1, 1, 1, 1, 1, 1}, 5, 5);
    check_conv(dtype, {{1, 2, 2, 2}, 1, 1, 1, 1, 2, 2, 2, 2}, 3, 1);
    check_conv(dtype, {{0, 2, 2, 2}, 1, 1, 1, 1, 0, 0, 0, 0}, 3, 1);
  }
  check_conv(Float32, {{2, 9, 8, 61}, 3, 3, 1, 1, 1, 1, 1, 1}, 11, 1);
  check_conv(Float32, {{1, 3, 3, 600}, 2, 1, 1, 1, 1, 0, 0, 0}, 6, 2);
}

TEST(Conv2d, SumsWideDepthwiseRows) {
  for (const DType dtype : {Float32, BFloat16}) {
    for (const int64_t channels : {4, 24, 75}) {
      check_conv(dtype, {{2, 3, 19, channels}, 3, 3, 1, 1, 1, 1, 1, 1}, channels, channels);
      check_conv(dtype, {{1, 2, 20, channels}, 2, 5, 2, 1, 3, 0, 0, 2}, channels, channels);
      check_conv(dtype, {{1, 2, 21, channels}, 1, 5, 1, 2, 0, 0, 2, 2}, channels, channels);
    }
  }
}

TEST(Pools, NeverCountPadding) {
  const std::vector<Geometry> geometries{{{2, 7, 9, 3}, 3, 2, 1, 2, 2, 1, 1, 1},
                                         {{1, 6, 21, 1}, 2, 3, 2, 1, 0, 1, 2, 2},
                                         {{1, 2, 2, 5}, 5, 5, 1, 3, 2, 2, 4, 4},
                                         {{2, 20, 12, 35}, 3, 3, 2, 2, 1, 1, 0, 0}};
  for (const DType dtype : kReals.list()) {
    for (const Geometry& geometry : geometries) {
      const Tensor x = operand(dtype, geometry.image, 1);
      const std::string attrs =
          geometry.attrs(format_text(R"("window": [{}, {}])", geometry.height, geometry.width));
      const Tensor maxima = run("max_pool2d", {x}, attrs);
      std::vector<Real> greatest(maxima.size(), -INFINITY);
      std::vector<Real> sums(maxima.size());
      std::vector<Real> counts(maxima.size());
      for (int64_t i = 0; i < maxima.size(); ++i) {
        const Shape at = unravel(i, maxima.shape());
        geometry.for_each_tap(at, [&](int64_t, int64_t pixel) {
          const Real value = x.part(pixel * geometry.image[3] + at[3]);
          greatest[i] = std::max(greatest[i], value);
          sums[i] += value;
          ++counts[i];
        });
      }
      EXPECT_TRUE(equals(maxima, greatest)) << attrs;
      if (!is_float(dtype)) continue;
      EXPECT_TRUE(matches(
          run("avg_pool2d", {x}, attrs), [&](int64_t i) { return sums[i] / counts[i]; },
          summed(dtype)))
          << attrs;
    }
  }
}

TEST(Pools, TheMaximumOfMinusInfinitiesIsMinusInfinity) {
  const Tensor x = Tensor::of(Float32, {1, 1, 2, 1}, {-INFINITY, -INFINITY});
  const Geometry geometry{x.shape(), 1, 2, 1, 1, 0, 0, 1, 0};
  EXPECT_TRUE(equals(run("max_pool2d", {x}, geometry.attrs(R"("window": [1, 2])")),
                     {-INFINITY, -INFINITY}));
}

}  // namespace
}  // namespace kernelgate::reference
