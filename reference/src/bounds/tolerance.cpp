#include "bounds/tolerance.h"

#include <algorithm>
#include <bit>

#include "kernelgate/reference/spread.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"
#include "spread/trials.h"

namespace kernelgate::reference {
namespace {

/// What the tolerance adds to each part's radius.
template <typename Real>
std::shared_ptr<Real[]> slack_of(const Context& context, const Estimate& y,
                                 const OpTolerance& tolerance) {
  const auto& balls = std::get<Balls<Real>>(y.content);
  const Format<Real> format(y.type.dtype);
  auto slack = context.array<Real>(part_count(y.type));
  for (int64_t i = 0, parts = part_count(y.type); i < parts; ++i) {
    // The back end's own result may be as large as this, and its error is relative to that.
    const Real carried = balls.spread ? most_spreads(y.noise) * balls.spread[i] : kInfinity<Real>;
    const Real reach = std::abs(balls.value[i]) + std::min(balls.radius[i], carried);
    slack[i] = reach < kInfinity<Real> && balls.radius[i] < kInfinity<Real>
                   ? tolerance.abs + tolerance.rel * reach + tolerance.ulp * format.ulp(reach)
                   : 0;
  }
  return slack;
}

/// An approximation's error is a function of the value, and may have one sign throughout. So each
/// trial errs all one way, and in proportion, and by the value.
template <typename Real>
void disturb_trials(const Real* values, const Real* slack, uint64_t seed,
                    std::vector<Tensor>& trials) {
  using Part = std::conditional_t<std::is_same_v<Real, double>, float, double>;
  const auto sign = [](uint64_t bits, size_t bit) { return (bits >> bit & 1) != 0 ? 1 : -1; };
  // A fixed pattern for the first two, so that neither is lost by chance. The first trial is plain.
  for (size_t k = 1; k < trials.size(); ++k) {
    Part* parts = trials[k].data<Part>();
    for (int64_t i = 0; i < trials[k].part_count(); ++i) {
      const auto value = static_cast<double>(values[i]);
      const int share = sign(k, 0) + sign(k, 1) * (value < 0 ? -1 : 1) +
                        sign(random_bits(seed, std::bit_cast<uint64_t>(value)), k);
      parts[i] += static_cast<Part>(kSpreadOfRadius * share * slack[i]);
    }
  }
}

template <typename Real>
Estimate widened_by(const Context& context, const Estimate& y, const OpTolerance& tolerance,
                    bool carried) {
  Estimate wide = copy_as_balls(context, y);
  wide.overflow = y.overflow;
  const int64_t parts = part_count(y.type);
  const std::shared_ptr<Real[]> slack = slack_of<Real>(context, wide, tolerance);
  auto& balls = std::get<Balls<Real>>(wide.content);
  if (carried && context.tracing) {
    const auto own = settled(context, y).noise.trials;
    if (own) {
      std::vector<Tensor> trials;
      for (const Tensor& trial : *own) {
        trials.push_back(context.tensor(trial.type()));
        std::copy_n(trial.bytes(), trial.byte_size(), trials.back().bytes());
      }
      disturb_trials(balls.value.get(), slack.get(), ~wide.noise.seed, trials);
      wide.noise.trials = std::make_shared<const std::vector<Tensor>>(std::move(trials));
    } else {
      wide.noise.offset_share = 1;  // The next step draws the first trials, from the radius.
    }
  }
  for (int64_t i = 0; i < parts; ++i) balls.radius[i] += slack[i];
  if (balls.spread) {
    const auto spread = context.array<Real>(parts);
    for (int64_t i = 0; i < parts; ++i) spread[i] = balls.spread[i] + kSpreadOfRadius * slack[i];
    balls.spread = spread;
  }
  wide.reason =
      format_text("{}, and the baseline's tolerance", y.reason.empty() ? "exact" : y.reason);
  return wide;
}

Estimate widened_estimate(const Context& context, const Estimate& y, const OpTolerance& tolerance,
                          bool carried) {
  return visit_real(y.type.dtype, [&]<typename Real>(Real) {
    return widened_by<Real>(context, y, tolerance, carried);
  });
}

}  // namespace

Widening::Widening(const Allowances* allowances, const Op& op, std::span<const Estimate> inputs,
                   bool carried)
    : allowances_(allowances), op_(op.name), carried_(carried) {
  if (op.data_input() < inputs.size()) data_ = inputs[op.data_input()].type.dtype;
}

Estimate Widening::result(const Context& context, Estimate y) const {
  const std::optional<OpTolerance> tolerance = tolerance_on(context, y);
  return tolerance ? widened_estimate(context, y, *tolerance, carried_) : std::move(y);
}

Estimate Widening::gradient(const Context& context, Estimate dx, const Estimate& dy) const {
  std::optional<OpTolerance> tolerance = tolerance_on(context, dx);
  if (!tolerance) return dx;
  Reader<double> upstream(dy);
  double scale = 1;
  for (int64_t i = 0, parts = part_count(dy.type); i < parts; ++i) {
    if (upstream[i].finite()) scale = std::max(scale, upstream[i].size());
  }
  tolerance->abs *= scale;
  return widened_estimate(context, dx, *tolerance, carried_);
}

std::optional<OpTolerance> Widening::tolerance_on(const Context& context, const Estimate& y) const {
  // A case's own tolerance replaces the rules, however wide.
  if (allowances_ == nullptr || context.values_only || !is_inexact(y.type.dtype)) return {};
  return allowances_->tolerance_for(op_, is_inexact(data_) ? data_ : y.type.dtype);
}

}  // namespace kernelgate::reference
