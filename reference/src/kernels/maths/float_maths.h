// Elementary functions in double precision, good to about 2^-28: enough for float32 results well
// within 1 ULP. They have no branches or tables, and fuse only by std::fma, so loops over them
// vectorise and give the same bits everywhere. Past float32's range they saturate instead of
// overflowing.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/maths/approximations.h"

namespace kernelgate::reference::float_maths {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
/// Adding this rounds to a whole number, which the low bits of the sum then hold.
inline constexpr double kRounder = 0x1.8p52;

/// Horner's scheme. A loop over elements has enough independent work to hide its chain.
template <size_t kTerms>
[[gnu::always_inline]] inline double polynomial(const std::array<double, kTerms>& terms, double x) {
  double sum = terms.back();
#pragma GCC unroll 8
  for (size_t i = 2; i <= kTerms; ++i) sum = std::fma(sum, x, terms[kTerms - i]);
  return sum;
}

/// x held to [-limit, limit], a NaN kept. Given a constant to select, GCC would compute all that
/// follows for it apart, and blend every step.
template <typename Float>
[[gnu::always_inline]] inline Float bounded(Float x, Float limit) {
  return std::abs(x) > limit ? std::copysign(limit, x) : x;
}

[[gnu::always_inline]] inline float positive_part(float x) { return x < 0 ? 0 : x; }

/// The number scale * (even + odd) / (even - odd). It is kept apart so that a formula built on it
/// needs only one division.
struct Power {
  double scale;
  double even;
  double odd;

