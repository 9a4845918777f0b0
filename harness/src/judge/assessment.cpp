#include "judge/assessment.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>

#include "judge/pieces.h"
#include "judge/screen.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

/// What the pieces of one output come to. They may arrive in any order.
class Accumulation {
 public:
  Accumulation(const Tensor& actual, bool by_rules)
      : actual_(actual), measures_noise_(by_rules && is_inexact(actual.dtype())) {}

  void add(int64_t index, const Alternatives& alternatives) {
    const int64_t first = index * Expectations::kPiece;
    const Tensor slice = actual_.flat_slice(first, alternatives[0].type.size());
    const Tally tally = compare(alternatives, slice, actual_.shape(), first);
    const NoiseTally noise =
        measures_noise_ ? noise_of(alternatives, slice, first, tally) : NoiseTally{};
    const TrueErrors errors =
        measures_noise_ ? true_errors(alternatives, slice, tally, noise) : TrueErrors{};
    const std::lock_guard lock(mutex_);
    tally_.merge(tally);
    pieces_.resize(std::max<size_t>(pieces_.size(), index + 1));
    pieces_[index] = {noise, errors};
  }

  void add_clear(double bound_used) {
    const std::lock_guard lock(mutex_);
    tally_.merge({.bound_used = bound_used});
  }

  Assessment finish() {
    Assessment assessment{std::move(tally_)};
    // In order, so that the sums do not depend on the threads.
    for (const auto& [noise, errors] : pieces_) {
      assessment.noise.merge(noise);
      assessment.errors.merge(errors);
    }
    assessment.excess = find_excess(assessment.noise, squares_, actual_.type());
    return assessment;
  }

 private:
  NoiseTally noise_of(const Alternatives& alternatives, const Tensor& slice, int64_t first,
                      const Tally& tally) {
    const auto is_exact = [](const auto& x) { return std::holds_alternative<Tensor>(x.content); };
    if (std::all_of(alternatives.begin(), alternatives.end(), is_exact)) return {.finest = 0};
    if (std::any_of(alternatives.begin(), alternatives.end(), has_spread)) {
      return measure_noise(alternatives, slice, squares_from(first));
    }
    const auto* balls = std::get_if<reference::Balls<double>>(&alternatives[0].content);
    return balls != nullptr && tally.wrong + tally.unjudged == 0
               ? screen_noise(*balls, slice)
               : measure_noise(alternatives, slice, nullptr);
  }

  float* squares_from(int64_t element) {
    const std::lock_guard lock(mutex_);
    squares_.resize(actual_.part_count(), kNoRatio);
    return &squares_[element * parts_per_element(actual_.dtype())];
  }

  const Tensor& actual_;
  bool measures_noise_;
  std::mutex mutex_;
  Tally tally_;
  std::vector<std::pair<NoiseTally, TrueErrors>> pieces_;
  std::vector<float> squares_;
};

/// Of the gradients, in a case that takes any.
TrueErrors errors_that_count(const Graph& graph, const std::vector<std::string>& names,
                             const std::vector<Assessment>& assessments) {
  TrueErrors errors;
  for (size_t output = 0; output < names.size(); ++output) {
    const auto gives_it = [&](const auto& wrt) { return wrt.second == names[output]; };
    if (!graph.gradient ||
        std::any_of(graph.gradient->wrt.begin(), graph.gradient->wrt.end(), gives_it)) {
      errors.merge(assessments[output].errors);
    }
  }
  return errors;
}

