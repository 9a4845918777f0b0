// Arithmetic on numbers known to within a radius. The operators carry their operands' radii to the
// result and add no rounding: that is Format::round().
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "kernelgate/spec/dtype.h"

namespace kernelgate::reference {

template <typename Real>
inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

template <typename Real>
struct Ball {
  Real value;
  Real radius;

  Ball() = default;
  Ball(Real value, Real radius = 0) : value(value), radius(radius) {}

  bool exact() const { return radius == 0; }
  bool judged() const { return radius < kInfinity<Real>; }
  bool finite() const { return std::abs(value) < kInfinity<Real>; }
  Real size() const { return std::abs(value); }
  Real low() const { return value - radius; }
  Real high() const { return value + radius; }
  /// Whether `point` may be the number. A NaN may be anything.
  bool reaches(Real point) const { return !(std::abs(value - point) > radius); }

  Ball widened(Real more) const { return {value, radius + more}; }
  /// The value stays, because compute() still has to return something.
  Ball unjudged() const { return {value, kInfinity<Real>}; }
  Ball judged_if(bool condition) const { return condition ? *this : unjudged(); }

  friend Ball operator-(Ball a) { return {-a.value, a.radius}; }
  friend Ball operator+(Ball a, Ball b) { return {a.value + b.value, a.radius + b.radius}; }
  friend Ball operator-(Ball a, Ball b) { return {a.value - b.value, a.radius + b.radius}; }

  friend Ball operator*(Ball a, Ball b) {
    const Ball product = a.value * b.value;
    if (a.exact() && b.exact()) return product;
    if (!a.finite() || !b.finite()) return product.judged_if(a.has_sign() && b.has_sign());
    return product.widened(a.size() * b.radius + (b.size() + b.radius) * a.radius);
  }

  friend Ball operator/(Ball a, Ball b) {
    const Ball quotient = a.value / b.value;
    if (a.exact() && b.exact()) return quotient;
    if (!b.has_sign()) return quotient.unjudged();
    if (!quotient.finite()) return quotient.judged_if(a.has_sign());
    return quotient.widened((a.radius + quotient.size() * b.radius) / (b.size() - b.radius));
  }

 private:
  bool has_sign() const { return exact() || size() > radius; }
};

/// The ball around `centre` that holds two more numbers. NaN mixes with no number.
template <typename Real>
Ball<Real> spanning(Real centre, Real one, Real other) {
  const auto distance = [centre](Real end) -> Real {
    if (end == centre || (std::isnan(end) && std::isnan(centre))) return 0;
    return std::isfinite(end - centre) ? std::abs(end - centre) : kInfinity<Real>;
  };
  return {centre, std::max(distance(one), distance(other))};
}

/// `function(x)`, for one that only rises or only falls on its domain.
template <typename Real, typename Function>
Ball<Real> monotone(Ball<Real> x, const Function& function) {
  const Ball<Real> y = function(x.value);
  if (x.exact()) return y;
  if (!x.judged()) return y.unjudged();
  return spanning<Real>(y.value, function(x.low()), function(x.high()));
}

/// `function(x)`, for one whose slope is nowhere steeper than `slope`.
template <typename Real, typename Function>
Ball<Real> lipschitz(Ball<Real> x, double slope, const Function& function) {
  return {function(x.value), x.radius * slope};
}

/// Keeps a result that underflows even here apart from a zero that IEEE 754 prescribes.
template <typename Real>
Real never_zero(Real value) {
  return value == 0 ? std::copysign(std::numeric_limits<Real>::min(), value) : value;
}

template <typename Real>
Ball<Real> exp(Ball<Real> x) {
  return monotone(x, [](Real v) { return std::isinf(v) ? std::exp(v) : never_zero(std::exp(v)); });
}

template <typename Real>
Ball<Real> log(Ball<Real> x) {
  return monotone(x, [](Real v) { return std::log(v); });
}

template <typename Real>
Ball<Real> sqrt(Ball<Real> x) {
  return monotone(x, [](Real v) { return std::sqrt(v); });
}

template <typename Real>
Ball<Real> sin(Ball<Real> x) {
  return lipschitz(x, 1, [](Real v) { return std::sin(v); });
}

template <typename Real>
Ball<Real> cos(Ball<Real> x) {
  return lipschitz(x, 1, [](Real v) { return std::cos(v); });
}

template <typename Real>
Ball<Real> tanh(Ball<Real> x) {
  return monotone(x, [](Real v) { return std::tanh(v); });
}

template <typename Real>
Ball<Real> pow(Ball<Real> a, Ball<Real> b) {
  const auto power = [](Real base, Real exponent) {
    const bool prescribed = base == 0 || std::isinf(base) || std::isinf(exponent);
    return prescribed ? std::pow(base, exponent) : never_zero(std::pow(base, exponent));
  };
  const Ball<Real> y = power(a.value, b.value);
  if (a.exact() && b.exact()) return y;
  if (b.exact() && b.value >= 0 && b.finite() && b.value == std::floor(b.value) && a.judged() &&
      a.finite() && a.reaches(0)) {
    // A whole power is continuous at 0, which is its only turning point.
    const Ball<Real> ends = spanning(y.value, power(a.low(), b.value), power(a.high(), b.value));
    return {y.value, std::max(ends.radius, b.value == 0 ? 0 : y.size())};
  }
  if (!b.judged() || a.reaches(0) || (a.value < 0 && !b.exact())) return y.unjudged();
  // Monotone in each argument, so the extremes lie at the corners.
  return y.widened(
      std::max(spanning(y.value, power(a.low(), b.low()), power(a.low(), b.high())).radius,
               spanning(y.value, power(a.high(), b.low()), power(a.high(), b.high())).radius));
}

/// The greatest power of two that divides a positive, finite number.
inline double lowest_bit(double size) {
  constexpr uint64_t kMantissa = (uint64_t{1} << 52) - 1;
  const auto bits = std::bit_cast<uint64_t>(size);
  return (bits & kMantissa) == 0 ? size : size - std::bit_cast<double>(bits & (bits - 1));
}

/// What one step may lose in a 16-bit dtype, beside the error of its float32 maths.
inline constexpr double kOwnUlps = 2;

/// What rounding to one float dtype does.
template <typename Real>
struct Format {
  Real u;        ///< The unit roundoff.
  Real maths_u;  ///< That of the type in which maths is done: float32 for narrower data.
  Real min_normal;
  Real max_finite;
  Real overflow;   ///< The least number that rounds to infinity.
  Real underflow;  ///< The most that one intermediate result loses near zero.
  /// The unit roundoff of the shader that does the maths, or 0. See shader_maths.h.
  Real shader_u = 0;

