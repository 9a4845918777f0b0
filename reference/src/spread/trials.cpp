#include "spread/trials.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "kernelgate/reference/spread.h"
#include "kernelgate/spec/random.h"

namespace kernelgate::reference {
namespace {

using Trials = std::vector<Tensor>;

/// A block of an estimate that is held in `Real`.
template <typename Real>
struct Block {
  int64_t first;
  int64_t count;
  const Real* value;
  const Real* radius;
  Real* spread;  ///< Or null.

  /// Neither exact nor unjudged.
  bool rounds(int64_t i) const {
    return radius[i] > 0 && radius[i] < kInfinity<Real> && std::abs(value[i]) < kInfinity<Real>;
  }
  TrialPart<Real>* of(Tensor& trial) const { return trial.data<TrialPart<Real>>() + first; }
  const TrialPart<Real>* of(const Tensor& trial) const {
    return trial.data<TrialPart<Real>>() + first;
  }
};

template <typename Real, typename Body>
void for_each_block_of(const Estimate& x, const Body& body) {
  const auto& balls = std::get<Balls<Real>>(x.content);
  for_each_block(part_count(x.type), [&](int64_t first, int64_t count) {
    body(Block<Real>{first, count, &balls.value[first], &balls.radius[first],
                     balls.spread ? &balls.spread[first] : nullptr});
  });
}

/// Adds one step's own errors to trials. Each has three parts, as real errors do: one that equal
/// values share, one that goes by position, and one relative error of a whole row or tensor.
template <typename Real>
class Disturbance {
 public:
  Disturbance(const Context& context, const Estimate& x, Carrying carrying)
      : format_(context.format<Real>(x.type.dtype)),
        seed_(4 * x.noise.seed),
        // Maths may be off by all of its ULP figure, and always the same way.
        relative_share_(carrying == Carrying::Tightly && !format_.is_narrow() ? 1.1F : 0.55F),
        offset_share_(static_cast<float>(x.noise.offset_share)),
        // Truncation and maths bias all of a tensor, but rounding to 16 bits is to nearest.
        sharing_(format_.is_narrow() && x.type.rank() > 0 ? x.type.shape.back() : INT64_MAX) {}

  /// The size of the error of a step that rounds its result, and has this spread before that.
  Real with_rounding(Real value, Real spread) const {
    // A trial of the dtype's own precision would lose less than this when it is stored.
    const Real least = format_.is_narrow() ? kRoundingVariance : 0.5;
    const Real ulp = format_.ulp(std::abs(value));
    return std::sqrt(spread * spread + least * ulp * ulp);
  }

  void round_first(const Block<Real>& block, Trials& trials) const {
    if (!format_.is_narrow()) return;
    auto* parts = block.of(trials.front());
    for (int64_t i = 0; i < block.count; ++i) {
      parts[i] = static_cast<TrialPart<Real>>(format_.nearest(parts[i]));
    }
  }

  void add(const Block<Real>& block, const Real* sizes, Trials& trials) const {
    std::array<TrialPart<Real>, kBlockParts> size;
    // Bit k of each is a sign in trial k.
    std::array<uint32_t, kBlockParts> by_value, by_place, relative, offset;
    for (int64_t i = 0; i < block.count; ++i) {
      const auto value = static_cast<double>(block.value[i]);
      const int64_t place = block.first + i;
      const uint64_t shared = random_bits(seed_ + 2, place / sharing_);
      const uint32_t flip = value < 0 ? ~0U : 0U;
      size[i] = static_cast<TrialPart<Real>>(sizes[i]);
      by_value[i] = random_bits(seed_, std::bit_cast<uint64_t>(value));
      by_place[i] = random_bits(seed_ + 1, place);
      relative[i] = static_cast<uint32_t>(shared) ^ flip;
      offset[i] = shared >> 32;
    }
    for (int k = 1; k < kTrials; ++k) {
      const auto signed_by = [k](uint32_t bits, float share) {
        return std::bit_cast<float>(std::bit_cast<uint32_t>(share) | bits >> k << 31);
      };
      auto* parts = block.of(trials[k]);
#pragma omp simd
      for (int64_t i = 0; i < block.count; ++i) {
        parts[i] += size[i] *
                    (signed_by(by_value[i], 0.65F) + signed_by(by_place[i], 0.55F) +
                     signed_by(relative[i], relative_share_) + signed_by(offset[i], offset_share_));
      }
    }
  }

