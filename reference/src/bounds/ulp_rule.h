// The bounds of elementwise ops that round.
#pragma once

#include "bounds/bound.h"
#include "bounds/elementwise.h"
#include "bounds/formulas.h"
#include "kernels/vectorised.h"

namespace kernelgate::reference {

/// Inlined whole, the formula loses its branches on the radii, and plain arithmetic vectorises.
template <typename Formula, size_t... k>
[[gnu::flatten]] void exact_loop(const Formula formula, const double* const* operands,
                                 double* values, int64_t count) {
  const double* const in[] = {operands[k]...};
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) values[i] = formula(Ball<double>(in[k][i])...).value;
}

template <typename Formula, size_t... k>
ExactFormula exact_formula(const Formula& formula, std::index_sequence<k...>) {
  return std::bind_front(vectorised<&exact_loop<Formula, k...>>(), formula);
}

/// For an op that no shader is promised to do worse than the catalogue's figure.
struct NoWorse {};

/// The catalogue's ULPs around `formula(ball...)`, or under shader-maths `InShader{}(format,
/// ball...)` where that is wider.
template <size_t Arity, typename InShader = NoWorse, typename Formula>
Estimate ulp_rule(const Site& site, std::span<const Estimate> operands, const Formula& formula) {
  const Accuracy& accuracy = site.op.accuracy;
  const double ulps =
      site.context.format<double>(site.output().dtype).figure(accuracy.ulps, accuracy.narrow_ulps);
  const ExactFormula exact = exact_formula(formula, std::make_index_sequence<Arity>{});
  const auto general = [&](const auto& f, auto... x) {
    const auto y = f.round(formula(x...), ulps, ulps);
    if constexpr (!std::is_same_v<InShader, NoWorse>) {
      if (f.shader_u != 0) return wider(y, f.round(InShader{}(f, x...), 0.5));
    }
    return y;
  };
  const bool in_shader =
      site.context.approximations.shader_maths && !std::is_same_v<InShader, NoWorse>;
  Estimate y = all_exact(operands) && site.output().dtype != DType::Float64 && !in_shader
                   ? map_exact_blocks(site.context, operands, site.output(), exact, ulps)
                   : map<Arity>(site.context, operands, site.output(), general);
  // An absolute error may be the same in all elements.
  if (in_shader) y.noise.offset_share = 1;
  return explained(std::move(y),
                   in_shader ? "--allow shader-maths" : ulp_reason(site.output().dtype, ulps, ulps),
                   operands);
}

/// For an op that tells -0 from 0: a zero of either sign becomes a ball around zero.
inline std::vector<Estimate> with_open_zeros(const Site& site) {
  std::vector<Estimate> operands(site.inputs.begin(), site.inputs.end());
  for (Estimate& x : operands) {
    if (!x.zero_sign_free) continue;
    x = map<1>(site.context, {&x, 1}, x.type, [](const auto& f, auto ball) {
      return ball.value == 0 ? ball.widened(f.min_normal * f.u * f.u) : ball;
    });
  }
  return operands;
}

enum class Zeros { Alike, Signed };

template <size_t Arity, Zeros kZeros = Zeros::Alike, typename Formula, typename InShader = NoWorse>
Bound ulp_bound(Formula, InShader = {}) {
  return {+[](const Site& site) {
    if constexpr (kZeros == Zeros::Signed) {
      return ulp_rule<Arity, InShader>(site, with_open_zeros(site), Formula{});
    } else {
      return ulp_rule<Arity, InShader>(site, site.inputs, Formula{});
    }
  }};
}

/// `formula(format, ball...)` includes its rounding. No standard prescribes its zeros' signs.
template <size_t Arity, typename Formula>
Bound derived_bound(Formula) {
  return {+[](const Site& site) {
    Estimate y = Arity == 1
                     ? map<Arity>(site.context, site.inputs, site.output(), Formula{})
                     : map<Arity>(site.context, with_open_zeros(site), site.output(), Formula{});
    y.zero_sign_free = true;
    if (site.context.approximations.shader_maths) y.noise.offset_share = 1;
    return explained(std::move(y), "derived from its formula", site.inputs);
  }};
}

}  // namespace kernelgate::reference
