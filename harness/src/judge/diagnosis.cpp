#include "judge/diagnosis.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "judge/allowance_hint.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

bool has_non_finite_input(const Evidence& evidence) {
  for (const auto& [name, tensor] : evidence.inputs) {
    for (int64_t part = 0; is_inexact(tensor.dtype()) && part < tensor.part_count(); ++part) {
      if (!std::isfinite(tensor.part(part))) return true;
    }
  }
  return false;
}

bool nan_has_spread(const Evidence& evidence) {
  const auto& steps = evidence.test_case.graph.steps;
  const auto mixes_elements = [](const Step& step) { return !op_of(step).elementwise; };
  return evidence.all_have(kUnexpectedNaN) &&
         (evidence.tally.traits_of_any & kFiniteExpected) != 0 &&
         std::any_of(steps.begin(), steps.end(), mixes_elements) && has_non_finite_input(evidence);
}

bool is_all_zero(const Tensor& tensor) {
  return std::all_of(tensor.bytes(), tensor.bytes() + tensor.byte_size(),
                     [](std::byte byte) { return byte == std::byte{0}; });
}

/// A short run at the very end, mostly wrong, and not because its values are special.
bool only_the_tail(const Evidence& evidence) {
  constexpr int64_t kWidestVector = 64;
  const int64_t size = evidence.actual.size();
  const int64_t tail = size - evidence.tally.first_wrong;
  return size >= 8 && tail < kWidestVector && 2 * tail < size && 2 * evidence.tally.wrong > tail &&
         evidence.all_have(kOrdinaryExpected);
}

std::string describe_scale(double scale) {
  if (std::abs(scale - 1) >= 0.01)
    return format_text("the output is {:.3g} times the right one", scale);
  return format_text("the output is 1 {} {:.2g} times the right one", scale > 1 ? '+' : '-',
                     std::abs(scale - 1));
}

/// Names a narrower format only where the result is right for inputs that have passed through it.
std::string describe_bits(const Evidence& evidence, const Fit& fit) {
  constexpr std::array<std::pair<int, std::string_view>, 3> kFormats{
      {{8, "bfloat16"}, {11, "TF32 or float16"}, {24, "float32"}}};
  std::string kept = format_text("the result keeps {:.0f} bits, where honest rounding keeps {:.0f}",
                                 std::floor(fit.bits), std::floor(fit.honest_bits));
  for (const auto& [bits, format] : kFormats) {
    if (bits >= float_format(evidence.actual.dtype()).precision || fit.bits < bits - 3 ||
        fit.bits > bits + 2)
      continue;
    for (const bool truncated : {false, true}) {
      if (evidence
              .on_inputs(round_inputs(evidence.inputs, bits,
                                      truncated ? Rounding::TowardsZero : Rounding::ToEven))
              .verdict != Verdict::Pass)
        continue;
      return format_text("the inputs were {} to {} bits, as in {}; {}",
                         truncated ? "truncated" : "rounded", bits, format, kept);
    }
  }
  return kept;
}

/// The patterns of particular values or elements, which no approximation gives.
std::string describe_special_elements(const Evidence& evidence) {
  constexpr int64_t kEnoughForAPattern = 4;
  const Tally& tally = evidence.tally;
  if (evidence.all_have(kThroughFloat64)) return "the integers were rounded through a float64";
  if (evidence.all_have(kThroughFloat32)) return "the integers were rounded through a float32";
  if (evidence.all_have(kFillerBytes)) {
    return "the wrong elements hold filler bytes: the output was never written there";
  }
  if (evidence.all_have(kMissingNaN)) return "only NaN is wrong: a number stands in its place";
  if (nan_has_spread(evidence)) {
    return "NaN has spread beyond its source, as when a selection multiplies by a mask";
  }
  if (tally.wrong >= kEnoughForAPattern && 2 * tally.wrong > evidence.actual.size() &&
      is_all_zero(evidence.actual)) {
    return "the whole output is zero";
  }
  if (only_the_tail(evidence)) {
    return format_text("only the last {} of {} elements are wrong",
                       evidence.actual.size() - tally.first_wrong, evidence.actual.size());
  }
  return "";
}

/// The patterns that all of an output's errors make together.
std::string describe_errors(const Evidence& evidence) {
  constexpr int64_t kEnoughOneWay = 16;
  const auto& fit = evidence.fit;
  if (evidence.tally.wrong >= kEnoughOneWay && evidence.all_have(kFallsShort) &&
      evidence.all_have(kNeighbour)) {
    return "the output was rounded towards zero, and not to nearest";
  }
  if (fit && fit->separable) {
    return "each error is a factor of its row times one of its column, as when one term of a "
           "matrix product is lost or counted twice";
  }
  // Under the allowance such a sum may be nearly anything, so the errors must have its mark.
  if (element_size(evidence.actual.dtype()) == 2 && !evidence.any_has(kNoDistance) &&
      evidence.all_have(kFallsShort) &&
      evidence.with_allowance(Allowance::AccumulateFloat16).verdict == Verdict::Inconclusive) {
    return "the sums fall short, as when a 16-bit accumulator stalls";
  }
  // The error of a discrete result, such as that of floor, is no loss of bits.
  const auto is_discrete = [](const Op* op) {
    return op->accuracy.discontinuous && !op->accuracy.continuous_in_floats;
  };
  if (!fit || !evidence.widespread || fit->bits < 2 || fit->bits + 1 > fit->honest_bits ||
      std::ranges::any_of(evidence.primitives, is_discrete))
    return "";
  return describe_bits(evidence, *fit);
}

std::optional<double> find_scale(const Evidence& evidence) {
  if (!evidence.fit || !evidence.fit->scale || !evidence.widespread) return std::nullopt;
  // A scale of about 0 is only the absence of the right values, and one within a ULP a rounding.
  const bool is_scale = std::abs(*evidence.fit->scale) > 1e-3 && !evidence.all_have(kNeighbour) &&
                        !evidence.any_has(kNoDistance) && !evidence.any_has(kZeroActual);
  return is_scale ? evidence.fit->scale : std::nullopt;
}

}  // namespace

Diagnosis diagnose(const Evidence& evidence) {
  if (const std::optional<double> scale = find_scale(evidence))
    return {describe_scale(*scale), find_approximation(evidence)};
  if (const std::optional<Allowance> allowance = find_special_value_allowance(evidence)) {
    const bool only_subnormals =
        allowance == Allowance::FlushSubnormals && !evidence.any_has(kOrdinaryExpected) &&
        !evidence.any_has(kSubnormalActual) && evidence.all_have(kFiniteExpected);
    return {only_subnormals ? "only subnormals are wrong: they are flushed to zero" : "",
            allowance};
  }
  std::string cause = describe_special_elements(evidence);
  if (!cause.empty() && !evidence.any_has(kUnexpectedNaN)) return {std::move(cause)};
  const std::optional<Allowance> approximation = find_approximation(evidence);
  if (cause.empty() && approximation != Allowance::AccumulateFloat16)
    cause = describe_errors(evidence);
  return {std::move(cause), approximation};
}

std::string format_diagnosis(const Diagnosis& diagnosis) {
  if (!diagnosis.allowance) return diagnosis.cause;
  return format_text(
      "{}; --allow {} accepts that",
      diagnosis.cause.empty() ? describe_cause(*diagnosis.allowance) : diagnosis.cause,
      allowance_name(*diagnosis.allowance));
}

}  // namespace kernelgate
