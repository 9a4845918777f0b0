#include "explore/draft.h"

#include "kernelgate/reference/compute.h"

namespace kernelgate {

const Tensor* tensor_of(const Input& input) {
  return input.tensor ? &std::get<Tensor>(input.tensor->content) : nullptr;
}

bool is_judgeable(const CaseAnalysis& analysis) {
  return !analysis.refusal && !analysis.unjudgeable_step;
}

std::optional<Case> frozen(Case test_case, const JudgeOptions& options) {
  test_case.expect.clear();
  try {
    const CaseAnalysis analysis = analyze(test_case);
    if (analysis.refusal || (analysis.unjudgeable_step && !test_case.tolerance))
      return std::nullopt;
    require_memory(test_case, analysis, options.max_memory);
    const NamedTensors values = expected_values(test_case, materialize_inputs(test_case), options);
    for (const std::string& name : test_case.output_names()) {
      test_case.expect.emplace_back(name, TensorSource::of(values.at(name)));
    }
    return test_case;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<NamedTensors> forward_values(const Case& test_case) {
  try {
    return reference::compute({test_case.graph.steps, std::nullopt}, materialize_inputs(test_case));
  } catch (const OpError&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace kernelgate
