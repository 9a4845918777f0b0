// Single elements, to and from JSON.
#pragma once

#include <array>

#include "kernelgate/spec/json.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate {

/// visit_dtype() for a part: a bool is its byte, and a complex element is two floats.
template <typename Visitor>
decltype(auto) visit_parts(DType dtype, Visitor&& visitor) {
  return visit_dtype(dtype, [&]<typename T>(std::type_identity<T>) {
    using Real = std::conditional_t<std::is_same_v<T, std::complex<float>>, float, T>;
    return visitor(
        std::type_identity<std::conditional_t<std::is_same_v<T, Bool>, uint8_t, Real>>{});
  });
}

/// The nearest value of an inexact dtype.
double round_to(DType dtype, double value);

/// The number with the fewest digits that rounds to the same value of an inexact dtype.
double shortest_decimal(DType dtype, double value);

/// Throws InputError if `value` is not of `dtype`, or lies outside it.
void store_element(const Json& value, Tensor& tensor, int64_t index);

enum class Digits { Exact, Shortest };

Json element_json(const Tensor& tensor, int64_t index, Digits digits);

}  // namespace kernelgate
