// What all of an output's errors look like together.
#pragma once

#include <optional>

#include "judge/expectations.h"

namespace kernelgate {

struct Fit {
  /// The output is the right one times this, if that accounts for nearly all of the error.
  std::optional<double> scale;
  bool is_only_scaled = false;  ///< What that scale leaves is no more than a few roundings.
  /// Each error is a factor of its row times a factor of its column.
  bool separable = false;
  /// The mean squared error of the largest third of the values, over that of the smallest third.
  /// Left out where the values are too few, or too alike in size.
  std::optional<double> error_growth;
  double bits = 0;         ///< How many leading bits are right, in the mean square.
  double honest_bits = 0;  ///< How many honest rounding would leave.
};

/// Nothing unless the output has floats with a right value other than zero.
std::optional<Fit> fit_errors(const Expectations& expectations, size_t output,
                              const Tensor& actual);

}  // namespace kernelgate
