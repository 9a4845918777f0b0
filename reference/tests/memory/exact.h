#pragma once

#include <mpfr.h>

#include "kernelgate/spec/tensor.h"

namespace kernelgate::reference {

/// A number with so many bits that the tests' sums are exact.
class Exact {
 public:
  Exact() {
    mpfr_init2(value_, 256);
    mpfr_set_zero(value_, 1);
  }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;
  ~Exact() { mpfr_clear(value_); }

  void add(long double term) { mpfr_add_d(value_, value_, static_cast<double>(term), MPFR_RNDN); }
  void multiply(long double factor) {
    mpfr_mul_d(value_, value_, static_cast<double>(factor), MPFR_RNDN);
  }
  void divide(int64_t count) { mpfr_div_si(value_, value_, count, MPFR_RNDN); }

  /// How many ULP of `dtype` lie between this number and `result`.
  double ulps_from(long double result, DType dtype) const {
    const long double value = mpfr_get_ld(value_, MPFR_RNDN);
    return static_cast<double>(std::abs(result - value) / ulp(dtype, value));
  }

 private:
  mpfr_t value_;
};

/// One rounding costs half a ULP. The rest is room for the wide accumulator's own error.
inline constexpr double kRoundedOnce = 0.51;

}  // namespace kernelgate::reference
