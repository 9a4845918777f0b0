#include "judge/judge.h"

#include <algorithm>

#include "judge/assessment.h"
#include "judge/diagnosis.h"
#include "judge/pieces.h"
#include "judge/tolerance.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

/// Calls `work`, and words what the reference refuses as a fault of the case.
template <typename Work>
auto blaming_the_case(const Case& test_case, const Work& work) {
  const auto fault = [&](std::string_view cause) {
    return InputError(
        format_text("{}: case {}: {}", test_case.file.string(), Json(test_case.id).dump(), cause));
  };
  try {
    return work();
  } catch (const OpError& error) {
    throw fault(format_text("the reference refuses it: {}", error.what()));
  } catch (const InputError& error) {
    throw fault(error.what());
  } catch (const std::bad_alloc&) {
    throw fault("there is not enough memory to judge it");
  }
}

void fail(Result& result, Fault fault, std::string message) {
  result.verdict = Verdict::Fail;
  result.fault = fault;
  result.message = std::move(message);
}

bool types_match(const Expectations& expectations, const NamedTensors& outputs, Result& result) {
  for (size_t output = 0; output < expectations.names().size(); ++output) {
    const std::string& name = expectations.names()[output];
    const auto actual = outputs.find(name);
    if (actual == outputs.end()) {
      fail(result, Fault::UnexpectedError, name + ": the adapter did not return it");
      return false;
    }
    const TensorType& expected = expectations.type(output);
    if (actual->second.type() == expected) continue;
    fail(result, actual->second.dtype() != expected.dtype ? Fault::DType : Fault::Shape,
         format_text("{}: expected {}, got {}", name, format_type(expected),
                     format_type(actual->second.type())));
    return false;
  }
  return true;
}

std::string describe_worst(const OutputMismatches& output) {
  const Mismatch& worst = output.worst.front();
  std::string place;
  if (output.count > 1) {
    place = format_text("{} of {} elements are wrong, the worst at {}: ", output.count,
                        output.type.size(), format_shape(worst.index));
  } else if (output.type.size() > 1) {
    place = format_text("at {}: ", format_shape(worst.index));
  }
  return format_text("{}expected {}, got {}; allowed {:.3g}", place, worst.expected, worst.actual,
                     worst.bound);
}

std::string describe_value(const OutputMismatches& output, const std::string& reason) {
  return format_text("{} ({}): {} ({})", output.name, format_type(output.type),
                     describe_worst(output), reason.empty() ? "exact" : reason);
}

std::string describe_precision(const OutputMismatches& output, const Assessment& assessment) {
  const double ratio = assessment.noise_ratio().value_or(0);
  const std::string where = assessment.excess ? assessment.excess->where : "";
  return format_text("{} ({}): the error is {:.{}f} times what honest rounding explains{}{}; {}",
                     output.name, format_type(output.type), ratio, ratio < 10 ? 1 : 0,
                     where.empty() ? "" : ", ", where, describe_worst(output));
}

/// What a case's outputs come to, under any options and inputs.
class Judgement {
 public:
  Judgement(const Case& test_case, const NamedTensors& inputs, const NamedTensors& outputs,
            const JudgeOptions& options)
      : case_(test_case),
        inputs_(inputs),
        outputs_(outputs),
        options_(options),
        expectations_(test_case, inputs, &outputs, options) {}