 private:
  Format<Real> format_;
  uint64_t seed_;
  float relative_share_;
  float offset_share_;
  int64_t sharing_;  ///< How many neighbouring parts share an error.
};

/// The first trials of a chain of errors.
template <typename Real>
Trials draw_trials(const Context& context, const Estimate& x) {
  Trials trials;
  for (int k = 0; k < kTrials; ++k) {
    trials.push_back(context.tensor({trial_dtype(x.type.dtype), x.type.shape}));
  }
  const auto format = context.format<Real>(x.type.dtype);
  const Disturbance<Real> disturbance(context, x,
                                      has_spread(x) ? Carrying::Loosely : Carrying::Tightly);
  for_each_block_of<Real>(x, [&](const Block<Real>& block) {
    std::array<Real, kBlockParts> sizes;
    for (int64_t i = 0; i < block.count; ++i) {
      const Real spread =
          block.spread != nullptr
              ? block.spread[i]
              : spread_of_radius(block.radius[i], format.ulp(std::abs(block.value[i])));
      sizes[i] = block.rounds(i) ? disturbance.with_rounding(block.value[i], spread) : 0;
    }
    for (Tensor& trial : trials) std::copy_n(block.value, block.count, block.of(trial));
    disturbance.round_first(block, trials);
    disturbance.add(block, sizes.data(), trials);
  });
  return trials;
}

template <typename Real>
void narrow_radii(const Context& context, Estimate& x) {
  auto& balls = std::get<Balls<Real>>(x.content);
  const auto format = context.format<Real>(x.type.dtype);
  const double spreads = most_spreads(x.noise);
  const auto radii = context.array<Real>(part_count(x.type));
  for_each_block_of<Real>(x, [&](const Block<Real>& block) {
    for (int64_t i = 0; i < block.count; ++i) {
      const Real reach = spreads * block.spread[i];
      const Real most = reach + format.ulp(std::abs(block.value[i]) + reach) / 2;
      radii[block.first + i] = block.rounds(i) ? std::min(block.radius[i], most) : block.radius[i];
    }
  });
  balls.radius = radii;
  balls.spread = nullptr;
}

/// The mean square of what the trials differ by from the values.
template <typename Real>
std::array<Real, kBlockParts> variances(const Block<Real>& block, const Trials& trials) {
  std::array<Real, kBlockParts> sums{};
  for (int k = 1; k < kTrials; ++k) {
    const auto* parts = block.of(trials[k]);
    for (int64_t i = 0; i < block.count; ++i) {
      sums[i] += (parts[i] - block.value[i]) * (parts[i] - block.value[i]);
    }
  }
  const auto* plain = block.of(trials.front());
  for (int64_t i = 0; i < block.count; ++i) {
    const Real bias = (plain[i] - block.value[i]) / 2;
    sums[i] = std::isnan(sums[i] + bias) ? kInfinity<Real>
                                         : std::max(sums[i] / (kTrials - 1), bias * bias);
  }
  return sums;
}

/// Adds what `trials` have carried to the spread of `y`, and y's own errors to them.
template <typename Real>
void take_in(const Context& context, Trials trials, Carrying carrying, Estimate& y) {
  auto& balls = std::get<Balls<Real>>(y.content);
  const bool rounds = balls.spread != nullptr;
  if (!rounds) balls.spread = context.array<Real>(part_count(y.type));
  y.noise.sampled = true;
  // Near a kink, as of relu, every trial may fall on the flat side. The radius knows better.
  const Real floor_share = carrying == Carrying::Tightly ? 0.5 / most_spreads(y.noise) : 0;
  const Disturbance<Real> disturbance(context, y, carrying);
  for_each_block_of<Real>(y, [&](const Block<Real>& block) {
    const std::array<Real, kBlockParts> carried = variances(block, trials);
    std::array<Real, kBlockParts> sizes;
    for (int64_t i = 0; i < block.count; ++i) {
      if (!block.rounds(i)) {
        block.spread[i] = sizes[i] = 0;
        continue;
      }
      const Real floor = floor_share * block.radius[i];
      const Real own = rounds ? block.spread[i] : 0;
      const Real added = std::max(own * own, floor * floor - carried[i]);
      block.spread[i] = std::sqrt(carried[i] + added);
      sizes[i] =
          rounds ? disturbance.with_rounding(block.value[i], std::sqrt(added)) : std::sqrt(added);
    }
    if (rounds) disturbance.round_first(block, trials);
    disturbance.add(block, sizes.data(), trials);
  });
  y.noise.trials = std::make_shared<const Trials>(std::move(trials));
}

/// Whether most errors have grown past their values. Terms that cancel to a true zero leave far
/// less than that of the value.
template <typename Real>
bool is_swamped(const Estimate& x) {
  std::atomic<int64_t> majority = 0;
  for_each_block_of<Real>(x, [&](const Block<Real>& block) {
    int64_t votes = 0;
    for (int64_t i = 0; i < block.count; ++i) {
      const Real size = std::abs(block.value[i]);
      if (block.rounds(i) && size > 0)
        votes += size < block.spread[i] && size > block.spread[i] * 0x1p-10 ? 1 : -1;
    }
    majority += votes;
  });
  return majority > 0;
}

/// What every trial takes for an input that has no trials of its own.
Tensor same_in_all_trials(const Context& context, const Estimate& x) {
  Tensor values = rounded(context, x);
  const DType dtype = trial_dtype(x.type.dtype);
  if (dtype == x.type.dtype) return values;
  return context.run("cast", {values}, {{"dtype", dtype_name(dtype)}});
}

Trials run_trials(Context context, std::span<const Estimate> inputs, const TracedRule& rule) {
  context.computing = true;
  context.spreads = context.tracing = false;
  std::vector<Estimate> operands;
  for (const Estimate& x : inputs) {
    operands.push_back(x.noise.trials ? Estimate{} : exactly(same_in_all_trials(context, x)));
  }
  Trials trials;
  for (int k = 0; k < kTrials; ++k) {
    for (size_t j = 0; j < inputs.size(); ++j) {
      const auto& own = inputs[j].noise.trials;
      if (own) operands[j] = exactly((*own)[k].reshaped(inputs[j].type.shape));
    }
    trials.push_back(rounded(context, rule(context, operands).front()));
  }
  return trials;
}

/// The mean square of the errors, each over its spread, varies from trial to trial as a
/// chi-square does: by 2/sources of its own square.
template <typename Real>
double count_sources(const Estimate& x) {
  const int64_t blocks = (part_count(x.type) + kBlockParts - 1) / kBlockParts;
  std::vector<std::array<double, kTrials - 1>> of_blocks(blocks);
  for_each_block_of<Real>(x, [&](const Block<Real>& block) {
    std::array<Real, kBlockParts> weights = variances(block, *x.noise.trials);
    for (Real& weight : weights) weight = weight > 0 ? 1 / weight : 0;
    for (int k = 1; k < kTrials; ++k) {
      const auto* parts = block.of((*x.noise.trials)[k]);
      Real sum = 0;
      for (int64_t i = 0; i < block.count; ++i) {
        const Real error = parts[i] - block.value[i];
        sum += block.rounds(i) && weights[i] > 0 ? error * error * weights[i] : 0;
      }
      of_blocks[block.first / kBlockParts][k - 1] = static_cast<double>(sum);
    }
  });
  std::array<double, kTrials - 1> sums{};
  for (const auto& block : of_blocks) {
    std::transform(sums.begin(), sums.end(), block.begin(), sums.begin(), std::plus());
  }
  const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / sums.size();
  double variance = 0;
  for (const double sum : sums) variance += (sum - mean) * (sum - mean) / (sums.size() - 1);
  return variance > 0 ? std::max(2 * mean * mean / variance, 1.0) : kInfinity<double>;
}

}  // namespace

DType trial_dtype(DType dtype) {
  return is_float(dtype) && element_size(dtype) <= 2 ? DType::Float32 : dtype;
}

bool is_noisy(const Estimate& x) {
  if (is_exact(x)) return false;
  return visit_real(x.type.dtype, [&]<typename Real>(Real) {
    const Real* radii = std::get<Balls<Real>>(x.content).radius.get();
    return std::any_of(radii, radii + part_count(x.type),
                       [](Real radius) { return radius > 0 && radius < kInfinity<Real>; });
  });
}

Estimate settled(const Context& context, const Estimate& x) {
  if (!context.tracing || is_exact(x) || !is_inexact(x.type.dtype)) return x;
  Estimate ready = x;
  visit_real(x.type.dtype, [&]<typename Real>(Real) {
    if (!x.noise.trials && is_noisy(x)) {
      ready.noise.trials = std::make_shared<const Trials>(draw_trials<Real>(context, x));
    }
    if (std::get<Balls<Real>>(x.content).spread) narrow_radii<Real>(context, ready);
  });
  return ready;
}

std::vector<Estimate> traced(const Context& context, std::span<const Estimate> inputs,
                             Carrying carrying, const TracedRule& rule) {
  if (!context.tracing) return rule(context, inputs);
  std::vector<Estimate> ready;
  ready.reserve(inputs.size());
  for (const Estimate& x : inputs) ready.push_back(settled(context, x));
  std::vector<Estimate> results = rule(context.inside_rule(), ready);

  Estimate& y = results.front();
  const auto has_trials = [](const Estimate& x) { return x.noise.trials != nullptr; };
  if (std::any_of(ready.begin(), ready.end(), has_trials) && is_inexact(y.type.dtype) &&
      is_noisy(y)) {
    visit_real(y.type.dtype, [&]<typename Real>(Real) {
      take_in<Real>(context, run_trials(context, ready, rule), carrying, y);
      const auto was_swamped = [](const Estimate& x) { return x.noise.swamped; };
      y.noise.swamped = std::ranges::any_of(ready, was_swamped) || is_swamped<Real>(y);
    });
  }
  return results;
}

Estimate concluded(Estimate x) {
  if (!x.noise.trials) return x;
  x.noise.sources =
      visit_real(x.type.dtype, [&]<typename Real>(Real) { return count_sources<Real>(x); });
  x.noise.trials = nullptr;
  return x;
}

}  // namespace kernelgate::reference
