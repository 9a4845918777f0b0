// Verifies a graph a step at a time, to name what is wrong in it.
#pragma once

#include "run/part_runner.h"

namespace kernelgate {

/// Whether search_steps() could tell more of a result that rests on the whole graph.
bool may_search_steps(const AnalyzedCase& test_case, const Result& result);

/// Adds the metrics of each step, the culprits, and the runs of steps that fail only together.
/// A failure keeps its verdict and fault. Any other result becomes a failure if a part is wrong,
/// and a pass if the steps account for the outputs. Throws as Session::call().
void search_steps(PartRunner runner, const AnalyzedCase& test_case, const NamedTensors& inputs,
                  Trial& trial);

/// For a model: its steps first, and the whole only where they do not account for its outputs.
Trial judge_model(PartRunner runner, const AnalyzedCase& test_case, const NamedTensors& inputs,
                  Reply reply);

}  // namespace kernelgate
