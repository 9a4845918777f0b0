// What a spread means. It is the typical error of an honest kernel just before it rounds its
// output: a standard deviation where errors are random, and a third of the worst where they agree.
#pragma once

#include <algorithm>

#include "kernelgate/reference/evaluate.h"

namespace kernelgate::reference {

/// The variance of one rounding to nearest, in ULPs squared.
inline constexpr double kRoundingVariance = 1.0 / 12;

inline constexpr double kSpreadOfRadius = 0.35;

/// The spread of a few roundings whose worst, the output's own included, is `radius`.
template <typename Real>
Real spread_of_radius(Real radius, Real ulp) {
  return kSpreadOfRadius * std::max<Real>(radius - ulp / 2, 0);
}

/// How many spreads an honest element stays within, beside half a ULP. A spread from trial runs
/// may be too small by chance: its ratio to the error follows Student's t, which passes 16 about
/// once in 10^10 elements.
inline double most_spreads(const Noise& noise) { return noise.sampled ? 16 : 6; }

}  // namespace kernelgate::reference
