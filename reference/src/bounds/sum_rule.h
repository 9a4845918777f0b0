// The sum rule: what any order of additions can cost.
#pragma once

#include <atomic>
#include <string>

#include "bounds/estimate.h"
#include "spread/summation.h"

namespace kernelgate::reference {

/// What the rule needs to know of one element's terms.
template <typename Real>
struct Terms {
  Real total = 0;
  Real magnitude = 0;                  ///< The sum of the finite terms' sizes.
  Real carried = 0;                    ///< The sum of the radii.
  double quantum = kInfinity<double>;  ///< A power of two that divides every finite term.

  void add(Ball<Real> term) {
    total += term.value;
    carried += term.radius;
    if (!term.finite()) return;
    magnitude += term.size();
    const auto size = static_cast<double>(term.size());
    quantum = std::min(quantum, size == 0 ? kInfinity<double> : lowest_bit(size));
  }
};

/// How many roundings a sum may take, and their relative cost.
template <typename Real>
struct Roundings {
  int64_t count;
  Real growth;
};

/// An output whose elements are sums. Threads may set different parts at once.
template <typename Real>
class Sums {
 public:
  Sums(const Context& context, const TensorType& type)
      : accumulator(context.accumulator<Real>(type.dtype)),
        output_(context.format<Real>(type.dtype)),
        result_(make_spread_balls(context, type, {})),
        out_(result_) {}

  /// Uninitialised, and so of use as scratch until the part is set.
  const Balls<Real>& planes() const { return std::get<Balls<Real>>(result_.content); }

  Roundings<Real> roundings(int64_t count) const {
    return {std::max<int64_t>(count, 0), std::min(accumulator.growth(count), kMostGrowth)};
  }
  Roundings<Real> one_more(Roundings<Real> k) const {
    return {k.count + 1, std::min(k.growth + accumulator.u * (1 + k.growth), kMostGrowth)};
  }

  /// `sharper(accumulator)` gives the course of a long sum, and is called only where that matters.
  template <typename Sharper>
  void set_sum(int64_t part, const Terms<Real>& terms, Roundings<Real> k, const Sharper& sharper) {
    const auto [sum, spread] = accumulated(terms, k, is_exact(terms), sharper);
    out_.set(part, output_.round_once(sum), spread);
  }

  /// The sum over its count, with `ulps` more for the division, be it done last or on each term.
  template <typename Sharper>
  void set_mean(int64_t part, const Terms<Real>& terms, Roundings<Real> k, double ulps,
                const Sharper& sharper) {
    const auto count = static_cast<Real>(k.count + 1);
    // Terms that are divided first still sum exactly only if the count is a power of two.
    const bool sums_exactly = is_exact(terms);
    const bool exact = sums_exactly && (std::has_single_bit(static_cast<uint64_t>(k.count + 1)) ||
                                        terms.magnitude == 0);
    // Such terms are often periodic, and a lane for each of them could lose most of the mean.
    const Lanes lanes = sums_exactly ? Lanes::PowerOfTwo : Lanes::Any;
    const auto [sum, spread] =
        accumulated(terms, k, exact, [&](const auto& format) { return sharper(format, lanes); });
    const Ball<Real> mean = sum / count;
    if (terms.magnitude + terms.carried == 0) return out_.set(part, mean, 0);
    const Real on_each_term =
        accumulator.u * ulps * terms.magnitude / count + accumulator.underflow * count;
    const Real division = ulps * output_.ulp(mean.size()) + on_each_term;
    const Ball<Real> y = output_.round(mean.widened(on_each_term), ulps + 0.5, ulps + 0.5);
    out_.set(part, spread < kInfinity<Real> ? y : reaching_infinity(y),
             spread / count + division / 3);
  }

  Estimate finish() {
    result_.reason = all_exact_ ? "the inputs sum exactly" : "the rounding of a sum in any order";
    result_.zero_sign_free = true;
    result_.noise.cancels = all_cancel_;
    return std::move(result_);
  }

  const Format<Real> accumulator;

 private:
  /// Rounding at most doubles what a term adds, so even a sum of long sums is within this.
  static constexpr Real kMostGrowth = 3;

  struct Accumulated {
    Ball<Real> ball;
    Real spread;
  };

  /// Whether the accumulator holds every partial sum.
  bool is_exact(const Terms<Real>& terms) const {
    return terms.carried == 0 && terms.magnitude * accumulator.u <= terms.quantum &&
           terms.quantum >= accumulator.underflow && terms.magnitude <= accumulator.max_finite;
  }

  bool cancels(const Terms<Real>& terms, Roundings<Real> k) const {
    const Real term = terms.magnitude / std::sqrt(static_cast<double>(k.count + 1));
    return !(std::abs(terms.total) >
             2 * std::max(output_.u * term, output_.maths_u * terms.magnitude));
  }

  template <typename Sharper>
  Accumulated accumulated(const Terms<Real>& terms, Roundings<Real> k, bool exact,
                          const Sharper& sharper) {
    const Ball<Real> total(terms.total, terms.carried);
    if (!exact && all_exact_.load(std::memory_order_relaxed)) all_exact_ = false;
    if (all_cancel_.load(std::memory_order_relaxed) && !cancels(terms, k)) all_cancel_ = false;
    if (exact || k.count == 0 || std::isnan(terms.total)) return {total, 0};

    const Real reach = terms.magnitude + terms.carried;
    const Real underflow = static_cast<Real>(k.count) * accumulator.underflow;
    const Ball<Real> sum = total.widened(k.growth * reach + underflow);
    const bool fits = reach * (1 + k.growth) < accumulator.overflow;
    Course<Real> course = worst_course(accumulator, k.count, terms.total, terms.magnitude);
    if constexpr (std::is_same_v<Real, double>) {
      const bool matters = out_.has_spread() || !fits;
      if (matters && k.count > kShortSum && total.finite() && terms.magnitude > 0)
        course = sharper(accumulator);
    }
    const Real peak = (course.peak + terms.carried) * (1 + std::min<Real>(k.growth, 1));
    if (fits || (k.count > kShortSum && peak < accumulator.overflow)) {
      return {sum, course.spread() + underflow / 3};
    }
    return {overflowing(sum, terms), kInfinity<Real>};
  }

  /// A 16-bit accumulator may give an infinity, but NaN only if the terms of both signs overflow.
  Ball<Real> overflowing(Ball<Real> sum, const Terms<Real>& terms) const {
    const Real other_sign = terms.magnitude - std::abs(terms.total) + 2 * terms.carried;
    if (!accumulator.is_narrow() || !sum.finite() || !(other_sign < accumulator.overflow)) {
      return sum.unjudged();
    }
    return reaching_infinity(sum);
  }

  Ball<Real> reaching_infinity(Ball<Real> x) const {
    return {x.value, std::max(x.radius, output_.overflow * (1 + output_.u) - x.size())};
  }

  Format<Real> output_;
  Estimate result_;
  BallWriter<Real> out_;
  std::atomic<bool> all_exact_ = true;
  std::atomic<bool> all_cancel_ = true;
};

}  // namespace kernelgate::reference
