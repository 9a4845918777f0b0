#include "run/part_runner.h"

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

/// Each costs a restart, or a whole timeout.
constexpr int kMaxLostSearchProcesses = 3;

void set_inconclusive(Result& result, std::string message) {
  result.verdict = Verdict::Inconclusive;
  result.fault.reset();
  result.mismatches.clear();
  result.diagnosis.clear();
  result.message = std::move(message);
}

void require_half_verified(Result& result, const NamedTensors& outputs) {
  int64_t element_count = 0;
  for (const auto& [name, output] : outputs) element_count += output.size();
  if (result.verdict != Verdict::Pass || 2 * result.unjudged <= element_count) return;
  set_inconclusive(result, format_text("only {} of {} elements are verifiable",
                                       element_count - result.unjudged, element_count));
}

}  // namespace

bool PartRunner::is_exhausted() const { return lost_process_count_ >= kMaxLostSearchProcesses; }

Reply PartRunner::call(const GraphPart& part) {
  if (hooks_.starting) hooks_.starting(part);
  Reply reply = session_.call(part.test_case, part.inputs, repetition_);
  if (reply.kind == ReplyKind::Crash || reply.kind == ReplyKind::Timeout) ++lost_process_count_;
  return reply;
}

void PartRunner::report_wrong_part(const GraphPart& part, const Reply& reply) const {
  if (hooks_.found_wrong) hooks_.found_wrong(part, reply);
}

bool has_wrong_outputs(const Result& result) {
  return result.verdict == Verdict::Fail && result.fault != Fault::UnexpectedError;
}

bool is_incomplete(const Result& result) {
  // A result that cancels can pass whatever it is.
  return result.verdict == Verdict::Inconclusive ||
         (result.verdict == Verdict::Pass && (result.resolution > 1 || result.unjudged > 0));
}

void copy_verdict(const Result& source, Result& target) {
  target.verdict = source.verdict;
  target.fault = source.fault;
  target.message = source.message;
  target.diagnosis = source.diagnosis;
  target.tolerance = source.tolerance;
  target.mismatches = source.mismatches;
  target.bound_used = source.bound_used;
  target.noise_ratio = source.noise_ratio;
  target.resolution = source.resolution;
  target.unjudged = source.unjudged;
}

Result verify_by_intervals(const AnalyzedCase& graph, const NamedTensors& inputs,
                           const Reply& reply, const JudgeOptions& options) {
  try {
    return judge_reply(graph, inputs, reply, options);
  } catch (const InputError& error) {
    Result result = blank_result(graph);
    set_inconclusive(result, error.what());
    return result;
  }
}

Result complete_by_sampling(Result result, const AnalyzedCase& graph, const NamedTensors& inputs,
                            const Reply& reply, const JudgeOptions& options) {
  // Intervals grow with depth. Past this resolution, sampling is usually much finer.
  constexpr double kCoarseResolution = 0.02;
  const bool is_coarse = result.verdict == Verdict::Pass && result.resolution > kCoarseResolution;
  if (!is_incomplete(result) && !is_coarse) return result;
  JudgeOptions sampling_options = options;
  sampling_options.by_sampling = true;
  Result sampled = verify_by_intervals(graph, inputs, reply, sampling_options);
  if (is_wrong_values(sampled.fault) && graph.analysis.unjudgeable_step) {
    // So few trials miss the rare element whose discrete choice goes the other way.
    if (!is_incomplete(result)) return result;
    const Step& step = graph.graph.steps[*graph.analysis.unjudgeable_step];
    set_inconclusive(sampled, format_text("rounding may change the result of {} ({}), or else: {}",
                                          step_name(step), step.op, sampled.message));
    return sampled;
  }
  require_half_verified(result, reply.outputs);
  require_half_verified(sampled, reply.outputs);
  const bool sampled_is_finer =
      sampled.verdict == Verdict::Pass && std::pair(sampled.unjudged, sampled.resolution) <
                                              std::pair(result.unjudged, result.resolution);
  const bool keeps_pass =
      result.verdict == Verdict::Pass && !is_failure(sampled.verdict) && !sampled_is_finer;
  return keeps_pass ? result : sampled;
}

}  // namespace kernelgate
