#include "bounds/approximate_products.h"

#include <algorithm>
#include <utility>

#include "bounds/deviation.h"
#include "spread/summation.h"

namespace kernelgate::reference {
namespace {

/// TF32 is float32 without its last 13 bits.
class Tf32 {
 public:
  static constexpr double kRoundoff = 0x1p-11;

  double truncated(double x) const { return x - std::fmod(x, spacing(x)); }
  /// Ties go away from zero.
  double nearest(double x) const { return truncated(x + std::copysign(spacing(x) / 2, x)); }
  double nearest_even(double x) const { return x - std::remainder(x, spacing(x)); }
  /// The size of `x`, and the most that shortening it can cost.
  double reach(Ball<double> x) const {
    const double size = x.size() + x.radius;
    if (nearest(size) > float32_.max_finite) return kInfinity<double>;
    return size + (x.exact() ? size - truncated(size) : spacing(size));
  }

 private:
  double spacing(double x) const { return 0x1p13 * float32_.ulp(std::abs(x)); }

  Format<double> float32_{DType::Float32};
};

/// How much of `errors` the back end's result shows, from 0 to 1, by least squares.
double share_shown(const Tensor& observed, const double* totals, const double* errors,
                   const double* variances) {
  double along = 0;
  double whole = 0;
  for (int64_t i = 0; i < observed.size(); ++i) {
    const double product = (observed.data<float>()[i] - totals[i]) * errors[i] / variances[i];
    if (!std::isfinite(product)) continue;
    along += product;
    whole += errors[i] * errors[i] / variances[i];
  }
  return along > 0 ? std::min(along / whole, 1.0) : 0;
}

/// A matmul may round this many partial sums. Odd, for the sake of data with a period.
constexpr int64_t kMostPartialSums = 17;

/// The runs into which a sum is split, and the running totals of those.
struct Partials {
  double total = 0;
  double sizes = 0;           ///< Of the runs.
  double squares = 0;         ///< Of the runs.
  double prefixes = 0;        ///< The sum of the running totals,
  double prefix_squares = 0;  ///< and of their squares.

  void add(double run) {
    total += run;
    sizes += std::abs(run);
    squares += run * run;
    prefixes += total;
    prefix_squares += total * total;
  }

