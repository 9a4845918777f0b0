// What honest summation costs: in any order that does not look at the data, rounding to nearest or
// truncating blocks. docs/accuracy.md derives the figures.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bounds/ball.h"

namespace kernelgate::reference {

/// A sum of up to this many terms may take any order at all.
inline constexpr int64_t kShortSum = 16;

/// The spread of one rounding, over u times the number rounded. It is 0.58 just past a power of
/// two, and half that just before one.
inline constexpr double kRandomRounding = 0.62;
/// The same for each rounding of a growing sum, where all go one way and so add up to 0.36 each.
inline constexpr double kAgreeingRounding = 0.15;

/// How a sum runs.
template <typename Real>
struct Course {
  Real peak = 0;    ///< The size of the largest partial sum.
  Real random = 0;  ///< The spread of the roundings that are independent,
  Real biased = 0;  ///< and of those that agree.

  Real spread() const { return std::max(random, biased); }
  /// For an error that a whole row shares, and that so has no others to average with.
  Real shared_spread() const { return std::max(static_cast<Real>(1.6) * random, biased); }
};

/// For the worst order, where the terms of one sign come first. It suits short sums, and float64,
/// whose faults are all far larger.
template <typename Real>
Course<Real> worst_course(const Format<Real>& accumulator, int64_t roundings, Real total,
                          Real magnitude) {
  const Real peak = (magnitude + (std::isfinite(total) ? std::abs(total) : magnitude)) / 2;
  const auto k = static_cast<double>(roundings);
  return {peak, accumulator.u * peak * kRandomRounding * std::sqrt(k),
          accumulator.u * peak * kAgreeingRounding * k};
}

/// The numbers of lanes to which a kernel may deal its terms.
enum class Lanes { Any, PowerOfTwo };

/// From the terms themselves, which are finite.
Course<double> course_of(const Format<double>& accumulator, std::span<const double> terms,
                         Lanes lanes = Lanes::Any);
Course<long double> course_of(const Format<long double>& accumulator,
                              std::span<const long double> terms, Lanes lanes = Lanes::Any);

/// A sum whose every prefix is a result.
class Prefixes {
 public:
  explicit Prefixes(const Format<double>& accumulator) : accumulator_(&accumulator) {}

  void add(double term);
  Course<double> course() const;

 private:
  const Format<double>* accumulator_;
  int64_t count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double rounded_sum_ = 0;
  double high_ = 0;
  double low_ = 0;
  double drift_ = 0;
  double widest_drift_ = 0;
};

/// What is known of a sum of products without its terms.
struct ProductSum {
  int64_t terms;
  int64_t roundings;
  double magnitude;
  double range;    ///< Of a few of its prefixes, and of 0.
  double largest;  ///< The size of the largest run of terms between those.
  double repeats;  ///< The chance that two of its terms have the same size.
  /// Given only where its terms have one sign, and vary too freely to round alike. Then truncation
  /// alone gives a bias, and this is the relative one that the back end shows.
  std::optional<double> shrinkage;
};

Course<double> course_of(const Format<double>& accumulator, const ProductSum& sum);

/// The course of a mean's sum, in units of the mean. The terms may be divided first.
template <typename Real>
Course<Real> mean_course(const Format<Real>& accumulator, std::vector<Real> terms,
                         Lanes lanes = Lanes::Any) {
  const auto count = static_cast<Real>(terms.size());
  const Course<Real> last = course_of(accumulator, terms, lanes);
  for (Real& term : terms) term = accumulator.nearest(term / count);
  return {last.peak / count, last.random / count,
          std::max(last.biased / count, course_of(accumulator, terms, lanes).biased)};
}

/// The spread of a mean that is kept as it goes, as in Welford's method.
double running_mean_spread(const Format<double>& accumulator, std::span<const double> terms);

/// The relative spread of a product of normal numbers that is rounded to `format` as it goes.
double product_spread(const Format<double>& format, std::span<const double> factors);

}  // namespace kernelgate::reference
