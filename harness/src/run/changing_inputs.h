// Inputs that differ from one timed run to the next, so that no kept result is right.
#pragma once

#include <cstdint>

#include "adapter/request.h"
#include "analyzed_case.h"

namespace kernelgate {

/// The inputs of a batch of runs.
struct ChangingInputs {
  NamedTensors tensors;  ///< For an input that changes, the vector that its runs' data lies in.
  RunStarts starts;

  NamedTensors of_run(const Case& test_case, size_t run) const;
};

/// Draws `runs` sets of inputs like `own`, the case's, and as valid as they are: floats from their
/// recipe, other data from its own values, and indices in another order.
ChangingInputs draw_inputs(const AnalyzedCase& test_case, const NamedTensors& own, size_t runs,
                           uint64_t seed);

}  // namespace kernelgate
