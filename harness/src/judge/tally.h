// Compares an output with its estimate, and sums up what differs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "judge/ball.h"
#include "kernelgate/reports/result.h"

namespace kernelgate {

/// What can be true of one wrong number.
enum Trait : unsigned {
  kZeroSign = 1U << 0,
  kThroughFloat32 = 1U << 1,
  kThroughFloat64 = 1U << 2,
  kFillerBytes = 1U << 3,  ///< One unusual byte over and over, as allocators and poison leave.
  kUnexpectedNaN = 1U << 4,
  kMissingNaN = 1U << 5,
  kOrdinaryExpected = 1U << 6,  ///< Zero or normal.
  kFiniteExpected = 1U << 7,
  kNoDistance = 1U << 8,  ///< The wrong NaN, infinity or sign of zero.
  kZeroActual = 1U << 9,
  kFallsShort = 1U << 10,  ///< Between zero and the expected value.
  kNeighbour = 1U << 11,   ///< About a ULP off at most.
  kSubnormalActual = 1U << 12,
};

struct Miss {
  int64_t element = 0;
  long double excess = 0;  ///< What ranks misses: the error over its radius, or over an ULP.
  Mismatch shown;
};

struct Tally {
  int64_t wrong = 0;  ///< Elements, as are the next three.
  int64_t close = 0;  ///< Wrong, but within a quarter of the expected value.
  int64_t unjudged = 0;
  int64_t waived = 0;   ///< Unjudged only in that an allowance lets anything stand for their NaN.
  int64_t relaxed = 0;  ///< Parts that only a later alternative admits.
  double bound_used = 0;
  double ulps = 0;     ///< The largest finite error of a float.
  std::string reason;  ///< For the radius of the worst miss.

  std::vector<Miss> worst;
  MismatchMap map;
  int64_t first_wrong = INT64_MAX;
  unsigned traits_of_all = ~0U;
  unsigned traits_of_any = 0;

  void merge(const Tally& other);
};

/// `actual` holds the elements from the flat index `first` of an output of shape `whole`.
Tally compare(std::span<const reference::Estimate> alternatives, const Tensor& actual,
              const Shape& whole, int64_t first);

}  // namespace kernelgate
