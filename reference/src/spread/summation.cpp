#include "spread/summation.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <vector>

namespace kernelgate::reference {
namespace {

/// Truncating after each block of 32 terms loses this much for each term, over u·range. Tensor
/// cores truncate only sums that are wider than their operands.
double truncation(const Format<double>& accumulator) {
  return accumulator.is_narrow() ? 0 : 0.36 / 32;
}

/// How far the prefixes of a sum reach when its terms come in a random order.
double shuffled_range(double magnitude, double count) {
  return std::min(magnitude, 1.5 * magnitude / std::sqrt(count));
}

/// What a term gains when it is added to a partial sum whose ULP is `grid`. That does not depend on
/// the sum, so terms that gain or lose alike do so in any order.
double gain(double term, double grid) {
  const double shift = grid * 0x1.8p52;
  return ((term + shift) - shift) - term;
}

/// Deals `of(term)` to `kLanes` lanes, and adds up the sizes of their sums. No number of lanes that
/// divides `kLanes` parts the signs further.
template <size_t kLanes, typename Of = std::identity>
double parted_size(std::span<const double> terms, const Of& of = {}) {
  std::array<double, kLanes> sums{};
  for (size_t first = 0; first < terms.size(); first += kLanes) {
    const size_t count = std::min(kLanes, terms.size() - first);
    for (size_t i = 0; i < count; ++i) sums[i] += of(terms[first + i]);
  }
  double size = 0;
  for (const double sum : sums) size += std::abs(sum);
  return size;
}

/// The largest sum of a lane, where the terms' signs have a period.
double lane_peak(std::span<const double> terms, Lanes lanes) {
  const double peak = std::max(parted_size<2>(terms) / 2, parted_size<256>(terms) / 32);
  if (lanes == Lanes::PowerOfTwo) return std::max(peak, parted_size<16>(terms) / 3);
  return std::max({peak, parted_size<48>(terms) / 3, parted_size<35>(terms) / 5});
}

/// The most that the terms gain or lose in a row, on `grid` and on the next two finer ones.
double widest_drift(std::span<const double> terms, double grid) {
  std::array<double, 3> drift{};
  std::array<double, 3> widest{};
  const std::array<double, 3> grids{grid, grid / 2, grid / 4};
  for (const double term : terms) {
    for (size_t k = 0; k < grids.size(); ++k) {
      drift[k] += gain(term, grids[k]);
      widest[k] = std::max(widest[k], std::abs(drift[k]));
    }
  }
  return *std::max_element(widest.begin(), widest.end());
}

/// `squares` sums those of the partial sums in the order that has been tried.
Course<double> course_from(const Format<double>& accumulator, double count, double squares,
                           double range, double peak, double drift) {
  // In another order they may grow steadily to the peak.
  const double size = std::sqrt(std::max(squares, count * peak * peak / 3));
  return {peak, accumulator.u * kRandomRounding * size,
          std::max(accumulator.u * range * count * truncation(accumulator), drift / 2)};
}

}  // namespace

Course<double> course_of(const Format<double>& accumulator, std::span<const double> terms,
                         Lanes lanes) {
  double sum = 0;
  double high = 0;
  double low = 0;
  double magnitude = 0;
  double prefixes = 0;
  double squares = 0;
  int64_t nonzero = 0;
  for (const double term : terms) {
    if (term == 0) continue;
    sum += term;
    prefixes += sum;
    squares += sum * sum;
    high = std::max(high, sum);
    low = std::min(low, sum);
    magnitude += std::abs(term);
    ++nonzero;
  }
  const Course<double> worst = worst_course(accumulator, nonzero, sum, magnitude);
  if (nonzero <= kShortSum) return worst;

  const auto count = static_cast<double>(nonzero);
  const double range = std::max(high - low, shuffled_range(magnitude, count));
  const double peak = std::min(worst.peak, std::max(range, lane_peak(terms, lanes)));
  const double grid = accumulator.ulp(peak);
  double drift = widest_drift(terms, grid);
  if (peak > 2 * range) {
    // Lanes of different sizes have different grids, so their gains need not cancel.
    const auto lanes_drift = [&](double lane_grid) {
      return parted_size<60>(terms, [lane_grid](double term) { return gain(term, lane_grid); });
    };
    drift = std::max({drift, lanes_drift(grid) / 2, lanes_drift(2 * grid) / 3});
  }
  const double reversed_squares = squares - 2 * sum * prefixes + count * sum * sum;
  return course_from(accumulator, count, std::max(squares, reversed_squares), range, peak, drift);
}

Course<long double> course_of(const Format<long double>& accumulator,
                              std::span<const long double> terms, Lanes /*lanes*/) {
  long double magnitude = 0;
  for (const long double term : terms) magnitude += std::abs(term);
  return worst_course(accumulator, std::ssize(terms),
                      std::accumulate(terms.begin(), terms.end(), 0.0L), magnitude);
}

void Prefixes::add(double term) {
  if (term == 0 || !std::isfinite(term)) return;
  ++count_;
  sum_ += term;
  squares_ += sum_ * sum_;
  high_ = std::max(high_, sum_);
  low_ = std::min(low_, sum_);
  drift_ += gain(term, accumulator_->ulp(high_ - low_));
  // A sum that keeps returning to zero rounds on a finer grid in between.
  rounded_sum_ = accumulator_->nearest(rounded_sum_ + term);
  widest_drift_ = std::max({widest_drift_, std::abs(drift_), std::abs(rounded_sum_ - sum_)});
}

Course<double> Prefixes::course() const {
  // A scan adds runs of neighbours, and none of those sums to more than the range.
  const double range = high_ - low_;
  return course_from(*accumulator_, static_cast<double>(count_), squares_, range, range,
                     widest_drift_);
}

Course<double> course_of(const Format<double>& accumulator, const ProductSum& sum) {
  const auto k = static_cast<double>(sum.roundings);
  const double shuffled = shuffled_range(sum.magnitude, static_cast<double>(sum.terms));
  const double range = std::max(sum.range, shuffled);
  // Lanes may part the signs, and then the roundings of terms that repeat agree.
  const double repeating = 0.09 * k * std::sqrt(sum.repeats) * sum.magnitude;
  if (sum.shrinkage) {
    return {sum.magnitude, accumulator.u * kRandomRounding * std::sqrt(k / 3) * range,
            std::max(2 * accumulator.u * repeating, *sum.shrinkage * range / 2)};
  }
  // Terms of one sign are absorbed, or truncated, all the same way.
  const double one_sign = kAgreeingRounding * k * range * range / sum.magnitude;
  // Tensor cores truncate as few as 4 products at a time, and any order may sort the signs.
  // A sum that an outlier has made large may be so from its first term on.
  const double outlier = std::max(sum.largest - std::max(3 * shuffled, range / 3), 0.0);
  const double truncated = 4 * truncation(accumulator) * k * (range + outlier);
  const double parted = accumulator.is_narrow() ? 0 : 0.09 * sum.magnitude;
  return {std::min(sum.magnitude, 2 * range),
          accumulator.u * std::sqrt(k) * std::max(kRandomRounding * range, parted),
          accumulator.u * std::max({one_sign, repeating, truncated})};
}

double running_mean_spread(const Format<double>& accumulator, std::span<const double> terms) {
  double sum = 0;
  double count = 0;
  double mean = 0;
  double widest = 0;
  for (const double term : terms) {
    const double share = 1 / ++count;
    sum += term;
    mean = accumulator.nearest(mean + (term - mean) * share);
    // An early error weighs less in the end.
    widest = std::max(widest, std::abs(mean * count - sum));
  }
  return widest / count / 2;
}

double product_spread(const Format<double>& format, std::span<const double> factors) {
  double spread = format.u * 0.5 * std::sqrt(static_cast<double>(factors.size()));
  // Factors that repeat, or are near 1, round alike. So try it, in each number of lanes.
  for (size_t lanes = 1; lanes < factors.size(); lanes *= 2) {
    std::vector<double> products(factors.begin(), factors.begin() + lanes);
    double drift = 0;
    for (size_t i = lanes; i < factors.size(); ++i) {
      double& product = products[i & (lanes - 1)];
      const double exact = product * factors[i];
      product = format.nearest(exact);
      if (exact != 0) drift += (product - exact) / exact;
      spread = std::max(spread, std::abs(drift) / 2);
    }
  }
  return spread;
}

}  // namespace kernelgate::reference
