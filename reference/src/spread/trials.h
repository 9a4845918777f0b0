// Carries errors through a graph by running it: each value has a few trials, which are what honest
// back ends might hold. So errors that agree add up, and those that cancel do, at any depth.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bounds/estimate.h"

namespace kernelgate::reference {

/// The first trial only rounds each step to nearest, as an unfused back end does, and so has its
/// very biases. The others draw their errors.
inline constexpr int kTrials = 16;

/// The type of a trial's parts, for balls held in `Real`.
template <typename Real>
using TrialPart = std::conditional_t<std::is_same_v<Real, double>, float, double>;

/// The dtype in which the trials of `dtype` are held and run.
DType trial_dtype(DType dtype);

/// Whether honest back ends differ on some element that has a right answer.
bool is_noisy(const Estimate& x);

/// `x` as the next step takes it: with its trials, and with no radius that honest errors are far
/// from reaching.
Estimate settled(const Context& context, const Estimate& x);

/// How a rule's radii follow from those of its inputs.
enum class Carrying {
  Tightly,  ///< Each from a few inputs, as in an elementwise op.
  Loosely,  ///< As if the errors of all terms of a sum agreed.
};

/// Gives the spread of its own rounding, or none if it does not round. While `computing`, it gets
/// exact inputs of trial_dtype(), and only its first result's values count.
using TracedRule =
    std::function<std::vector<Estimate>(const Context&, std::span<const Estimate> inputs)>;

/// The results of `rule`, with the errors of `inputs` in the spread of the first.
std::vector<Estimate> traced(const Context& context, std::span<const Estimate> inputs,
                             Carrying carrying, const TracedRule& rule);

/// The same, for a rule with one result.
template <typename Rule>
Estimate traced_one(const Context& context, const std::vector<Estimate>& inputs, Carrying carrying,
                    const Rule& rule) {
  const auto listed = [&](const Context& inner, std::span<const Estimate> operands) {
    return std::vector{rule(inner, operands)};
  };
  return std::move(traced(context, inputs, carrying, listed).front());
}

/// `x` as a graph's result: its trials are let go, once they have told Noise::sources.
Estimate concluded(Estimate x);

}  // namespace kernelgate::reference
