// What any order of multiplications can cost.
#pragma once

#include "bounds/rows.h"
#include "spread/summation.h"

namespace kernelgate::reference {

/// The range in which every partial product of a row lies, zeros and infinities apart. Libraries
/// keep them in the dtype itself, 16-bit floats too.
template <typename Real>
struct PartialProducts {
  bool may_overflow;
  bool may_underflow;
  bool exact;  ///< The dtype holds every one.

  explicit PartialProducts(const Row<Real>& row) {
    Real greatest = 1;
    Real least = 1;
    Real odd_part = 1;
    for (const Ball<Real> x : row.x) {
      if (!x.finite() || (x.value == 0 && x.exact())) continue;
      greatest *= std::max<Real>(1, x.size() + x.radius);
      least *= std::clamp<Real>(x.size() - x.radius, 0, 1);
      odd_part *=
          x.exact() ? x.size() / lowest_bit(static_cast<double>(x.size())) : kInfinity<Real>;
    }
    const Format<Real>& f = row.format;
    exact = odd_part * f.u < 1;
    // Over many factors, honest roundings stay far below their worst.
    const Real margin = exact ? 1 : 1 + std::min<Real>(f.growth(row.x.length), 3);
    may_overflow = !(greatest * margin <= f.max_finite);
    may_underflow = !(least >= f.min_normal * margin);
  }
};

/// The spread of a row's product, over its size.
template <typename Real>
Real relative_spread(const Row<Real>& row) {
  if constexpr (std::is_same_v<Real, double>) {
    if (row.y.has_spread() && row.x.length > kShortSum) {
      return product_spread(row.format, row.x.values());
    }
  }
  return row.format.growth(row.x.length) / 3;
}

}  // namespace kernelgate::reference