  void write(Result& result) const {
    if (!types_match(expectations_, outputs_, result)) return;
    const std::vector<Assessment> assessments = assess(expectations_, outputs_);
    for (const Assessment& assessment : assessments) add_figures(assessment, result);
    result.verdict = verdict_of(assessments);
    const Hearing hearing{case_, inputs_, outputs_, options_, expectations_};
    if (result.verdict == Verdict::Fail) {
      const Diagnosis diagnosis = write_failure(assessments, result);
      result.diagnosis = format_diagnosis(diagnosis);
      // An allowance says more closely what is approximated.
      if (!diagnosis.allowance) result.tolerance = admitting_tolerance(hearing);
      // The ratio is that of the elements with a finite error, so it would understate a NaN.
      const auto has_no_distance = [](const Assessment& one) {
        return (one.tally.traits_of_any & kNoDistance) != 0;
      };
      if (std::ranges::any_of(assessments, has_no_distance)) result.noise_ratio.reset();
      return;
    }
    if (result.verdict == Verdict::Pass) {
      result.accuracy = accuracy_of(case_, expectations_, outputs_, assessments);
      review_tolerated_pass(hearing, result);
    }

    int64_t elements = 0;
    for (size_t output = 0; output < assessments.size(); ++output) {
      const TensorType& type = expectations_.type(output);
      elements += type.size();
      if (!assessments[output].doubt || !result.message.empty()) continue;
      result.message =
          format_text("{} ({}): {}", name(output), format_type(type), *assessments[output].doubt);
    }
    // Such a pass, which only a tolerance leaves, must not count as one that shows any values.
    if (result.verdict == Verdict::Pass && case_.tolerance && elements > 0 &&
        result.unjudged == elements) {
      result.expectation = Expectation::Unspecified;
    }
  }

 private:
  const std::string& name(size_t output) const { return expectations_.names()[output]; }

  static void add_figures(const Assessment& assessment, Result& result) {
    result.unjudged += assessment.tally.unjudged;
    result.bound_used = std::max(result.bound_used.value_or(0), assessment.tally.bound_used);
    result.noise_ratio = std::max(result.noise_ratio, assessment.noise_ratio());
    result.resolution = std::max(result.resolution, assessment.resolution);
  }

  /// In a graph, the radii of intermediate results are narrowed to their spreads. So what is
  /// outside the final radius may yet be inside the bound.
  bool breaks_bound(const std::vector<Assessment>& assessments) const {
    const auto any = [](const std::vector<Assessment>& all, const auto& holds) {
      return std::any_of(all.begin(), all.end(), holds);
    };
    const auto is_wrong = [](const Assessment& one) { return one.tally.wrong > 0; };
    const auto is_plainly_wrong = [](const Assessment& one) {
      return one.tally.wrong > 0 &&
             (!one.noise.noise.sampled || (one.tally.traits_of_any & kNoDistance) != 0);
    };
    if (!any(assessments, is_wrong)) return false;
    if (any(assessments, is_plainly_wrong)) return true;
    if (options_.by_sampling) return false;
    JudgeOptions bound_only = options_;
    bound_only.spreads = false;
    return any(assess(Expectations(case_, inputs_, &outputs_, bound_only), outputs_), is_wrong);
  }

  Diagnosis write_failure(const std::vector<Assessment>& assessments, Result& result) const {
    const bool by_bound = breaks_bound(assessments);
    Diagnosis diagnosis;
    for (size_t output = 0; output < assessments.size(); ++output) {
      const Assessment& assessment = assessments[output];
      if (by_bound ? assessment.tally.wrong == 0 : !assessment.fails()) continue;
      const Tensor& actual = outputs_.at(name(output));
      const Tally tally = by_bound || !assessment.excess
                              ? assessment.tally
                              : beyond_spread(expectations_, output, actual, *assessment.excess);
      OutputMismatches& shown = result.mismatches.emplace_back(
          OutputMismatches{name(output), actual.type(), tally.wrong, {}, tally.map});
      for (const Miss& miss : tally.worst) shown.worst.push_back(miss.shown);
      if (result.fault) continue;
      fail(result, by_bound ? Fault::Value : Fault::Precision,
           by_bound ? describe_value(shown, tally.reason) : describe_precision(shown, assessment));
      diagnosis = diagnosis_of(output, assessment, tally);
    }
    return diagnosis;
  }

  Diagnosis diagnosis_of(size_t output, const Assessment& assessment, const Tally& tally) const {
    const Tensor& actual = outputs_.at(name(output));
    const auto with_allowance = [&](Allowance allowance) {
      JudgeOptions relaxed = options_;
      relaxed.allowances.add(allowance_name(allowance));
      return retrial(case_, output, inputs_, relaxed);
    };
    // The case's own values are for its own inputs.
    Case without_literals = case_;
    without_literals.outputs = expectations_.names();
    without_literals.expect.clear();
    const auto on_inputs = [&](const NamedTensors& inputs) {
      const bool needs_no_reference = case_.tolerance && !case_.expect.empty();
      return needs_no_reference ? Retrial{} : retrial(without_literals, output, inputs, options_);
    };
    const bool widespread = (assessment.excess && assessment.excess->wholly) ||
                            tally.wrong == actual.size() ||
                            (tally.wrong > 1 && 4 * tally.wrong >= actual.size());
    return diagnose({case_, analyze(case_).primitives, inputs_, actual, tally, assessment.noise,
                     widespread, fit_errors(expectations_, output, actual), with_allowance,
                     on_inputs});
  }

