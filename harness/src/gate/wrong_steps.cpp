#include "gate/wrong_steps.h"

#include <algorithm>

namespace kernelgate {

WrongSteps get_wrong_steps(const Result& result) {
  WrongSteps steps;
  steps.culprit.insert_range(result.culprit);
  steps.in_failing_runs.insert_range(result.failing_run);
  for (const auto& run : result.other_failing_runs) steps.in_failing_runs.insert_range(run);
  return steps;
}

WrongSteps assume_wrong_steps(const Result& result) {
  const auto first = std::ranges::find_if(result.steps, is_failure, &StepFigure::verdict);
  if (first == result.steps.end()) return get_wrong_steps(result);
  WrongSteps steps;
  for (const StepFigure& step : result.steps) {
    if (step.op == first->op) steps.culprit.insert(step.name);
  }
  return steps;
}

std::vector<std::string> find_new_wrong_steps(const Result& result, const WrongSteps& recorded) {
  std::vector<std::string> names = result.culprit;
  std::erase_if(names, [&](const std::string& name) { return recorded.culprit.contains(name); });
  const auto add_if_new = [&](const std::vector<std::string>& run) {
    const auto is_recorded = [&](auto& name) { return recorded.in_failing_runs.contains(name); };
    if (std::ranges::none_of(run, is_recorded)) names.append_range(run);
  };
  add_if_new(result.failing_run);
  std::ranges::for_each(result.other_failing_runs, add_if_new);
  return names;
}

}  // namespace kernelgate