  double above() const { return scale * (even + odd); }
  double below() const { return even - odd; }
  double value() const { return above() / below(); }
};

/// 2^(x * factor), for an exponent under 1000 in size.
[[gnu::always_inline]] inline Power power_of_two(double x, double factor = 1) {
  constexpr double kBiasedRounder = kRounder + 1023;
  const double rounded = std::fma(x, factor, kBiasedRounder);
  const double rest = std::fma(x, factor, -(rounded - kBiasedRounder));  // -0 stays so.
  return {std::bit_cast<double>(std::bit_cast<uint64_t>(rounded) << 52),
          polynomial(kExp2Below, rest * rest), rest * polynomial(kExp2Above, rest * rest)};
}

[[gnu::always_inline]] inline Power power_of_e(float x) {
  return power_of_two(bounded(x, 200.0F), std::numbers::log2e);
}

[[gnu::always_inline]] inline double exp(float x) { return power_of_e(x).value(); }

[[gnu::always_inline]] inline double expm1(float x) {
  const Power power = power_of_e(x);
  // With the signs this way round, -0 gives -0.
  return ((power.scale + 1) * power.odd - (1 - power.scale) * power.even) / power.below();
}

[[gnu::always_inline]] inline double sigmoid(float x) {
  const Power power = power_of_e(x);
  return power.above() / (power.above() + power.below());
}

[[gnu::always_inline]] inline double softplus(float x) {
  const Power small = power_of_e(-std::abs(x));
  const double s = small.above() / (small.above() + 2 * small.below());
  return positive_part(x) + s * polynomial(kLongLog, s * s);
}

[[gnu::always_inline]] inline double tanh(float x) {
  const double near = bounded(x, 9.5F);  // From here on it rounds to 1.
  return near * polynomial(kTanhAbove, near * near) / polynomial(kTanhBelow, near * near);
}

/// The number mantissa * 2^exponent, with the mantissa between the square roots of 1/2 and 2.
template <typename Float>
struct Scientific {
  Float mantissa;
  Float exponent;
};

/// For a positive, normal x. Any other gives some finite number.
template <typename Float>
[[gnu::always_inline]] inline Scientific<Float> scientific(Float x) {
  using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;
  constexpr int kShift = std::numeric_limits<Float>::digits - 1;
  constexpr auto kOne = std::bit_cast<Bits>(Float{1});
  constexpr auto kLeast = std::bit_cast<Bits>(std::numbers::sqrt2_v<Float> / 2);
  constexpr auto kUnitSpacing = static_cast<Float>(Bits{1} << kShift);
  const auto bits = std::bit_cast<Bits>(x);
  const Bits biased = (bits + (kOne - kLeast)) >> kShift;
  return {std::bit_cast<Float>(bits + kOne - (biased << kShift)),
          std::bit_cast<Float>(biased | std::bit_cast<Bits>(kUnitSpacing)) -
              (kUnitSpacing + (kOne >> kShift))};
}

/// log((1 + excess) * 2^exponent)
template <size_t kTerms>
[[gnu::always_inline]] inline double logarithm(const std::array<double, kTerms>& terms,
                                               double excess, double exponent) {
  const double s = excess / (excess + 2);
  return exponent * std::numbers::ln2 + s * polynomial(terms, s * s);
}

/// `exponent`, or the logarithm itself where x is not a positive number.
[[gnu::always_inline]] inline float exponent_or_limit(float x, float exponent) {
  const float limit = x == 0 ? -INFINITY : NAN;
  return exponent + (x > 0 ? 0 : limit) + (x < INFINITY ? 0 : x);
}

template <size_t kTerms>
[[gnu::always_inline]] inline double log_by(const std::array<double, kTerms>& terms, float x) {
  const bool subnormal = x < 0x1p-126F;
  const Scientific<float> parts = scientific(subnormal ? x * 0x1p24F : x);
  const float exponent = subnormal ? parts.exponent - 24 : parts.exponent;
  return logarithm(terms, parts.mantissa - 1, exponent_or_limit(x, exponent));
}

[[gnu::always_inline]] inline double log(float x) { return log_by(kLog, x); }

[[gnu::always_inline]] inline double log1p(float x) {
  const Scientific<double> parts = scientific(1 + double{x});
  // Only beside 1 does the rounding of the sum matter.
  const double excess = parts.exponent == 0 ? x : parts.mantissa - 1;
  return std::copysign(logarithm(kLog, excess, parts.exponent + exponent_or_limit(1 + x, 0)),
                       double{x});
}

[[gnu::always_inline]] inline double pow(float x, float y) {
  const double exponent = (y * std::numbers::log2e) * log_by(kFineLog, std::abs(x));
  const double magnitude = power_of_two(bounded(exponent, 300.0)).value();
  const bool whole = std::rint(y) == y;
  const bool odd = whole & (std::rint(y / 2) * 2 != y);
  const float sign = odd ? std::copysign(1.0F, x) : 1;
  const float factor = ((x < 0) & (x > -INFINITY) & !whole) ? NAN : sign;
  // These hold even beside a NaN, and would otherwise come to 0 * Infinity.
  const bool unit = (y == 0) | (std::abs(x) == 1);
  return (unit ? 1 : magnitude) * factor;
}

[[gnu::always_inline]] inline double rsqrt(float x) {
  const float estimate = 1 / std::sqrt(x);
  const double wide = estimate;
  // One Newton step. It is NaN only where the estimate is exact: at 0, Infinity and NaN.
  const double factor = 1.5 - (0.5 * x) * (wide * wide);
  return wide * (factor > 0.5 ? factor : 0.5);
}

[[gnu::always_inline]] inline double erf(float x) {
  const double near = bounded(x, 4.0F);  // From here on it rounds to 1.
  return near * polynomial(kErfAbove, near * near) / polynomial(kErfBelow, near * near);
}

[[gnu::always_inline]] inline double gelu(float x) {
  const double distance = std::abs(bounded(x, 16.0F));
  const Power density = power_of_two(distance * distance, -std::numbers::log2e / 2);
  const double shortfall = distance * polynomial(kNormalTailAbove, distance) * density.above() /
                           (polynomial(kNormalTailBelow, distance) * density.below());
  return positive_part(x) - shortfall;
}

[[gnu::always_inline]] inline double atan2(float y, float x) {
  const float rise = std::abs(y);
  const float run = std::abs(x);
  // Two zeros lie on the axis, and two infinities on the diagonal.
  const bool tied = rise == run;
  const float shorter = tied ? (rise == 0 ? 0.0F : 1.0F) : (rise > run ? run : rise);
  const float longer = tied ? 1.0F : (rise > run ? rise : run);
  const double slope = double{shorter} / longer;
  const double octant = slope * polynomial(kArctangentAbove, slope * slope) /
                        polynomial(kArctangentBelow, slope * slope);
  // The angle is a whole number of right angles, plus or minus that.
  const float side = std::copysign(1.0F, x);
  const float right_angles = rise > run ? 1 : 1 - side;
  const float direction = rise > run ? -side : side;
  return std::copysign(right_angles * (std::numbers::pi / 2) + direction * octant, double{y});
}

struct SinCos {
  double sin;
  double cos;
};

inline constexpr float kLargestPlainAngle = 0x1p20F;

/// sin(x + offset * pi). Half turns times the 32-bit head of pi are exact.
[[gnu::always_inline]] inline double shifted_sine(double x, double offset) {
  constexpr double kPiHigh = 0x1.921fb544p+1;
  constexpr double kPiLow = 0x1.0b4611a626331p-33;
  const double rounded = (x * std::numbers::inv_pi + offset) + kRounder;
  const double half_turns = (rounded - kRounder) - offset;
  const double rest = (x - half_turns * kPiHigh) - half_turns * kPiLow;
  const double sine = rest * polynomial(kSine, rest * rest);
  return std::bit_cast<double>(std::bit_cast<uint64_t>(sine) ^
                               (std::bit_cast<uint64_t>(rounded) << 63));
}

/// For |x| <= kLargestPlainAngle. The compiler drops a part that is not used.
[[gnu::always_inline]] inline SinCos sin_cos(double x) {
  return {shifted_sine(x, 0), shifted_sine(x, 0.5)};
}

/// For |x| > kLargestPlainAngle, by Payne and Hanek's method: only a window of the bits of 1/2pi
/// reaches the fraction of a turn.
inline SinCos sin_cos_of_huge(float x) {
  static constexpr std::array<uint64_t, 5> kTurnsPerRadian{
      0x0, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158};
  if (std::isinf(x)) return {kNaN, kNaN};
  const auto bits = std::bit_cast<uint32_t>(std::abs(x));
  const uint32_t mantissa = (bits & 0x7fffffU) | 0x800000U;
  const uint32_t start = (bits >> 23) - 150 + 64;
  const uint64_t* words = &kTurnsPerRadian[start / 64];
  const __uint128_t window = ((__uint128_t{words[0]} << 64 | words[1]) << start % 64) |
                             (__uint128_t{words[2]} << start % 64 >> 64);
  const __uint128_t turn = window * mantissa;
  const auto quadrant = static_cast<unsigned>((turn + (__uint128_t{1} << 125)) >> 126);
  const auto past_quadrant = static_cast<int64_t>(turn >> 62);
  const SinCos rest = sin_cos(static_cast<double>(past_quadrant) * (std::numbers::pi * 0x1p-65));
  const std::array<double, 4> sines{rest.sin, rest.cos, -rest.sin, -rest.cos};
  return {x < 0 ? -sines[quadrant] : sines[quadrant], sines[(quadrant + 1) % 4]};
}

}  // namespace kernelgate::reference::float_maths