void weigh(Assessment& assessment, const TensorType& type) {
  // Zeros and doubled values are off by 1. The margin is for their own rounding.
  constexpr double kPlainlyWrong = 0.9;
  const NoiseTally& noise = assessment.noise;
  const double resolution = resolution_of(noise);
  if (std::isfinite(resolution)) {
    const double relaxed = std::isfinite(noise.relaxed_resolution) ? noise.relaxed_resolution : 0;
    assessment.resolution = std::max(
        {resolution, relaxed, noise.noise.shrinkage, float_format(type.dtype).unit_roundoff});
  }
  const Tally& tally = assessment.tally;
  if (type.size() > 0 && tally.unjudged - tally.waived == type.size()) {
    assessment.doubt = "no element has a right answer, so only the dtype and shape were judged";
  } else if (resolution < kPlainlyWrong) {
    return;
  } else if (noise.has_size) {
    assessment.doubt = format_text(
        "honest rounding can cost {:.0f}% of the result, so it cannot be told from zeros; "
        "use shorter sums, fewer steps or a wider dtype",
        100 * resolution);
  } else if (noise.has_unjudged_size) {
    assessment.doubt =
        format_text("{} of {} elements have no right answer, and the others are about zero",
                    tally.unjudged, type.size());
  }
}

}  // namespace

std::optional<double> Assessment::noise_ratio() const {
  if (excess) return excess->ratio;
  if (noise.count == 0) return std::nullopt;
  return std::sqrt(tally.wrong > 0 ? noise.largest
                                   : noise.squares / static_cast<double>(noise.count));
}

std::vector<Assessment> assess(const Expectations& expectations, const NamedTensors& outputs) {
  std::deque<Accumulation> accumulations;
  for (const std::string& name : expectations.names()) {
    accumulations.emplace_back(outputs.at(name), expectations.by_rules());
  }
  for_each_piece(expectations.piece_count(), [&](int64_t index) {
    if (const std::optional<double> bound_used = expectations.clear_piece(index, outputs)) {
      return accumulations[0].add_clear(*bound_used);
    }
    const std::vector<Alternatives> piece = expectations.piece(index);
    for (size_t output = 0; output < piece.size(); ++output) {
      if (!piece[output].empty()) accumulations[output].add(index, piece[output]);
    }
  });
  std::vector<Assessment> assessments;
  for (size_t output = 0; output < accumulations.size(); ++output) {
    assessments.push_back(accumulations[output].finish());
    if (expectations.by_rules()) weigh(assessments.back(), expectations.type(output));
  }
  return assessments;
}

Verdict verdict_of(const std::vector<Assessment>& assessments) {
  const auto any = [&](const auto& holds) {
    return std::any_of(assessments.begin(), assessments.end(), holds);
  };
  if (any([](const Assessment& one) { return one.fails(); })) return Verdict::Fail;
  return any([](const Assessment& one) { return one.doubt.has_value(); }) ? Verdict::Inconclusive
                                                                          : Verdict::Pass;
}

std::optional<MeasuredAccuracy> accuracy_of(const Case& test_case, const Expectations& expectations,
                                            const NamedTensors& outputs,
                                            const std::vector<Assessment>& assessments) {
  const Graph& graph = test_case.graph;
  if (graph.steps.size() > 1) return std::nullopt;
  const bool in_ulps = !graph.gradient && op_of(graph.steps[0]).accuracy.rule == Rule::Ulp;
  const TrueErrors errors = errors_that_count(graph, expectations.names(), assessments);
  if (!errors.rounds || test_case.expect.empty()) return errors.accuracy(in_ulps);
  const std::vector<Assessment> unrounded = assess(expectations.unrounded(), outputs);
  if (verdict_of(unrounded) == Verdict::Fail) return std::nullopt;
  return errors_that_count(graph, expectations.names(), unrounded).accuracy(in_ulps);
}

Tally beyond_spread(const Expectations& expectations, size_t output, const Tensor& actual,
                    const Excess& excess) {
  // A little less, so that rounding in the group's sum cannot leave it with no element to show.
  const auto ratio = excess.limit ? std::optional(0.999 * *excess.limit) : std::nullopt;
  Accumulation accumulation(actual, false);
  for_each_piece(expectations.piece_count(), [&](int64_t index) {
    Alternatives alternatives = std::move(expectations.piece(index)[output]);
    for (reference::Estimate& estimate : alternatives) estimate = narrowed(estimate, ratio);
    if (!alternatives.empty()) accumulation.add(index, alternatives);
  });
  return accumulation.finish().tally;
}

}  // namespace kernelgate
