// Maths at the accuracy that WGSL and Vulkan promise, for the allowance shader-maths. Each function
// carries its operands' radii, and adds a shader's own error if the format asks for that.
#pragma once

#include <numbers>

#include "bounds/ball.h"

namespace kernelgate::reference::shader {

/// The figure for f32 or for f16, and 0 where the maths is no shader's.
template <typename Real>
Real figure(const Format<Real>& f, double in_f32, double in_f16) {
  return f.shader_u == 0 ? 0 : f.shader_u > f.maths_u ? in_f16 : in_f32;
}

/// The spacing of the type in which the shader computes.
template <typename Real>
Real ulp(const Format<Real>& f, Ball<Real> y) {
  return f.ulp(y.size() + y.radius) * (f.shader_u / f.u);
}

/// Whether `x` is finite, and goes through a shader.
template <typename Real>
bool takes(const Format<Real>& f, Ball<Real> x) {
  return f.shader_u != 0 && x.finite() && x.judged();
}

/// `y`, that many ULPs off. A zero, infinity or NaN stays as it is.
template <typename Real>
Ball<Real> off_by(const Format<Real>& f, Ball<Real> y, std::type_identity_t<Real> ulps) {
  return takes(f, y) && y.size() + y.radius != 0 ? y.widened(ulps * ulp(f, y)) : y;
}

template <typename Real>
Real exp_ulps(const Format<Real>& f, Real x) {
  return figure(f, 3, 1) + 2 * std::abs(x);
}

/// The same as a relative error.
template <typename Real>
Real exp_error(const Format<Real>& f, Real x) {
  return f.shader_u == 0 ? 0 : 2 * f.shader_u * exp_ulps(f, x);
}

/// The absolute error of eˣ. The figure grows without end, but what underflows stays subnormal.
template <typename Real>
Real exp_radius(const Format<Real>& f, Ball<Real> x) {
  if (!takes(f, x)) return 0;
  const Ball<Real> y = exp(x);
  if (!y.finite() || !y.judged()) return 0;
  return std::min(exp_ulps(f, x.size() + x.radius) * ulp(f, y), y.high() + f.min_normal);
}

/// The absolute error of the logarithm `y` of `x`, in either base.
template <typename Real>
Real log_radius(const Format<Real>& f, Ball<Real> x, Ball<Real> y) {
  if (!takes(f, y)) return 0;
  const bool near_one = x.high() >= 0.5 && x.low() <= 2;
  return std::max(near_one ? figure(f, 0x1p-21, 0x1p-7) : 0, 3 * ulp(f, y));
}

template <typename Real>
Ball<Real> exp(const Format<Real>& f, Ball<Real> x) {
  return exp(x).widened(exp_radius(f, x));
}

template <typename Real>
Ball<Real> log(const Format<Real>& f, Ball<Real> x) {
  const Ball<Real> y = log(x);
  return y.widened(log_radius(f, x, y));
}

/// As exp(x) - 1.
template <typename Real>
Ball<Real> expm1(const Format<Real>& f, Ball<Real> x) {
  const Ball<Real> y = monotone(x, [](Real v) { return std::expm1(v); });
  return off_by(f, y.widened(exp_radius(f, x)), 1);
}

/// As log(1 + x).
template <typename Real>
Ball<Real> log1p(const Format<Real>& f, Ball<Real> x) {
  const Ball<Real> y = monotone(x, [](Real v) { return std::log1p(v); });
  const Real rounding = 2 * f.shader_u;  // Of the sum, which may so reach 0.5 or 2.
  return takes(f, y) ? y.widened(log_radius(f, (1 + x).widened(rounding), y) + rounding) : y;
}

/// `y` is the sine or the cosine of `x`. The figure holds in [-π, π], and reducing a larger
/// argument to that range takes two roundings.
template <typename Real>
Ball<Real> periodic(const Format<Real>& f, Ball<Real> x, Ball<Real> y) {
  if (!takes(f, x)) return y;
  const Real reach = x.size() + x.radius;
  const Real reduction = reach > std::numbers::pi_v<Real> ? 4 * f.shader_u * reach : 0;
  return y.widened(figure(f, 0x1p-11, 0x1p-7) + reduction).judged_if(reduction < 1);
}

template <typename Real>
Ball<Real> sin(const Format<Real>& f, Ball<Real> x) {
  return periodic(f, x, sin(x));
}

template <typename Real>
Ball<Real> cos(const Format<Real>& f, Ball<Real> x) {
  return periodic(f, x, cos(x));
}

template <typename Real>
Ball<Real> div(const Format<Real>& f, Ball<Real> a, Ball<Real> b) {
  if (!takes(f, b) || b.value == 0) return a / b;
  const bool promised = b.size() >= f.min_normal && b.size() * f.min_normal <= 1;
  return off_by(f, a / b, 2.5).judged_if(promised);
}

/// As sin(x)/cos(x).
template <typename Real>
Ball<Real> tan(const Format<Real>& f, Ball<Real> x) {
  return off_by(f, sin(f, x) / cos(f, x), 2.5);
}

/// As 1/inverseSqrt(x). The 2 ULP of the one are at most 4 of the other.
template <typename Real>
Ball<Real> sqrt(const Format<Real>& f, Ball<Real> x) {
  return off_by(f, sqrt(x), 4 + 2.5);
}

/// The worse of a fixed error and sinh(x)/cosh(x), each from two exponentials and a rounding.
template <typename Real>
Ball<Real> tanh(const Format<Real>& f, Ball<Real> x) {
  const Ball<Real> y = tanh(x);
  if (!takes(f, y)) return y;
  const Real of_exponentials = x.finite() ? (1 - y.value * y.value) * exp_error(f, x.value) : 0;
  return y.widened(std::max<Real>(1e-5, of_exponentials + 2 * f.shader_u * 4.5 * y.size()));
}

/// The result of a shader's addition or multiplication, which may round either way.
template <typename Real>
Ball<Real> round_step(const Format<Real>& f, Ball<Real> x) {
  return off_by(f, x, 1).judged_if(x.size() + x.radius <= f.max_finite);
}

/// `y` with the error of `formula()`, from which WGSL says that it inherits its accuracy.
template <typename Real, typename Formula>
Ball<Real> inherit(const Format<Real>& f, Ball<Real> y, const Formula& formula) {
  if (!takes(f, y)) return y;
  const Ball<Real> inherited = formula();
  return {y.value, inherited.finite() ? inherited.radius : kInfinity<Real>};
}

/// The root of a number that cannot be negative, though its interval may reach below 0.
template <typename Real>
Ball<Real> sqrt_nonnegative(const Format<Real>& f, Ball<Real> x) {
  const auto root = [](Real v) { return std::sqrt(std::max<Real>(v, 0)); };
  return off_by(f, monotone(x, root), 4 + 2.5);
}

/// `y` is asin(x) or acos(x): the worse of `absolute` and an atan2 of x and sqrt(1 - x²).
template <typename Real>
Ball<Real> inverse_sine(const Format<Real>& f, Ball<Real> x, Ball<Real> y, double absolute) {
  if (!takes(f, y)) return y;
  const Ball<Real> root = sqrt_nonnegative(f, round_step(f, 1 - round_step(f, x * x)));
  const auto angle = monotone(root, [&](Real v) { return std::atan2(x.size(), v); });
  const Ball<Real> inherited = off_by(f, y.widened(angle.radius), figure(f, 4096, 5));
  return {y.value, std::max(inherited.radius, y.radius + figure(f, absolute, 3.91e-3))};
}

/// `y` is sinh(x) or cosh(x), as (exp(x) + sign·exp(-x))/2.
template <typename Real>
Ball<Real> hyperbolic(const Format<Real>& f, Ball<Real> x, Ball<Real> y, int sign) {
  // Far past the range, the exponential and the result both overflow.
  if (y.size() - y.radius > 2 * f.overflow) return y;
  return inherit(f, y, [&] { return round_step(f, exp(f, x) + sign * exp(f, -x)) * Real{0.5}; });
}

/// `y` is asinh(x) or acosh(x), as log(x + sqrt(x² + sign)).
template <typename Real>
Ball<Real> inverse_hyperbolic(const Format<Real>& f, Ball<Real> x, Ball<Real> y, int sign) {
  return inherit(f, y, [&] {
    const Ball<Real> root = sqrt_nonnegative(f, round_step(f, round_step(f, x * x) + sign));
    return log(f, round_step(f, x + root));
  });
}

/// `y` is atanh(x), as log((1 + x)/(1 - x))/2.
template <typename Real>
Ball<Real> atanh(const Format<Real>& f, Ball<Real> x, Ball<Real> y) {
  return inherit(
      f, y, [&] { return log(f, div(f, round_step(f, 1 + x), round_step(f, 1 - x))) * Real{0.5}; });
}

/// As exp2(b·log2|a|), with the sign and the special cases put right.
template <typename Real>
Ball<Real> pow(const Format<Real>& f, Ball<Real> a, Ball<Real> b) {
  const Ball<Real> y = pow(a, b);
  if (!takes(f, a) || !takes(f, b) || !takes(f, y) || a.value == 0) return y;
  const Ball<Real> logarithm = std::log2(a.size());
  const Ball<Real> power =
      off_by(f, logarithm.widened(log_radius<Real>(f, a.size(), logarithm)) * b.value, 1);
  const Real reach = y.size() + y.radius;
  const Real most = std::exp2(power.high());
  if (most < f.underflow) return y.widened(f.min_normal);
  if (std::exp2(power.low()) > 2 * f.overflow) return y;
  const Ball<Real> moved = y.widened(reach * (std::exp2(power.radius) - 1));
  return off_by(f, moved, exp_ulps(f, power.size() + power.radius)).judged_if(power.radius < 1);
}

}  // namespace kernelgate::reference::shader
