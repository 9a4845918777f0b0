#pragma once

#include <cstdint>

#include "kernelgate/reports/result.h"
#include "kernelgate/spec/allowance.h"
#include "kernelgate/spec/case.h"

namespace kernelgate {

struct JudgeOptions {
  Allowances allowances;
  uint64_t max_memory = kDefaultMaxMemory;
  bool spreads = true;       ///< Without them, only the bound is left.
  bool by_sampling = false;  ///< Against reference::sample(), in place of evaluate().
};

/// Judges the outputs of a case that expects values, and fills in the result's verdict, fault,
/// message, diagnosis, judged_by, figures, unjudged and mismatches.
/// Throws InputError, naming the case, if the reference refuses its data or the memory runs out.
void judge_values(const Case& test_case, const NamedTensors& inputs, const NamedTensors& outputs,
                  const JudgeOptions& options, Result& result);

/// require_memory(), also for lengths that depend on the data, which it may have to evaluate.
void require_memory_with_data(const Case& test_case, CaseAnalysis analysis, uint64_t max_memory);

/// The values that a right back end could give, rounded to their dtypes. Throws as judge_values().
NamedTensors expected_values(const Case& test_case, const NamedTensors& inputs,
                             const JudgeOptions& options);

}  // namespace kernelgate
