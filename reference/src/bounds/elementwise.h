// The one loop behind every elementwise formula on balls.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>

#include "bounds/estimate.h"
#include "spread/trials.h"

namespace kernelgate::reference {

inline constexpr size_t kMaxBoundedOperands = 3;

template <typename Real>
using BlockFormula = std::function<void(const Format<Real>&, const Ball<Real>* const* operands,
                                        Ball<Real>* results, int64_t count)>;

/// Whether a formula jumps as an operand after the first moves. Trial runs may all miss a jump, so
/// it counts in the formula's own spread.
enum class Continuity { Smooth, Jumps };

/// Broadcasts `operands` to `output`. The format is the output's or, if that is no float, the
/// first operand's.
Estimate map_blocks(const Context& context, std::span<const Estimate> operands,
                    const TensorType& output, Continuity continuity,
                    const BlockFormula<double>& in_double,
                    const BlockFormula<long double>& in_long_double);

using ExactFormula =
    std::function<void(const double* const* operands, double* values, int64_t count)>;

/// The n ULP rule the quick way, for exact operands and an output held in double. `ulps`
/// are those of the output's own dtype.
Estimate map_exact_blocks(const Context& context, std::span<const Estimate> operands,
                          const TensorType& output, const ExactFormula& formula, double ulps);

/// `formula(format, ball...)` for each element of `Arity` operands.
template <size_t Arity, typename Formula>
Estimate map(const Context& context, std::span<const Estimate> operands, const TensorType& output,
             const Formula& formula, Continuity continuity = Continuity::Smooth) {
  const auto loop = [&formula](const auto& format, auto in, auto* results, int64_t count) {
    [&]<size_t... k>(std::index_sequence<k...>) {
      for (int64_t i = 0; i < count; ++i) results[i] = formula(format, in[k][i]...);
    }(std::make_index_sequence<Arity>{});
  };
  return map_blocks(context, operands, output, continuity, loop, loop);
}

/// map() as a step of its own, which carries its operands' errors. It has the first one's dtype.
template <size_t Arity, typename Formula>
Estimate traced_map(const Context& context, const std::vector<Estimate>& operands,
                    const Shape& shape, const Formula& formula,
                    Continuity continuity = Continuity::Smooth) {
  return traced_one(context, operands, Carrying::Tightly,
                    [&](const Context& inner, std::span<const Estimate> inputs) {
                      return map<Arity>(inner, inputs, {inputs[0].type.dtype, shape}, formula,
                                        continuity);
                    });
}

/// An intermediate result of one op, which may flush to zero if the context allows that.
Estimate maybe_flushed(const Context& context, Estimate x);

/// `4 ULP`
std::string ulp_reason(DType dtype, double ulps, double own = kOwnUlps);

/// `x`, whose reason also names the radii of `operands`, if they have any.
Estimate explained(Estimate x, std::string reason, std::span<const Estimate> operands);

}  // namespace kernelgate::reference