  /// Over the unit roundoff. `term_squares` stands for runs that are cut at other places.
  double spread(double runs, double term_squares, double u) const {
    const double of_runs = std::max(squares, term_squares);
    const double backwards = prefix_squares - 2 * total * prefixes + (runs + 1) * total * total;
    const double of_totals = std::max({prefix_squares, backwards, runs * of_runs / 4});
    // Runs that differ by less than the total's ULP round alike.
    const bool agree = squares * runs <= total * total * (1 + u * u * runs * runs / 4);
    return std::max(0.45 * std::sqrt(of_totals + of_runs),
                    agree ? kAgreeingRounding * runs * std::abs(total) : 0);
  }
};

/// How many times a rounding in the transformed domain counts in the worst output of a tile, in
/// two dimensions: Σ A²·|G|²·|B|²/3 over the rows of Lavin and Gray's matrices.
constexpr double kGainOfSmallTiles = 1.7;  // F(2×2, 3×3)
constexpr double kGainOfLargeTiles = 32;   // F(4×4, 3×3)
/// F(6×6, 3×3), whose corners are far worse than the rest. It is used only in float32.
constexpr double kGainOfLargestTiles = 3 * kGainOfLargeTiles;

/// Calls `visit(first)` with the first pixel of each image and channel.
template <typename Visit>
void for_each_channel(const Span3& span, const Visit& visit) {
  parallel_for(span.outer * span.inner, 16 * span.length, [&](int64_t first, int64_t last) {
    for (int64_t k = first; k < last; ++k) {
      visit(k / span.inner * span.length * span.inner + k % span.inner);
    }
  });
}

/// An operand's squares as a transform mixes them: level over each image and channel, and high
/// enough for a tile that holds the largest. `scale` is set to their unit, which keeps them in
/// range.
Plane levels_of(const Context& context, const Estimate& x, const Span3& span, double& scale) {
  constexpr double kShareOfLargest = 0.12;
  Plane plane = plane_of(context, x, [](Ball<double> ball) {
    return ball.finite() ? ball.size() + ball.radius : kInfinity<double>;
  });
  double* const sizes = plane.tensor.data<double>();
  scale = std::numeric_limits<double>::min();
  for (const double size : std::span(sizes, x.type.size())) {
    if (size < kInfinity<double>) scale = std::max(scale, size);
  }
  for_each_channel(span, [&](int64_t first) {
    double sum = 0;
    double largest = 0;
    for (int64_t k = 0; k < span.length; ++k) {
      const double size = sizes[first + k * span.inner] / scale;
      sum += size * size;
      largest = std::max(largest, size * size);
    }
    const double level =
        std::max(sum / static_cast<double>(span.length), kShareOfLargest * largest);
    for (int64_t k = 0; k < span.length; ++k) sizes[first + k * span.inner] = level;
  });
  return plane;
}

}  // namespace

Estimate with_tf32_operands(const Context& context, const Contraction<double>& c, Estimate y) {
  if (!context.approximations.tf32 || context.computing || c.output.dtype != DType::Float32 ||
      c.output.size() == 0) {
    return y;
  }
  const Tf32 tf32;
  const auto plain = sums_of_reaches(context, c);
  const auto reach = sums_after(context, c, [&](Ball<double> x) { return tf32.reach(x); });
  const auto errors_after = [&, totals = std::get<Balls<double>>(y.content).value](auto shorten) {
    auto errors = sums_after(context, c, [&](Ball<double> x) { return (tf32.*shorten)(x.value); });
    for (int64_t i = 0; i < c.output.size(); ++i) errors[i] -= totals[i];
    return errors;
  };
  if (!has_spread(y)) {
    return deviating<double>(context, std::move(y), "--allow tf32", [&](int64_t i, Ball<double>) {
      return Deviation<double>{reach[i] - plain[i]};
    });
  }
  const auto of_truncation = errors_after(&Tf32::truncated);
  const auto of_rounding = errors_after(&Tf32::nearest);
  const auto of_even_rounding = errors_after(&Tf32::nearest_even);
  const auto squares = sums_of_squares(context, c);

  // Truncation shrinks a sum of one sign by more than many faults do. Where the back end's result
  // is at hand, that shows whether it truncates.
  const bool exact = is_exact(c.a.estimate) && is_exact(c.b.estimate);
  const bool shown = exact && c.observed != nullptr && c.observed->type() == c.output;
  const double share =
      shown ? share_shown(*c.observed, std::get<Balls<double>>(y.content).value.get(),
                          of_truncation.get(), squares.get())
            : 0;
  return deviating<double>(
      context, std::move(y), "--allow tf32", [&](int64_t i, Ball<double> ball) {
        const double random = kRandomRounding * Tf32::kRoundoff * std::sqrt(squares[i]);
        // Operands that are themselves rounded may be cut anywhere, and all in the same way.
        const double agreeing =
            std::max({std::abs(of_rounding[i]) / 2, std::abs(of_even_rounding[i]) / 2,
                      shown ? 0 : 0.6 * std::abs(of_truncation[i]),
                      exact ? 0 : 0.8 * Tf32::kRoundoff * ball.size()});
        return Deviation<double>{reach[i] - plain[i], std::max(random, agreeing),
                                 share * of_truncation[i]};
      });
}

Estimate with_narrow_partial_sums(const Context& context, const Contraction<double>& c,
                                  Estimate y) {
  const int64_t size = c.output.size();
  const int64_t runs = std::min(kMostPartialSums, c.most_terms);
  const auto format = context.format<double>(c.output.dtype);
  if (!context.approximations.narrow_partial_sums || context.computing || !format.is_narrow() ||
      size == 0 || runs * context.sum_parts < 2) {
    return y;
  }
  const auto partials = context.array<Partials>(size);
  std::uninitialized_default_construct_n(partials.get(), size);
  const auto finite = [](Ball<double> x) { return x.finite() ? x.value : 0; };
  const Plane a = plane_of(context, c.a.estimate, finite);
  const Plane b = plane_of(context, c.b.estimate, finite);
  const auto run = context.array<double>(size);
  for (int64_t k = 0; k < runs; ++k) {
    c.bilinear(a, b, {k, runs}, run.get());
    parallel_for(size, 16, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) partials[i].add(run[i]);
    });
  }
  const auto reach = sums_of_reaches(context, c);
  const auto squares = sums_of_squares(context, c);
  const double quantum = quantum_of(c);
  const double growth = format.growth(runs);
  const auto count = static_cast<double>(runs);

  const auto deviation_at = [&](int64_t i, Ball<double>) -> Deviation<double> {
    const Partials& sum = partials[i];
    // No partial sum is larger, wherever the runs are cut.
    const double peak = std::min(reach[i], sum.sizes + 3 * std::sqrt(squares[i]));
    const bool cancels = reach[i] > std::abs(sum.total) * (1 + format.u);
    if (cancels && peak * (1 + growth) >= format.overflow) return {kInfinity<double>};
    if (peak * format.u <= quantum && quantum >= format.underflow) return {};
    const double underflow = count * format.underflow;
    return {growth * reach[i] + underflow,
            format.u * sum.spread(count, squares[i], format.u) + underflow / 8};
  };
  return deviating<double>(context, std::move(y), "--allow narrow-partial-sums", deviation_at);
}

