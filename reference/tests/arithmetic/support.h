#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>
#include <vector>

#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/error.h"
#include "kernelgate/spec/op.h"

namespace kernelgate::reference {

/// Holds every element of every dtype exactly.
using Real = long double;

/// The op's output. Fails the test unless each SIMD target and thread count gives the same bits.
Tensor run(std::string_view op, const std::vector<Tensor>& inputs, std::string_view attrs = "{}");

/// The argument that the op blames for an unspecified result; empty if it gives a result.
std::string unspecified_argument(std::string_view op, const std::vector<Tensor>& inputs);

Tensor list(DType dtype, const std::vector<Real>& values);
Tensor tabulate(DType dtype, const Shape& shape, const std::function<Real(int64_t)>& value);
Tensor uniform(DType dtype, const Shape& shape, double low, double high, uint64_t seed);
/// Random bit patterns, which reach every exponent.
Tensor any_bits(DType dtype, const Shape& shape, uint64_t seed);
/// Zeros, infinities, NaN, extremes and small numbers, as far as the dtype has them.
Tensor edge_values(DType dtype);

/// The element of `tensor` that broadcasts to a flat index of `shape`.
Real broadcast_element(const Tensor& tensor, const Shape& shape, int64_t index);
/// An integer reduced to the range of `dtype`.
Real wrapped(DType dtype, __int128_t value);

struct Tolerance {
  double ulps = 0.5;  ///< Correct rounding.
  Real absolute = 0;
  bool signed_zeros = true;
};

/// Whether each element is within the tolerance of its true value. Integers must be equal.
testing::AssertionResult matches(const Tensor& actual, const std::function<Real(int64_t)>& truth,
                                 Tolerance tolerance = {});
testing::AssertionResult equals(const Tensor& actual, const std::vector<Real>& truth);

}  // namespace kernelgate::reference