  /// With `unbounded`, the dtype keeps its precision and takes the range of float64.
  explicit Format(DType dtype, bool flushing = false, bool unbounded = false) {
    const FloatFormat& format = float_format(dtype);
    u = format.unit_roundoff;
    maths_u = std::min<Real>(u, 0x1p-24);
    min_normal = min_binade_ = format.min_normal;
    max_finite = unbounded && dtype != DType::Float64 ? 0x1p1000 : format.max_finite;
    max_binade_ = binade(static_cast<double>(max_finite));
    overflow = max_finite + u * max_binade_;
    underflow = flushing ? min_normal : 2 * u * min_normal;
  }

  /// Shaders compute in f32 or f16, so float64 keeps its own rules.
  Format in_shader() const {
    Format format = *this;
    const bool is_f16 = is_narrow() && min_normal > std::numeric_limits<float>::min();
    format.shader_u = is_f16 ? u : u >= 0x1p-24 ? maths_u : 0;
    return format;
  }

  bool flushes() const { return underflow >= min_normal; }

  Real ulp(Real size) const {
    return 2 * u * std::min(std::max(binade(static_cast<double>(size)), min_binade_), max_binade_);
  }

  bool is_narrow() const { return u > maths_u; }

  /// A figure that is stated for float32, in this dtype's ULPs or roundings. Narrower data keeps
  /// float32's error, and adds `own` of its own.
  Real figure(Real stated, Real own) const { return std::min(stated, own + stated * maths_u / u); }
  /// The relative cost of that many roundings.
  Real roundings(Real stated, Real own) const { return u * figure(stated, own); }

  /// The n ULP rule. A zero, infinity or NaN that comes from exact operands stays exact.
  Ball<Real> round(Ball<Real> x, double ulps, double own = kOwnUlps) const {
    const Real reach = x.size() + x.radius;
    const Real radius = x.finite() && reach != 0 ? x.radius + figure(ulps, own) * ulp(reach) : 0;
    return {x.value, x.judged() ? radius : kInfinity<Real>};
  }

  /// Rounding to nearest, which leaves alone what the dtype holds.
  Ball<Real> round_once(Ball<Real> x) const {
    const auto size = static_cast<double>(x.size());
    const bool fits =
        x.exact() && size == x.size() && size <= max_finite && lowest_bit(size) >= ulp(size);
    return fits ? x : round(x, 0.5);
  }

  /// Whether an intermediate result keeps its relative accuracy, with room for its own error.
  bool holds(Ball<Real> x) const {
    const Real margin = 1 + 16 * u;
    return x.size() - x.radius >= min_normal * margin &&
           (x.size() + x.radius) * margin <= max_finite;
  }
  bool holds_or_zero(Ball<Real> x) const { return holds(x) || (x.value == 0 && x.exact()); }

  /// The nearest number of this precision, for a Real that is more precise. It never overflows.
  Real nearest(Real x) const {
    const Real shift = ulp(std::abs(x)) * (1.5 / std::numeric_limits<Real>::epsilon());
    return (x + shift) - shift;
  }

  /// (1+u)^k - 1: the relative cost of k roundings.
  Real growth(int64_t roundings) const {
    const auto unit = static_cast<double>(u);
    return std::expm1(static_cast<double>(std::max<int64_t>(roundings, 0)) * std::log1p(unit));
  }

 private:
  static double binade(double size) {
    return std::bit_cast<double>(std::bit_cast<uint64_t>(size) & 0x7ff0000000000000U);
  }

  double min_binade_;
  double max_binade_;
};

}  // namespace kernelgate::reference
