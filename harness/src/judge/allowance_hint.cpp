#include "judge/allowance_hint.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernelgate/reference/allowances.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

/// Normal errors have a kurtosis of 3, and a lost product of two normal factors has 9.
constexpr double kMaxKurtosis = 6;
/// A 16-bit accumulator's errors take at least this fraction of the deviation that it is allowed.
constexpr double kMinAccumulatorRatio = 0.1;
/// Rounding the inputs to TF32 must leave at most this fraction of the squared error. The rest is
/// that of intermediate operands.
constexpr double kMaxUnexplainedFraction = 0.8;
/// The errors of partial sums grow with the result: by a factor of 5 in Fit::error_growth for a
/// serial sum of random terms. Those of operands and of lost terms do not grow.
constexpr double kMinPartialSumGrowth = 2;
/// About a million times float32's least normal number.
constexpr double kMaxUnderflowError = 0x1p-106;
constexpr int kTf32Bits = 11;

bool has_input(const Evidence& evidence, size_t min_bytes, size_t max_bytes) {
  return std::ranges::any_of(evidence.inputs, [&](const auto& input) {
    const size_t bytes = element_size(input.second.dtype());
    return is_float(input.second.dtype()) && bytes >= min_bytes && bytes <= max_bytes;
  });
}

/// In a longer computation, the error of any step looks like noise once a sum has mixed it.
bool is_one_operation(const Evidence& evidence) {
  const auto& steps = evidence.test_case.graph.steps;
  if (steps.size() == 1 && !steps[0].own_op) return true;
  const auto rounds = [](const Op* op) {
    return op->accuracy.rule != Rule::Exact && op->name != "add";  // As of a bias.
  };
  return std::ranges::count_if(evidence.primitives, rounds) <= 1;
}

bool is_one_sum(const Evidence& evidence) {
  const auto is_sum = [](const Op* op) { return op->accuracy.rule == Rule::Sum; };
  return is_one_operation(evidence) && std::ranges::any_of(evidence.primitives, is_sum);
}

/// `noise` is measured under the allowance.
bool looks_like_rounding(const Evidence& evidence, const NoiseTally& noise) {
  const auto count = static_cast<double>(evidence.actual.size());
  // One error among right values has a kurtosis of `count`.
  const double max_kurtosis = std::min(kMaxKurtosis, 1 + count / 2);
  return noise.fourths * count <= max_kurtosis * noise.squares * noise.squares;
}

/// A 16-bit accumulator leaves room for many other faults. Its own errors are mostly near misses,
/// and either take a fair part of that room or are a few ULPs.
bool looks_like_16_bit_accumulator(const Evidence& evidence, const NoiseTally& noise) {
  const auto count = static_cast<double>(evidence.actual.size());
  const bool few_ulps = evidence.fit && evidence.fit->bits + 3 > evidence.fit->honest_bits;
  return 2 * evidence.tally.close >= evidence.tally.wrong &&
         (few_ulps || noise.squares >= kMinAccumulatorRatio * kMinAccumulatorRatio * count);
}

bool follows_tf32_inputs(const Evidence& evidence) {
  return std::ranges::any_of(
      std::array{Rounding::ToEven, Rounding::TowardsZero, Rounding::AwayFromZero},
      [&](Rounding rounding) {
        const Retrial retrial =
            evidence.on_inputs(round_inputs(evidence.inputs, kTf32Bits, rounding));
        return retrial.verdict == Verdict::Pass ||
               (retrial.noise.count > 0 &&
                retrial.noise.squares < kMaxUnexplainedFraction * evidence.noise.squares);
      });
}

bool explains(const Evidence& evidence, Allowance allowance) {
  const auto is_affected = [&](const Step& step) {
    return reference::affects(allowance, op_of(step));
  };
  if (std::ranges::none_of(evidence.test_case.graph.steps, is_affected)) return false;
  if (allowance == Allowance::Tf32) {
    return evidence.with_allowance(allowance).verdict == Verdict::Pass &&
           follows_tf32_inputs(evidence);
  }
  if (allowance == Allowance::ShaderMaths) {
    return is_one_operation(evidence) &&
           evidence.with_allowance(allowance).verdict == Verdict::Pass;
  }
  const std::optional<Fit>& fit = evidence.fit;
  if (!is_one_sum(evidence) || (fit && fit->is_only_scaled)) return false;
  const Retrial retrial = evidence.with_allowance(allowance);
  if (retrial.verdict != Verdict::Pass) return false;
  const std::optional<double> growth = fit ? fit->error_growth : std::nullopt;
  // A transform spreads its errors evenly, and carries an infinity to other outputs.
  const bool shows_partial_sums = growth >= kMinPartialSumGrowth && evidence.widespread;
  if (allowance == Allowance::FastConvolution)
    return element_size(evidence.actual.dtype()) > 2 || !shows_partial_sums;
  const bool rounds_partial_sums =
      allowance == Allowance::NarrowPartialSums || allowance == Allowance::AccumulateFloat16;
  if (evidence.any_has(kNoDistance) || (fit && fit->separable)) return false;
  if (rounds_partial_sums && growth) return shows_partial_sums;
  // Truncation to the largest term's exponent gives uneven errors.
  if (allowance == Allowance::Fp8Accumulate) return true;
  if (!looks_like_rounding(evidence, retrial.noise)) return false;
  return allowance != Allowance::AccumulateFloat16 ||
         looks_like_16_bit_accumulator(evidence, retrial.noise);
}

