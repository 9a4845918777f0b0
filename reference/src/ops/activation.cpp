#include <cmath>
#include <numbers>

#include "bounds/ulp_rule.h"
#include "gradients/slopes.h"
#include "kernels/elementwise/driver.h"
#include "kernels/maths/float_maths.h"
#include "ops/record.h"

namespace kernelgate::reference {
namespace {

Estimate leaky_relu_bound(const Site& site) {
  const double alpha = site.attrs.at("alpha").number();
  Estimate y = ulp_rule<1>(site, site.inputs, [alpha]<typename Real>(Ball<Real> x) {
    if (x.low() >= 0) return x;
    if (x.high() < 0) return x * alpha;
    return lipschitz(x, std::max(1.0, std::abs(alpha)),
                     [alpha](Real v) { return v < 0 ? v * alpha : v; });
  });
  y.zero_sign_free = true;
  return y;
}

double wide_sigmoid(double x) {
  const double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <typename Real>
Ball<Real> softplus(const Format<Real>& f, Ball<Real> x) {
  const auto y =
      monotone(x, [](Real v) { return std::max<Real>(v, 0) + std::log1p(std::exp(-std::abs(v))); });
  const Ball<Real> stable =
      with_error(f, y, f.roundings(32, 5), x.low() < 0 ? f.roundings(8, 2) : 0);
  if (f.shader_u == 0 || !y.finite() || !y.judged()) return stable;
  // max(x, 0) + log(1 + exp(-|x|)) takes a logarithm near 1 for every x.
  const Real of_exp = x.finite() ? shader::exp_error(f, x.value) / (1 + std::exp(-x.value)) : 0;
  return stable.widened(of_exp + shader::log_radius<Real>(f, 1, y) + 2 * f.shader_u);
}

template <typename Real>
Ball<Real> softplus_slope(const Format<Real>& f, Ball<Real> dy, Ball<Real> x) {
  // As exp(x - y), the slope takes on the absolute error of y, until y is x itself.
  const Ball<Real> slope =
      with_error(f, sigmoid(f, x), f.roundings(4, 2) * std::clamp<Real>(x.high(), 0, 40));
  // dy·exp(x)/(exp(x) + 1) is in use up to x = 20, in float32 or wider.
  const Real room = std::max<Real>(f.max_finite, std::numeric_limits<float>::max());
  return slope.judged_if(!(dy.size() > room * 0x1p-30));
}

template <typename Real>
Ball<Real> elu(const Format<Real>& f, Ball<Real> x) {
  const auto y = monotone(x, [](Real v) { return v > 0 ? v : std::expm1(v); });
  if (x.low() > 0 || (x.low() == 0 && f.shader_u == 0)) return f.round(y, 1);
  return with_error(f, y, f.roundings(16, 4),
                    f.roundings(10, 2) + shader::exp_radius<Real>(f, std::min<Real>(x.high(), 0)));
}

template <typename Real>
Ball<Real> elu_slope(const Format<Real>& f, Ball<Real> x) {
  const auto slope = monotone(x, [](Real v) { return std::exp(std::min<Real>(v, 0)); });
  if (x.low() > 0) return slope;
  return with_error(f, slope, f.roundings(16, 4),
                    f.roundings(12, 2) + shader::exp_radius<Real>(f, std::min<Real>(x.high(), 0)));
}

double wide_gelu(double x) {
  const double bounded = larger(x, -40.0);  // The tail is 0 from here on, and -Infinity * 0 is NaN.
  return bounded * normal_cdf(bounded);
}

template <typename Real>
Ball<Real> gelu(const Format<Real>& f, Ball<Real> x) {
  constexpr double kSteepest = 1.13;
  // Past this, erf is -1 in every dtype.
  constexpr Real kSaturated = 9;
  if (x.value == -kInfinity<Real>) return Ball<Real>(-0.0).unjudged();
  const auto y = lipschitz(x, kSteepest, [](Real v) { return v * normal_cdf(v); });
  return with_error(f, y, f.roundings(24, 5),
                    f.roundings(12, 1) * std::clamp<Real>(-x.low(), 0, kSaturated));
}

template <typename Real>
Ball<Real> gelu_slope(const Format<Real>& f, Ball<Real> dy, Ball<Real> x) {
  constexpr Real kDensity = std::numbers::inv_sqrtpi_v<Real> / std::numbers::sqrt2_v<Real>;
  const Ball<Real> slope =
      lipschitz(x, 0.8, [](Real v) { return normal_cdf(v) + v * kDensity * std::exp(-v * v / 2); });
  return slope.widened(f.roundings(32, 4))
      .judged_if(x.size() * std::max(x.size(), 2 * dy.size()) < f.max_finite);
}

/// A factor that takes the place of a sigmoid's 0, so that −Infinity gives NaN as the formula does.
/// It is chosen in float32, where a vector holds twice as many.
[[gnu::always_inline]] inline float zeroed_below(float x, float limit) {
  return x < limit ? x * 0 : x;
}

[[gnu::always_inline]] inline double narrow_silu(float x) {
  return zeroed_below(x, -200) * float_maths::sigmoid(x);
}

/// (1 + tanh(u))/2 is sigmoid(2u), which does not cancel. This is 2u.
[[gnu::always_inline]] inline double gelu_logit(double x) {
  constexpr double kFactor = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * std::fma(kFactor * 0.044715, x * x, kFactor);
}

[[gnu::always_inline]] inline double narrow_gelu_tanh(float x) {
  const double logit = gelu_logit(float_maths::bounded(x, 16.0F));
  const float_maths::Power power = float_maths::power_of_two(logit, std::numbers::log2e);
  return zeroed_below(x, -16) * (power.above() / (power.above() + power.below()));
}

}  // namespace

std::vector<OpRecord> activation_records() {
  return {
      {"leaky_relu",
       elementwise<FloatTypes>([](auto x, auto alpha) { return x > 0 ? x : alpha * x; }, {"alpha"}),
       leaky_relu_bound,
       [](const Backward& s) { return kinked_at_zero(s, s.attrs.at("alpha").number(), 2); }},
      {"sigmoid",
       maths([](float x) { return float_maths::sigmoid(x); },
             [](double x) { return wide_sigmoid(x); }),
       derived_bound<1>([](const auto& f, auto x) { return sigmoid(f, x); }),
       smooth(8, [](const auto& f, auto x) { return sigmoid(f, x) * (1 - sigmoid(f, x)); })},
      {"softplus",
       maths([](float x) { return float_maths::softplus(x); },
             [](double x) { return larger(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }),
       derived_bound<1>([](const auto& f, auto x) { return softplus(f, x); }),
       smooth(8, [](const auto& f, auto dy, auto x) { return softplus_slope(f, dy, x); })},
      {"elu",
       maths([](float x) { return x >= 0 ? x : float_maths::expm1(x); },
             [](double x) { return x > 0 ? x : std::expm1(x); }),
       derived_bound<1>([](const auto& f, auto x) { return elu(f, x); }),
       smooth(2, [](const auto& f, auto x) { return elu_slope(f, x); })},
      {"gelu",
       maths([](float x) { return float_maths::gelu(x); }, [](double x) { return wide_gelu(x); }),
       derived_bound<1>([](const auto& f, auto x) { return gelu(f, x); }),
       smooth(8, [](const auto& f, auto dy, auto x) { return gelu_slope(f, dy, x); })},
      {"silu",
       maths([](float x) { return narrow_silu(x); }, [](double x) { return x * wide_sigmoid(x); }),
       kFromBody, kFromBody},
      {"swiglu",
       maths([](float gate, float up) { return narrow_silu(gate) * up; },
             [](double gate, double up) { return gate * wide_sigmoid(gate) * up; }),
       kFromBody, kFromBody},
      {"gelu_tanh",
       maths([](float x) { return narrow_gelu_tanh(x); },
             [](double x) { return x * wide_sigmoid(gelu_logit(x)); }),
       kFromBody, kFromBody},
  };
}

}  // namespace kernelgate::reference
