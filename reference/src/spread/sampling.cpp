// Estimates from trial runs alone. No interval passes from step to step, so neither depth nor a
// discontinuous op leaves a result without a value.
#include <algorithm>
#include <map>

#include "bounds/bound.h"
#include "kernelgate/reference/compute.h"
#include "kernelgate/reference/spread.h"
#include "spread/trials.h"

namespace kernelgate::reference {
namespace {

struct SampledValue {
  Tensor center;               ///< With each step rounded to nearest.
  std::vector<Tensor> trials;  ///< Empty where all equal `center`.

  const Tensor& get_trial(int index) const { return trials.empty() ? center : trials[index]; }
};

Tensor convert(const Context& context, const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : context.run("cast", {x}, {{"dtype", dtype_name(dtype)}});
}

/// `trial` plus the error that `perturbed`, a trial of `estimate`, has. NaN where it is unjudged.
template <typename Real>
Tensor add_error(const Context& context, const Tensor& trial, const Estimate& estimate,
                 const Tensor* perturbed) {
  const auto& balls = std::get<Balls<Real>>(estimate.content);
  Tensor sum = convert(context, trial, trial_dtype(trial.dtype()));
  TrialPart<Real>* parts = sum.data<TrialPart<Real>>();
  for_each_block(sum.part_count(), [&](int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) {
      if (!(balls.radius[i] < kInfinity<Real>)) {
        parts[i] = std::numeric_limits<TrialPart<Real>>::quiet_NaN();
      } else if (perturbed != nullptr && std::isfinite(balls.value[i])) {
        const Real error = perturbed->data<TrialPart<Real>>()[i] - balls.value[i];
        parts[i] += static_cast<TrialPart<Real>>(error);
      }
    }
  });
  return convert(context, sum, trial.dtype());
}

void add_rounding_errors(const Context& context, const Estimate& estimate, SampledValue& value) {
  if (is_exact(estimate) || !is_inexact(estimate.type.dtype)) return;
  value.trials.resize(kTrials, value.center);
  const auto perturbed = settled(context, estimate).noise.trials;
  visit_real(estimate.type.dtype, [&]<typename Real>(Real) {
    for (int k = 0; k < kTrials; ++k) {
      value.trials[k] = add_error<Real>(context, value.trials[k].copy(), estimate,
                                        perturbed ? &(*perturbed)[k] : nullptr);
    }
  });
}

using SampledValues = std::map<std::string_view, SampledValue>;

void sample_step(const Context& context, const Step& step, uint64_t seed,
                 const EvaluateOptions& options, SampledValues& values) {
  NamedTensors centers;
  bool has_trials = false;
  for (const std::string& name : step.inputs) {
    centers.emplace(name, values.at(name).center);
    has_trials |= !values.at(name).trials.empty();
  }
  auto alternatives = evaluate({.steps = {step}}, centers, step.outputs, options);
  for (size_t output = 0; output < step.outputs.size(); ++output) {
    values[step.outputs[output]].center = rounded(context, alternatives[output].front());
  }
  for (int k = 0; has_trials && k < kTrials; ++k) {
    std::vector<Tensor> operands;
    for (const std::string& name : step.inputs) operands.push_back(values.at(name).get_trial(k));
    const std::vector<Tensor> results = compute(op_of(step), operands, step.attrs,
                                                [&](auto& type) { return context.tensor(type); });
    for (size_t output = 0; output < results.size(); ++output) {
      SampledValue& value = values.at(step.outputs[output]);
      if (results[output].type() != value.center.type()) {
        throw InputError("the shape of " + step.outputs[output] + " depends on rounding");
      }
      value.trials.push_back(results[output]);
    }
  }
  for (size_t output = 0; output < step.outputs.size(); ++output) {
    // The last alternative has every allowance.
    Estimate& estimate = alternatives[output].back();
    SampledValue& value = values.at(step.outputs[output]);
    estimate.noise.seed = seed * step.outputs.size() + output;
    if (estimate.type == value.center.type()) add_rounding_errors(context, estimate, value);
  }
}

/// Near a kink, as of relu, every trial may be on the flat side. So no element's variance is taken
/// to be below the first quartile of its neighbours' nonzero ones.
template <typename Real>
Real find_min_variance(std::span<const Real> variances) {
  std::vector<Real> nonzero;
  std::ranges::copy_if(variances, std::back_inserter(nonzero),
                       [](Real variance) { return variance > 0 && variance < kInfinity<Real>; });
  if (nonzero.empty()) return 0;
  const auto quartile = nonzero.begin() + nonzero.size() / 4;
  std::ranges::nth_element(nonzero, quartile);
  return *quartile;
}

template <typename Real>
Estimate summarize_floats(const Context& context, const SampledValue& value) {
  Estimate y = make_spread_balls(context, value.center.type(), "the deviation of trial runs");
  y.zero_sign_free = y.noise.sampled = true;
  const DType dtype = trial_dtype(y.type.dtype);
  const Tensor center = convert(context, value.center, dtype);
  std::vector<Tensor> trials;
  for (const Tensor& trial : value.trials) trials.push_back(convert(context, trial, dtype));
  const auto format = context.format<Real>(y.type.dtype);
  const BallWriter<Real> out(y);
  for_each_block(center.part_count(), [&](int64_t first, int64_t count) {
    const TrialPart<Real>* centers = center.data<TrialPart<Real>>() + first;
    std::array<Real, kBlockParts> variances{};
    for (const Tensor& trial : trials) {
      const TrialPart<Real>* parts = trial.data<TrialPart<Real>>() + first;
      for (int64_t i = 0; i < count; ++i) {
        const Real error = parts[i] == centers[i] ? 0 : Real{parts[i]} - centers[i];
        variances[i] += error * error / kTrials;
      }
    }
    const Real min_variance = find_min_variance<Real>(std::span(variances).first(count));
    for (int64_t i = 0; i < count; ++i) {
      const Real stddev = std::sqrt(std::max(variances[i], min_variance));
      const Ball<Real> ball(centers[i], most_spreads(y.noise) * stddev);
      out.set(first + i, format.round_once(ball), stddev);
    }
  });
  y.noise.trials = std::make_shared<const std::vector<Tensor>>(std::move(trials));
  return concluded(std::move(y));
}

Estimate summarize(const Context& context, const SampledValue& value) {
  if (!value.trials.empty() && is_inexact(value.center.dtype())) {
    return visit_real(value.center.dtype(),
                      [&]<typename Real>(Real) { return summarize_floats<Real>(context, value); });
  }
  Estimate y = exactly(value.center);
  for (const Tensor& trial : value.trials) {
    y = unjudged_where(context, std::move(y), context.run("not_equal", {trial, value.center}));
  }
  return y;
}

}  // namespace

std::vector<Estimate> sample(const Graph& graph, const NamedTensors& inputs,
                             std::span<const std::string> outputs, const EvaluateOptions& options) {
  const Context context{
      .budget = budget_beside(inputs, options.max_memory), .spreads = true, .tracing = true};
  std::map<std::string_view, const Step*> last_reader;
  for (const Step& step : graph.steps) {
    for (const std::string& name : step.inputs) last_reader[name] = &step;
  }
  for (const std::string& name : outputs) last_reader[name] = nullptr;
  SampledValues values;
  for (const auto& [name, tensor] : inputs) values[name].center = tensor;
  const EvaluateOptions step_options{.allowances = options.allowances,
                                     .max_memory = options.max_memory};
  for (const Step& step : graph.steps) {
    sample_step(context, step, &step - graph.steps.data(), step_options, values);
    for (const std::string& name : step.inputs) {
      if (last_reader[name] == &step) values.erase(name);
    }
  }
  std::vector<Estimate> estimates;
  for (const std::string& name : outputs) estimates.push_back(summarize(context, values.at(name)));
  return estimates;
}

}  // namespace kernelgate::reference