  Retrial retrial(const Case& test_case, size_t output, const NamedTensors& inputs,
                  const JudgeOptions& options) const {
    const Expectations expectations(test_case, inputs, &outputs_, options);
    Result scratch;
    if (!types_match(expectations, outputs_, scratch)) return {};
    const std::vector<Assessment> assessments = assess(expectations, outputs_);
    return {verdict_of(assessments), assessments[output].noise, assessments[output].tally};
  }

  const Case& case_;
  const NamedTensors& inputs_;
  const NamedTensors& outputs_;
  const JudgeOptions& options_;
  Expectations expectations_;
};

NamedTensors round_expectations(const Expectations& expectations) {
  std::vector<Tensor> tensors;
  for (size_t output = 0; output < expectations.names().size(); ++output) {
    tensors.emplace_back(expectations.type(output));
  }
  for_each_piece(expectations.piece_count(), [&](int64_t index) {
    const std::vector<Alternatives> piece = expectations.piece(index);
    for (size_t output = 0; output < piece.size(); ++output) {
      if (piece[output].empty()) continue;
      const reference::Estimate& estimate = piece[output][0];
      Tensor slice = tensors[output].flat_slice(index * Expectations::kPiece, estimate.type.size());
      for (int64_t part = 0; part < slice.part_count(); ++part) {
        slice.set_part(part, nearest(ball_at(estimate, part), slice.dtype()));
      }
    }
  });
  NamedTensors named;
  for (size_t output = 0; output < tensors.size(); ++output) {
    named.emplace(expectations.names()[output], tensors[output]);
  }
  return named;
}

}  // namespace

void judge_values(const Case& test_case, const NamedTensors& inputs, const NamedTensors& outputs,
                  const JudgeOptions& options, Result& result) {
  result.verdict = Verdict::Pass;
  result.judged_by = test_case.expect.empty() ? JudgedBy::Reference : JudgedBy::Case;
  blaming_the_case(test_case,
                   [&] { Judgement(test_case, inputs, outputs, options).write(result); });
}

void require_memory_with_data(const Case& test_case, CaseAnalysis analysis, uint64_t max_memory) {
  require_memory(test_case, analysis, max_memory);
  const auto& steps = test_case.graph.steps;
  const auto is_dynamic = [](const Step& step) { return op_of(step).dynamic_length; };
  if (!test_case.expects_values() || std::none_of(steps.begin(), steps.end(), is_dynamic)) return;
  // The judge and the adapter each hold the outputs. One step gives at most an element's
  // coordinates for each byte that it takes, whereas a later step may multiply that by anything.
  constexpr uint64_t kCopies = 2;
  constexpr uint64_t kMostGrowth = 1 + kCopies * kMaxRank * sizeof(int64_t);
  if (steps.size() == 1 && analysis.memory <= max_memory / kMostGrowth) return;

  blaming_the_case(test_case, [&] {
    const NamedTensors inputs = materialize_inputs(test_case);
    const JudgeOptions options{.max_memory = max_memory};
    const Expectations expectations(test_case, inputs, nullptr, options);
    for (size_t output = 0; output < expectations.names().size(); ++output) {
      analysis.memory += kCopies * expectations.type(output).byte_size();
    }
  });
  require_memory(test_case, analysis, max_memory);
}

NamedTensors expected_values(const Case& test_case, const NamedTensors& inputs,
                             const JudgeOptions& options) {
  return blaming_the_case(test_case, [&] {
    return round_expectations(Expectations(test_case, inputs, nullptr, options));
  });
}

}  // namespace kernelgate
