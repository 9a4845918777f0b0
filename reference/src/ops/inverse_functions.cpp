// The inverse trigonometric functions and the hyperbolic ones, which libm computes in double.
#include <cmath>

#include "bounds/ulp_rule.h"
#include "gradients/slopes.h"
#include "kernels/elementwise/driver.h"
#include "ops/record.h"

namespace kernelgate::reference {
namespace {

template <typename Function>
Kernel in_double(Function /*function*/) {
  return elementwise_kernel(
      [](DType) { return make_loop<double>([](double x) { return Function{}(x); }, kLibmCost); });
}

/// `InShader{}(format, x, y)` adds a shader's error to the true result y.
template <typename Function, typename InShader, typename Slope>
OpRecord monotone_record(std::string_view op, Function function, InShader, Slope slope) {
  return {
      op, in_double(function),
      ulp_bound<1>([](auto x) { return monotone(x, Function{}); },
                   [](const auto& f, auto x) { return InShader{}(f, x, monotone(x, Function{})); }),
      smooth(16, slope)};
}

template <typename Real>
Ball<Real> cosh_of(Ball<Real> x) {
  // The end that is farther from zero moves it the most.
  return monotone(Ball<Real>(x.size(), x.radius), [](Real v) { return std::cosh(v); });
}

/// 1 + sign·x², with the square's rounding.
template <typename Real>
Ball<Real> one_and_square(const Format<Real>& f, int sign, Ball<Real> x) {
  return (1 + sign * f.round(x * x, 1)).judged_if(f.holds(1 + x * x));
}

template <typename Real>
Ball<Real> inverse_root(Ball<Real> x) {
  return (1 / sqrt(x)).judged_if(x.low() > 0);
}

}  // namespace

std::vector<OpRecord> inverse_function_records() {
  return {
      monotone_record(
          "asin", [](auto x) { return std::asin(x); },
          [](const auto& f, auto x, auto y) { return shader::inverse_sine(f, x, y, 6.81e-5); },
          [](const auto& f, auto x) { return inverse_root(one_and_square(f, -1, x)); }),
      monotone_record(
          "acos", [](auto x) { return std::acos(x); },
          [](const auto& f, auto x, auto y) { return shader::inverse_sine(f, x, y, 6.77e-5); },
          [](const auto& f, auto x) { return -inverse_root(one_and_square(f, -1, x)); }),
      monotone_record(
          "atan", [](auto x) { return std::atan(x); },
          [](const auto& f, auto, auto y) {
            return shader::off_by(f, y, shader::figure(f, 4096, 5));
          },
          [](const auto& f, auto x) { return 1 / one_and_square(f, 1, x); }),
      monotone_record(
          "sinh", [](auto x) { return std::sinh(x); },
          [](const auto& f, auto x, auto y) { return shader::hyperbolic(f, x, y, -1); },
          [](const auto& f, auto x) { return shader::hyperbolic(f, x, cosh_of(x), 1); }),
      {"cosh", in_double([](auto x) { return std::cosh(x); }),
       ulp_bound<1>([](auto x) { return cosh_of(x); },
                    [](const auto& f, auto x) { return shader::hyperbolic(f, x, cosh_of(x), 1); }),
       smooth(16,
              [](const auto& f, auto x) {
                return shader::hyperbolic(f, x, monotone(x, [](auto v) { return std::sinh(v); }),
                                          -1);
              })},
      monotone_record(
          "asinh", [](auto x) { return std::asinh(x); },
          [](const auto& f, auto x, auto y) { return shader::inverse_hyperbolic(f, x, y, 1); },
          [](const auto& f, auto x) { return inverse_root(one_and_square(f, 1, x)); }),
      monotone_record(
          "acosh", [](auto x) { return std::acosh(x); },
          [](const auto& f, auto x, auto y) { return shader::inverse_hyperbolic(f, x, y, -1); },
          [](const auto& f, auto x) {
            return inverse_root(-one_and_square(f, -1, x)).judged_if(x.low() > 1);
          }),
      monotone_record(
          "atanh", [](auto x) { return std::atanh(x); },
          [](const auto& f, auto x, auto y) { return shader::atanh(f, x, y); },
          [](const auto& f, auto x) {
            return (1 / one_and_square(f, -1, x)).judged_if(x.size() + x.radius < 1);
          }),
  };
}

}  // namespace kernelgate::reference
