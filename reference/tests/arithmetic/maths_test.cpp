// Maths functions and activations against MPFR, which also follows C's Annex F.
#include <mpfr.h>

#include <cmath>
#include <numbers>

#include "support.h"

namespace kernelgate::reference {
namespace {

using enum DType;
using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

/// The narrow floats come from a double that is good to 2^-28, and float64 from libm.
Tolerance tolerance_of(DType dtype) { return {.ulps = dtype == Float64 ? 2.5 : 0.56}; }

class Number {
 public:
  explicit Number(Real x) {
    mpfr_init2(value_, 64);
    mpfr_set_ld(value_, x, MPFR_RNDN);
    mpfr_setsign(value_, value_, std::signbit(x), MPFR_RNDN);
  }
  Number(const Number&) = delete;
  ~Number() { mpfr_clear(value_); }

  mpfr_ptr get() { return value_; }
  Real real() const { return mpfr_get_ld(value_, MPFR_RNDN); }

 private:
  mpfr_t value_;
};

Real mpfr(Unary function, Real x) {
  Number number(x);
  function(number.get(), number.get(), MPFR_RNDN);
  return number.real();
}

Real mpfr(Binary function, Real a, Real b) {
  Number number(a);
  function(number.get(), number.get(), Number(b).get(), MPFR_RNDN);
  return number.real();
}

std::vector<Tensor> samples(DType dtype) {
  return {edge_values(dtype), any_bits(dtype, {2000}, 1), uniform(dtype, {500}, -2, 2, 2),
          uniform(dtype, {500}, -16, 16, 3), uniform(dtype, {500}, -110, 110, 4)};
}

void check(std::string_view op, const Tensor& x, const std::function<Real(Real)>& truth,
           Tolerance tolerance) {
  EXPECT_TRUE(matches(run(op, {x}), [&](int64_t i) { return truth(x.part(i)); }, tolerance)) << op;
}

TEST(Maths, UnaryFunctionsAreAccurateOverTheWholeRange) {
  const std::vector<std::pair<std::string_view, Unary>> functions{
      {"sqrt", mpfr_sqrt}, {"sin", mpfr_sin},     {"cos", mpfr_cos}, {"tan", mpfr_tan},
      {"exp", mpfr_exp},   {"expm1", mpfr_expm1}, {"log", mpfr_log}, {"log1p", mpfr_log1p},
      {"tanh", mpfr_tanh}, {"erf", mpfr_erf}};
  for (const DType dtype : kFloats.list()) {
    for (const Tensor& x : samples(dtype)) {
      for (const auto& function : functions) {
        check(
            function.first, x, [&](Real v) { return mpfr(function.second, v); },
            tolerance_of(dtype));
      }
      check("rsqrt", x, [](Real v) { return 1 / mpfr(mpfr_sqrt, v); }, tolerance_of(dtype));
    }
  }
}

TEST(Maths, AnglesBesideRightAnglesKeepTheirDigits) {
  // 16367173 * 2^72 is the float32 that lies closest to a multiple of pi/2.
  const Tensor x = tabulate(Float32, {6000}, [](int64_t i) -> Real {
    if (i == 0) return 16367173 * 0x1p72L;
    return (i < 3000 ? i : i * 211) * std::numbers::pi_v<Real> / 2;
  });
  check("sin", x, [](Real v) { return mpfr(mpfr_sin, v); }, tolerance_of(Float32));
  check("cos", x, [](Real v) { return mpfr(mpfr_cos, v); }, tolerance_of(Float32));
  check("tan", x, [](Real v) { return mpfr(mpfr_tan, v); }, tolerance_of(Float32));
}

TEST(Maths, ActivationsKeepTheirTails) {
  const auto sigmoid = [](Real x) { return 1 / (1 + mpfr(mpfr_exp, -x)); };
  const auto softplus = [](Real x) { return x > 100 ? x : mpfr(mpfr_log1p, mpfr(mpfr_exp, x)); };
  const auto elu = [](Real x) { return x > 0 ? x : mpfr(mpfr_expm1, x); };
  const auto gelu = [](Real x) {
    return x < -200 ? -0.0L : x * mpfr(mpfr_erfc, -x / std::numbers::sqrt2_v<Real>) / 2;
  };
  for (const DType dtype : kFloats.list()) {
    for (const Tensor& x : samples(dtype)) {
      Tolerance tolerance = tolerance_of(dtype);
      check("sigmoid", x, sigmoid, tolerance);
      check("softplus", x, softplus, tolerance);
      check("elu", x, elu, tolerance);
      // The tail magnifies the rounding of x / sqrt(2), which float64 has no wider type to hide.
      if (dtype == Float64) tolerance.absolute = 0x1p-54L;
      check("gelu", x, gelu, tolerance);
    }
  }
}

TEST(Maths, PowAndAtan2AreAccurateAndHaveTheirSpecialValues) {
  for (const DType dtype : kFloats.list()) {
    const Tensor edges = edge_values(dtype);
    const Tensor whole = tabulate(dtype, {1000}, [](int64_t i) { return i % 61 - 30; });
    const std::vector<std::vector<Tensor>> operands{
        {edges.reshaped({edges.size(), 1}), edges},
        {any_bits(dtype, {1000}, 1), any_bits(dtype, {1000}, 2)},
        {any_bits(dtype, {1000}, 3), uniform(dtype, {1000}, -1.2, 1.2, 4)},
        {uniform(dtype, {1000}, 0.7, 1.42, 5), uniform(dtype, {1000}, -300, 300, 6)},
        {uniform(dtype, {1000}, 0.9999, 1.0001, 7), uniform(dtype, {1000}, -6e4, 6e4, 8)},
        {uniform(dtype, {1000}, -20, 20, 9), whole}};
    for (const std::vector<Tensor>& inputs : operands) {
      for (const auto& function :
           {std::pair<const char*, Binary>{"pow", mpfr_pow}, {"atan2", mpfr_atan2}}) {
        const Tensor y = run(function.first, inputs);
        const auto truth = [&](int64_t i) {
          return mpfr(function.second, broadcast_element(inputs[0], y.shape(), i),
                      broadcast_element(inputs[1], y.shape(), i));
        };
        EXPECT_TRUE(matches(y, truth, tolerance_of(dtype))) << function.first;
      }
    }
  }
}

}  // namespace
}  // namespace kernelgate::reference
