#pragma once

#include <cstdint>

#include "judge/noise.h"
#include "kernelgate/reference/evaluate.h"
#include "kernelgate/spec/case.h"

namespace kernelgate {

struct Screening {
  bool clear = false;     ///< Every part is plainly right. The figures hold only then.
  double bound_used = 0;  ///< The largest error as a share of its radius.
  double ulps = 0;        ///< The largest error in ULPs.
};

inline constexpr int64_t kScreenBlock = 2048;

/// The vectorised first look at up to kScreenBlock parts of a tensor, from the part `first`.
/// It clears only what admits() would; whatever is unusual, it leaves to that.
Screening screen(const reference::Estimate& estimate, const Tensor& actual, int64_t first,
                 int64_t count);

/// measure_noise() the quick way, for balls in double that have no spread and are all judged. It
/// goes by the parts that they admit, and gives `count`, `squares` and `finest`.
NoiseTally screen_noise(const reference::Balls<double>& balls, const Tensor& actual);

/// The first look, for a whole tensor against a case's own values and tolerance.
Screening screen(const Tensor& expected, const Tolerance& tolerance, const Tensor& actual);

}  // namespace kernelgate
