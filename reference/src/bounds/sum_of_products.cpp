#include "bounds/sum_of_products.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "bounds/approximate_products.h"
#include "bounds/sum_rule.h"
#include "kernelgate/spec/random.h"

namespace kernelgate::reference {
namespace {

/// Up to this many terms, the worst order of a float32 sum costs far less than any fault does.
constexpr int64_t kShortWideSum = 256;
/// Odd, so that data with a period does not put every prefix at the same phase.
constexpr int64_t kStretches = 5;

/// What an operand's elements have in common.
template <typename Real>
Terms<Real> summary_of(const Estimate& x) {
  Terms<Real> all;
  std::mutex mutex;
  parallel_for(x.type.size(), 16, [&](int64_t first, int64_t last) {
    Terms<Real> some;
    Reader<Real> balls(x);
    for (int64_t i = first; i < last; ++i) some.add(balls[i]);
    const std::lock_guard lock(mutex);
    all.carried = std::max(all.carried, some.carried);
    all.quantum = std::min(all.quantum, some.quantum);
  });
  return all;
}

/// A float64 estimate is rounded here, and its radius is so far larger that this does no harm.
Plane values_of(const Context& context, const Estimate& x) {
  return {is_exact(x) ? std::get<Tensor>(x.content) : as_float64(context, x)};
}

Plane reaches_of(const Context& context, const Estimate& x) {
  if (is_exact(x)) return {std::get<Tensor>(x.content), true};
  Tensor reaches = context.tensor({DType::Float64, x.type.shape});
  for_each_block(reaches.size(), [&](int64_t first, int64_t count) {
    Ball<double> balls[kBlockParts];
    load(x, first, count, balls);
    for (int64_t i = 0; i < count; ++i) {
      reaches.data<double>()[first + i] =
          (balls[i].finite() ? balls[i].size() : 0) + balls[i].radius;
    }
  });
  return {reaches};
}

/// Sums a stretch at a time. On the way it notes the range of each sum's prefixes, and the size
/// of its largest stretch.
template <typename Real>
void sum_in_stretches(const Context& context, const Contraction<Real>& c, const Plane& a,
                      const Plane& b, const Balls<Real>& planes, Real* range, float* largest) {
  const int64_t size = c.output.size();
  Real* const total = planes.value.get();
  Real* const part = planes.radius.get();
  const auto low = context.array<Real>(size);
  for (int64_t k = 0; k < kStretches; ++k) {
    c.bilinear(a, b, {k, kStretches}, part);
    parallel_for(size, 32, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        total[i] = k == 0 ? part[i] : total[i] + part[i];
        const Real high = std::max(k == 0 ? 0 : low[i] + range[i], total[i]);
        low[i] = std::min(k == 0 ? 0 : low[i], total[i]);
        range[i] = high - low[i];
        largest[i] = std::max(k == 0 ? 0 : largest[i], static_cast<float>(std::abs(part[i])));
      }
    });
  }
}

/// Whether a float32 sum's terms have one sign and vary freely. Were they near constant, its
/// stretches would be nearly equal, and were they sorted or dwarfed by a few, far from equal.
bool is_steady(double total, double magnitude, double largest, int64_t terms) {
  const auto n = static_cast<double>(terms);
  const double excess = largest * kStretches / magnitude - 1;
  return std::abs(total) > 0.9 * magnitude && excess < 0.15 &&
         excess > std::max(10 / n, 40 * 0x1p-24 * std::sqrt(n));
}

/// By how much of themselves the back end's sums fall short in the mean, up to `most`.
template <typename Real, typename Chosen>
double shrinkage_of(const Tensor& observed, const Real* totals, double most, const Chosen& chosen) {
  double sum = 0;
  int64_t count = 0;
  for (int64_t i = 0; i < observed.size(); ++i) {
    if (!chosen(i)) continue;
    sum += static_cast<double>(1 - observed.data<float>()[i] / totals[i]);
    ++count;
  }
  return sum > 0 ? std::min(sum / static_cast<double>(count), most) : 0;
}

}  // namespace

double repeats_of(const Factor& factor) {
  constexpr int kRuns = 32;
  const int64_t size = factor.estimate.type.size();
  std::vector<int64_t> rows(std::min<int64_t>(48, size / factor.stride));
  std::iota(rows.begin(), rows.end(), 0);
  if (rows.size() < 2) return 0;
  const auto starts = static_cast<uint64_t>(size - rows.back() * factor.stride);
  std::vector<double> run(rows.size());
  int64_t most = 0;
  for (int k = 0; k < kRuns; ++k) {
    const auto first = static_cast<int64_t>(random_below(random_bits(0, k), starts));
    load_column(factor.estimate, first, factor.stride, rows, run.data());
    int64_t pairs = 0;
    for (size_t i = 0; i < run.size(); ++i) {
      for (size_t j = 0; j < i; ++j) pairs += run[i] != 0 && std::abs(run[i]) == std::abs(run[j]);
    }
    most = std::max(most, pairs);
  }
  return 2.0 * static_cast<double>(most) / static_cast<double>(rows.size() * (rows.size() - 1));
}