template <typename Real>
Estimate with_fast_convolution(const Context& context, const Contraction<Real>& c,
                               const ConvolutionLayout& layout, Estimate y) {
  if (!context.approximations.fast_convolution || context.computing || c.output.size() == 0 ||
      c.a.estimate.type.size() == 0 || c.b.estimate.type.size() == 0) {
    return y;
  }
  double a_scale = 0;
  double b_scale = 0;
  const auto spreads = sums_of(context, c, levels_of(context, c.a.estimate, layout.a, a_scale),
                               levels_of(context, c.b.estimate, layout.b, b_scale));

  const auto format = context.format<Real>(c.output.dtype);
  const auto accumulator = context.accumulator<Real>(c.output.dtype);
  // The transformed operands may be held in fewer bits than they are summed in.
  const bool tf32 = context.approximations.tf32 && c.output.dtype == DType::Float32;
  const Real held = (c.output.dtype == DType::BFloat16 ? kGainOfSmallTiles : kGainOfLargeTiles) *
                    (tf32 ? 2 * Tf32::kRoundoff : format.u);
  // A transformed sum has a term for each channel. Equal terms round alike.
  const double channels = std::max(static_cast<double>(c.most_terms) / 9, 1.0);
  const double repeats = repeats_of(c.a) * repeats_of(c.b);
  const double roundings =
      std::max(0.42 * std::sqrt(8 + channels / 2), 0.09 * channels * std::sqrt(repeats));
  const Real relative = std::hypot(kGainOfLargestTiles * roundings * accumulator.u, 0.6 * held);

  const BallWriter<Real> balls(y);
  const Span3& span = layout.output;
  for_each_channel(span, [&](int64_t first) {
    Real terms = 0;
    Real sum = 0;
    Real squares = 0;
    for (int64_t k = 0; k < span.length; ++k) {
      const int64_t i = first + k * span.inner;
      terms = std::isnan(spreads[i]) ? kInfinity<Real> : std::max(terms, spreads[i]);
      sum += balls.get(i).value;
      squares += balls.get(i).value * balls.get(i).value;
    }
    // Terms that agree in sign make the transformed sums as large as the outputs. What all of
    // those have in common meets little gain.
    const auto pixels = static_cast<Real>(span.length);
    const Real outputs = std::sqrt((squares - Real{63} / 64 * sum * sum / pixels) / pixels);
    const Real size =
        std::max(std::sqrt(terms * (1 + repeats * channels)) * a_scale * b_scale, outputs);
    const Real spread =
        size * kGainOfLargeTiles < accumulator.overflow
            ? relative * size + (size > 0 ? kGainOfLargeTiles * format.underflow : 0)
            : kInfinity<Real>;
    for (int64_t k = 0; k < span.length; ++k) spreads[first + k * span.inner] = spread;
  });
  return deviating<Real>(
      context, std::move(y), "--allow fast-convolution",
      [&](int64_t i, Ball<Real>) { return Deviation<Real>{8 * spreads[i], spreads[i]}; });
}

template Estimate with_fast_convolution(const Context&, const Contraction<double>&,
                                        const ConvolutionLayout&, Estimate);
template Estimate with_fast_convolution(const Context&, const Contraction<long double>&,
                                        const ConvolutionLayout&, Estimate);

}  // namespace kernelgate::reference
