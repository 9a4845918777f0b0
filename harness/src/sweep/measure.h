#pragma once

#include "judge/judge.h"
#include "kernelgate/reports/sweep.h"
#include "sweep/patterns.h"

namespace kernelgate {

/// Judges `y`, an op's output for the patterns `x`, which start at the number `first`, and adds
/// what it finds to `sweep`. The case is that op on the input "x".
void measure(const Case& test_case, const Allowances& allowances, const Patterns& patterns,
             int64_t first, const Tensor& x, const Tensor& y, Sweep& sweep);

}  // namespace kernelgate