double quantum_of(const Contraction<double>& c) {
  const Terms<double> a = summary_of<double>(c.a.estimate);
  const Terms<double> b = summary_of<double>(c.b.estimate);
  return a.carried + b.carried == 0 ? a.quantum * b.quantum : 0;
}

template <typename Real>
std::shared_ptr<Real[]> Plane::widened(const Context& context) const {
  const auto array = context.array<Real>(tensor.size());
  const Estimate x = exactly(tensor);
  Reader<Real> balls(x);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    array[i] = !sizes ? balls[i].value : balls[i].finite() ? balls[i].size() : 0;
  }
  return array;
}

template <typename Real>
Estimate sum_of_products(const Context& context, const Contraction<Real>& c) {
  Sums<Real> sums(context, c.output);
  const int64_t size = c.output.size();
  if (size == 0) return sums.finish();
  const Balls<Real>& planes = sums.planes();
  const Plane a = values_of(context, c.a.estimate);
  const Plane b = values_of(context, c.b.estimate);

  const int64_t short_sum = sums.accumulator.is_narrow() ? kShortSum : kShortWideSum;
  const bool is_long = context.spreads && std::is_same_v<Real, double> &&
                       c.most_terms * context.sum_parts > short_sum;
  Real* const range = planes.spread.get();
  const auto largest = context.array<float>(is_long ? size : 0);
  if (is_long) {
    sum_in_stretches(context, c, a, b, planes, range, largest.get());
  } else {
    c.bilinear(a, b, {}, planes.value.get());
  }
  if (context.computing) {
    std::fill_n(planes.radius.get(), size, 0);
    return sums.finish();
  }
  c.bilinear({a.tensor, true}, {b.tensor, true}, {}, planes.radius.get());

  const Terms<Real> all_a = summary_of<Real>(c.a.estimate);
  const Terms<Real> all_b = summary_of<Real>(c.b.estimate);
  const bool exact_operands = all_a.carried + all_b.carried == 0;
  const auto reach = context.array<Real>(exact_operands ? 0 : size);
  if (!exact_operands) {
    c.bilinear(reaches_of(context, c.a.estimate), reaches_of(context, c.b.estimate), {},
               reach.get());
  }
  const double quantum =
      exact_operands ? all_a.quantum * all_b.quantum / static_cast<double>(context.sum_parts) : 0;
  const double repeats = is_long ? repeats_of(c.a) * repeats_of(c.b) : 0;

  const auto steady = [&](int64_t i) {
    return is_steady(planes.value[i], planes.radius[i], largest[i], c.most_terms);
  };
  // Truncation costs sums of one sign more than 16-bit operands do, but shrinks them all alike.
  const bool shows_bias = is_long && c.output.dtype == DType::Float32 && c.observed != nullptr &&
                          c.observed->type() == c.output;
  const double most_shrinkage = 2 * kAgreeingRounding * static_cast<double>(c.most_terms) * 0x1p-24;
  const double shrinkage =
      shows_bias ? shrinkage_of(*c.observed, planes.value.get(), most_shrinkage, steady) : 0;
  std::atomic<bool> used_bias = false;

  const int64_t width = c.output.shape.back();
  parallel_for(size / width, 64 * width, [&](int64_t first_row, int64_t last_row) {
    for (int64_t row = first_row; row < last_row; ++row) {
      throw_if_interrupted();
      const int64_t count = c.terms(row);
      const auto k = sums.roundings(c.roundings != 0 ? c.roundings : count * context.sum_parts);
      for (int64_t i = row * width; i < (row + 1) * width; ++i) {
        Terms<Real> terms{planes.value[i], planes.radius[i], 0, quantum};
        // An infinity times a ball around zero may be anything.
        if (!exact_operands) {
          terms.carried = std::isfinite(terms.total + reach[i])
                              ? std::max<Real>(reach[i] - terms.magnitude, 0)
                              : kInfinity<Real>;
        }
        sums.set_sum(i, terms, k, [&](const auto& accumulator) {
          if (!is_long) return worst_course(accumulator, k.count, terms.total, terms.magnitude);
          ProductSum sum{count,
                         k.count,
                         static_cast<double>(terms.magnitude),
                         static_cast<double>(range[i]),
                         largest[i],
                         repeats};
          if (shows_bias && steady(i)) {
            sum.shrinkage = shrinkage;
            if (!used_bias.load(std::memory_order_relaxed)) used_bias = true;
          }
          return course_of(accumulator, sum);
        });
      }
    }
  });
  Estimate y = sums.finish();
  if (used_bias) y.noise.shrinkage = 1.5 * most_shrinkage;
  if constexpr (std::is_same_v<Real, double>) y = with_tf32_operands(context, c, std::move(y));
  return y;
}

template std::shared_ptr<double[]> Plane::widened(const Context&) const;
template std::shared_ptr<long double[]> Plane::widened(const Context&) const;
template Estimate sum_of_products(const Context&, const Contraction<double>&);
template Estimate sum_of_products(const Context&, const Contraction<long double>&);

}  // namespace kernelgate::reference
