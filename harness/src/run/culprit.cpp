#include "run/culprit.h"

#include <algorithm>

#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "run/failing_runs.h"

namespace kernelgate {
namespace {

class StepSearch {
 public:
  StepSearch(PartRunner& runner, const AnalyzedCase& whole, const NamedTensors& inputs,
             Trial& trial)
      : runner_(runner),
        whole_(whole),
        inputs_(inputs),
        reply_(trial.reply),
        result_(trial.result),
        evidence_{.is_wrong = std::vector<bool>(whole.graph.steps.size())} {
    trial.reply.copy_outputs();
  }

  void run(bool whole_is_verified) {
    const bool has_every_step = verify_steps();
    if (whole_.graph.gradient || reply_.kind != ReplyKind::Result) return;
    const bool is_unfused = evidence_.matches(whole_, reply_);
    if (result_.culprit.empty()) {
      if (is_unfused && every_step_passes_ && !is_failure(result_.verdict)) return pass_by_steps();
      const JudgeOptions& options = runner_.options();
      const Result result =
          whole_is_verified ? result_ : verify_by_intervals(whole_, inputs_, reply_, options);
      copy_verdict(complete_by_sampling(result, whole_, inputs_, reply_, options), result_);
    }
    if (has_every_step && (!is_unfused || (result_.culprit.empty() && is_failure(result_.verdict))))
      find_failing_runs(runner_, whole_, inputs_, evidence_, result_);
    if (result_.verdict != Verdict::Inconclusive) return;
    result_.message = every_step_passes_
                          ? "each step is right, but the whole graph gives other values than its "
                            "steps do, and cannot be verified: " +
                                result_.message
                          : result_.unverified_runs.front();
  }

 private:
  /// An error counts against a step only where the whole graph met one too: a library may decline
  /// a step that it runs as part of a graph.
  bool is_wrong(const Result& step) const {
    return is_failure(step.verdict) &&
           (step.fault != Fault::UnexpectedError || result_.fault == Fault::UnexpectedError);
  }

  void add_unverified(std::string message) {
    every_step_passes_ = false;
    result_.unverified_runs.push_back(std::move(message));
  }

  /// Neighbouring steps of one name are one node of a model.
  void add_figure(const Step& step, const Result& result, Verdict verdict) {
    std::vector<StepFigure>& figures = result_.steps;
    if (figures.empty() || figures.back().name != step_name(step))
      figures.push_back({step_name(step)});
    StepFigure& figure = figures.back();
    if (figure.op.empty() || result.noise_ratio > figure.noise_ratio) figure.op = step.op;
    figure.noise_ratio = std::max(figure.noise_ratio, result.noise_ratio);
    if (verdict != Verdict::Pass && !is_failure(figure.verdict)) figure.verdict = verdict;
  }

  Trial verify_step(const GraphPart& part, size_t index) {
    Reply reply = runner_.call(part);
    Trial trial{judge_reply(part.test_case, part.inputs, reply, runner_.options()),
                std::move(reply)};
    const Step& step = whole_.graph.steps[index];
    const Result& result = trial.result;
    const bool wrong = is_wrong(result);
    if (!part.test_case.graph.gradient || wrong) {
      add_figure(step, result,
                 is_failure(result.verdict) && !wrong ? Verdict::Inconclusive : result.verdict);
    }
    resolution_ = std::max(resolution_, result.resolution);
    if (result.verdict == Verdict::Pass) return trial;
    std::string message =
        format_text("{} ({}), by itself: {}", step_name(step), step.op, result.message);
    if (!wrong) {
      add_unverified(std::move(message));
      return trial;
    }
    runner_.report_wrong_part(part, trial.reply);
    evidence_.is_wrong[index] = true;
    if (!is_failure(result_.verdict)) {
      copy_verdict(result, result_);
      result_.message = std::move(message);
    } else if (result_.culprit.empty() && !result.diagnosis.empty()) {
      result_.diagnosis = result.diagnosis;  // One step's errors have a plainer pattern.
    }
    if (!std::ranges::contains(result_.culprit, step_name(step)))
      result_.culprit.push_back(step_name(step));
    return trial;
  }

