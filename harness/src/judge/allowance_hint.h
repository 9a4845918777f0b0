// Which allowance to suggest for a failure. That it would turn the failure into a pass is not
// enough, since it has room for other faults too: the errors must show its own cause.
#pragma once

#include <optional>
#include <string>

#include "judge/evidence.h"

namespace kernelgate {

/// Among those for subnormals, zeros and NaN.
std::optional<Allowance> find_special_value_allowance(const Evidence& evidence);

/// The narrowest approximation that explains the errors.
std::optional<Allowance> find_approximation(const Evidence& evidence);

/// The cause that the allowance is for, in words.
std::string describe_cause(Allowance allowance);

}  // namespace kernelgate
