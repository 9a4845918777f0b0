// Finds runs of neighbouring steps that are right alone and fail together, as under a bad fusion.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "run/part_runner.h"

namespace kernelgate {

/// What verifying each step alone has shown.
struct StepEvidence {
  std::vector<bool> is_wrong;                   ///< For each step.
  std::map<std::string, size_t> output_hashes;  ///< Of the values that the adapter gave, by name.

  void add_outputs(const NamedTensors& outputs);
  /// Whether the reply has the very bits that its steps gave alone, so that nothing was fused.
  bool matches(const AnalyzedCase& graph, const Reply& reply) const;
};

/// Verifies overlapping windows of the steps that are not wrong alone, and adds the failing and the
/// unverified runs to `result`, which is that of the whole graph. A result that is no failure
/// becomes that of the first failing run. Throws as Session::call().
void find_failing_runs(PartRunner& runner, const AnalyzedCase& whole, const NamedTensors& inputs,
                       const StepEvidence& evidence, Result& result);

/// `first to last`, or the name of the only step.
std::string format_step_range(const Graph& graph);

}  // namespace kernelgate