  /// Returns false if it ended before the last step.
  bool verify_steps() {
    GraphWalk walk(runner_.session(), whole_, inputs_);
    try {
      while (!walk.at_end() && !runner_.is_exhausted()) {
        const GraphPart step = walk.ahead(1);
        const Trial trial = verify_step(step, walk.position());
        evidence_.add_outputs(trial.reply.outputs);
        walk.pass(step, trial.reply);
      }
      if (!walk.at_end()) {
        add_unverified(format_text("the steps from {} on: too many calls crashed or timed out",
                                   step_name(whole_.graph.steps[walk.position()])));
      } else if (whole_.graph.gradient) {
        verify_gradients(walk, *whole_.graph.gradient);
      }
      return walk.at_end();
    } catch (const WriteError&) {
      throw;
    } catch (const InputError& error) {
      // As when a wrong step has given the next one an index that is out of range.
      add_unverified(error.what());
      return false;
    }
  }

  void verify_gradients(const GraphWalk& walk, const Gradient& gradient) {
    const std::vector<Step>& steps = whole_.graph.steps;
    std::set<std::string> varying;
    for (const auto& pair : gradient.wrt) varying.insert(pair.first);
    const auto varies = [&](const std::string& name) { return varying.contains(name); };
    for (const Step& step : steps) {
      if (op_of(step).differentiable && std::ranges::any_of(step.inputs, varies) &&
          kFloats.contains(walk.value(step.outputs[0]).dtype())) {
        varying.insert(step.outputs[0]);
      }
    }
    NamedTensors arrived{{gradient.of, inputs_.at(gradient.upstream)}};
    for (size_t index = steps.size(); index-- > 0 && !runner_.is_exhausted();) {
      const auto upstream = arrived.extract(steps[index].outputs[0]);
      if (upstream.empty() || !varies(upstream.key())) continue;
      const GraphPart part = walk.backward(index, upstream.mapped(), varying);
      const Trial trial = verify_step(part, index);
      for (const auto& [name, of_it] : part.test_case.graph.gradient.value().wrt) {
        const auto share = trial.reply.outputs.find(of_it);
        if (share == trial.reply.outputs.end() || share->second.type() != walk.value(name).type())
          continue;
        const auto [sum, is_first] = arrived.emplace(name, share->second.copy());
        if (!is_first)
          sum->second = reference::compute("add", std::array{sum->second, share->second})[0];
      }
    }
  }

  void pass_by_steps() {
    const auto noise_ratio =
        std::ranges::max(result_.steps, {}, &StepFigure::noise_ratio).noise_ratio;
    copy_verdict({.noise_ratio = noise_ratio, .resolution = resolution_}, result_);
  }

  PartRunner& runner_;
  const AnalyzedCase& whole_;
  const NamedTensors& inputs_;
  const Reply& reply_;
  Result& result_;
  StepEvidence evidence_;
  bool every_step_passes_ = true;
  std::optional<double> resolution_;  ///< The coarsest of any step.
};

}  // namespace

bool may_search_steps(const AnalyzedCase& test_case, const Result& result) {
  const auto is_tensor = [](const Input& input) { return input.tensor.has_value(); };
  if (test_case.graph.steps.size() < 2 || !test_case.expects_values() || !result.steps.empty() ||
      !std::ranges::all_of(test_case.inputs, is_tensor)) {
    return false;
  }
  if (is_incomplete(result)) return test_case.expect.empty() && !test_case.tolerance;
  return result.verdict == Verdict::Crash ||
         (result.verdict == Verdict::Fail && result.fault != Fault::Leak &&
          result.fault != Fault::Timing && result.fault != Fault::Slower);
}

void search_steps(PartRunner runner, const AnalyzedCase& test_case, const NamedTensors& inputs,
                  Trial& trial) {
  StepSearch(runner, test_case, inputs, trial).run(/*whole_is_verified=*/true);
}

Trial judge_model(PartRunner runner, const AnalyzedCase& test_case, const NamedTensors& inputs,
                  Reply reply) {
  Trial trial{blank_result(test_case), std::move(reply)};
  StepSearch(runner, test_case, inputs, trial).run(/*whole_is_verified=*/false);
  return trial;
}

}  // namespace kernelgate
