// The parts of layer_norm that its gradient needs too.
#pragma once

#include "bounds/estimate.h"

namespace kernelgate::reference {

/// (x - mean) / sqrt(variance + epsilon), along the last axis.
Estimate standardized(const Context& context, const Estimate& x, double epsilon);
/// 1 / sqrt(variance + epsilon), with a last axis of length 1.
Estimate inverse_deviation(const Context& context, const Estimate& x, double epsilon);

}  // namespace kernelgate::reference