NamedTensors flush_inputs(const NamedTensors& inputs) {
  NamedTensors flushed = inputs;
  for (auto& [name, tensor] : flushed) {
    if (!is_inexact(tensor.dtype())) continue;
    tensor = tensor.copy();
    for (int64_t part = 0; part < tensor.part_count(); ++part) {
      const long double value = tensor.part(part);
      if (std::abs(value) < float_format(tensor.dtype()).min_normal)
        tensor.set_part(part, 0 * value);
    }
  }
  return flushed;
}

bool shows_flushing(const Evidence& evidence) {
  constexpr unsigned kNotFlushed = kOrdinaryExpected | kSubnormalActual;
  if ((evidence.tally.traits_of_any & kNotFlushed) == 0) return true;
  const Retrial retrial = evidence.on_inputs(flush_inputs(evidence.inputs));
  if (retrial.verdict == Verdict::Pass ||
      (retrial.tally.wrong > 0 && (retrial.tally.traits_of_any & kNotFlushed) == 0))
    return true;
  // That leaves intermediate results. Those of float16 are so large that any small error would fit.
  const auto is_tiny = [](const Miss& miss) { return miss.shown.error < kMaxUnderflowError; };
  return std::ranges::all_of(evidence.tally.worst, is_tiny);
}

}  // namespace

std::optional<Allowance> find_special_value_allowance(const Evidence& evidence) {
  const auto accepts = [&](Allowance allowance) {
    return evidence.with_allowance(allowance).verdict == Verdict::Pass;
  };
  const auto is_inexact_input = [](const auto& input) { return is_inexact(input.second.dtype()); };
  if (evidence.all_have(kZeroSign) && accepts(Allowance::UnsignedZero))
    return Allowance::UnsignedZero;
  if (std::ranges::any_of(evidence.inputs, is_inexact_input) &&
      accepts(Allowance::FlushSubnormals) && shows_flushing(evidence))
    return Allowance::FlushSubnormals;
  if (evidence.all_have(kMissingNaN) && accepts(Allowance::FastMinMax))
    return Allowance::FastMinMax;
  return std::nullopt;
}

std::optional<Allowance> find_approximation(const Evidence& evidence) {
  const std::array<std::pair<Allowance, bool>, 7> candidates{{
      {Allowance::NarrowPartialSums, has_input(evidence, 2, 2)},
      {Allowance::FastConvolution, has_input(evidence, 1, 8)},
      {Allowance::ShaderMaths, has_input(evidence, 1, 4)},
      {Allowance::Fp8Accumulate, has_input(evidence, 1, 1)},
      {Allowance::Tf32, has_input(evidence, 4, 4)},
      {Allowance::QuantizedActivations, has_input(evidence, 1, 4)},
      {Allowance::AccumulateFloat16, element_size(evidence.actual.dtype()) == 2},
  }};
  for (const auto& [allowance, has_dtype] : candidates) {
    if (has_dtype && explains(evidence, allowance)) return allowance;
  }
  return std::nullopt;
}

std::string describe_cause(Allowance allowance) {
  switch (allowance) {
    case Allowance::FlushSubnormals:
      return "subnormal numbers are flushed to zero";
    case Allowance::UnsignedZero:
      return "only the sign of zero differs";
    case Allowance::AccumulateFloat16:
      return "the errors are within what a 16-bit accumulator can cost";
    case Allowance::FastMinMax:
      return "only NaN is wrong: it is dropped";
    case Allowance::Tf32:
      return "the errors are within what TF32 operands can cost";
    case Allowance::NarrowPartialSums:
      return "the errors are within what a few partial sums in 16 bits can cost";
    case Allowance::FastConvolution:
      return "the errors are within what Winograd or FFT convolution can cost";
    case Allowance::ShaderMaths:
      return "the errors are within the accuracy that WGSL and Vulkan promise";
    case Allowance::Fp8Accumulate:
      return "the errors are within what the accumulator of float8 tensor cores can cost";
    case Allowance::QuantizedActivations:
      return "the errors are within what rounding the activations to 8-bit blocks can cost";
  }
  return {};
}

}  // namespace kernelgate
