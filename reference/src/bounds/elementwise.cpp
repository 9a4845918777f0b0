#include "bounds/elementwise.h"

#include "blocks.h"
#include "kernelgate/reference/spread.h"
#include "kernelgate/spec/format.h"
#include "kernels/vectorised.h"

namespace kernelgate::reference {
namespace {

std::vector<Estimate> broadcast_all(const Context& context, std::span<const Estimate> operands,
                                    const Shape& shape) {
  std::vector<Estimate> whole;
  whole.reserve(operands.size());
  for (const Estimate& operand : operands)
    whole.push_back(broadcast(context.inside_rule(), operand, shape));
  return whole;
}

template <typename Real>
void run_blocks(std::span<const Estimate> operands, const Format<Real>& format,
                Continuity continuity, const BlockFormula<Real>& formula, Estimate& result) {
  const auto* balls = std::get_if<Balls<Real>>(&result.content);
  Real* const spread = balls == nullptr ? nullptr : balls->spread.get();
  for_each_block(result.type.size(), [&](int64_t first, int64_t count) {
    Ball<Real> in[kMaxBoundedOperands][kBlockParts];
    Ball<Real> out[kBlockParts];
    const Ball<Real>* const blocks[] = {in[0], in[1], in[2]};
    for (size_t k = 0; k < operands.size(); ++k) load(operands[k], first, count, in[k]);
    formula(format, blocks, out, count);
    store(result, first, count, out);
    if (spread == nullptr) return;

    // The formula's own rounding is what is left without the errors that trial runs carry.
    for (size_t k = 0; k < (continuity == Continuity::Smooth ? operands.size() : 1); ++k) {
      if (!is_inexact(operands[k].type.dtype)) continue;
      for (int64_t i = 0; i < count; ++i) in[k][i].radius = 0;
    }
    formula(format, blocks, out, count);
    for (int64_t i = 0; i < count; ++i) {
      spread[first + i] = spread_of_radius(out[i].radius, format.ulp(out[i].size()));
    }
  });
}

void ulp_radii(const Format<double> format, double ulps, const double* values, double* radii,
               int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) radii[i] = format.round(values[i], ulps, ulps).radius;
}

}  // namespace

Estimate map_blocks(const Context& context, std::span<const Estimate> operands,
                    const TensorType& output, Continuity continuity,
                    const BlockFormula<double>& in_double,
                    const BlockFormula<long double>& in_long_double) {
  Estimate result =
      is_float(output.dtype) && std::any_of(operands.begin(), operands.end(), is_noisy)
          ? make_spread_balls(context, output, {})
          : make_balls(context, output, {});
  const std::vector<Estimate> whole = broadcast_all(context, operands, output.shape);
  const DType dtype = is_float(output.dtype) ? output.dtype : operands[0].type.dtype;
  if (dtype == DType::Float64) {
    run_blocks(whole, context.format<long double>(dtype), continuity, in_long_double, result);
  } else {
    run_blocks(whole, context.format<double>(dtype), continuity, in_double, result);
  }
  // An exact zero times a ball around zero has either sign.
  result.zero_sign_free = operands.size() > 1 && !all_exact(operands);
  return result;
}

Estimate map_exact_blocks(const Context& context, std::span<const Estimate> operands,
                          const TensorType& output, const ExactFormula& formula, double ulps) {
  Estimate result = make_balls(context, output, {});
  const std::vector<Estimate> whole = broadcast_all(context, operands, output.shape);
  const auto& balls = std::get<Balls<double>>(result.content);
  const auto format = context.format<double>(output.dtype);
  const Converter widen_block = converter(output.dtype, DType::Float64);
  const auto set_radii = vectorised<ulp_radii>();
  for_each_block(output.size(), [&](int64_t first, int64_t count) {
    double in[kMaxBoundedOperands][kBlockParts];
    const double* const blocks[] = {in[0], in[1], in[2]};
    for (size_t k = 0; k < whole.size(); ++k) {
      widen_block(std::get<Tensor>(whole[k].content).bytes() + first * element_size(output.dtype),
                  in[k], count);
    }
    formula(blocks, &balls.value[first], count);
    set_radii(format, ulps, &balls.value[first], &balls.radius[first], count);
  });
  return result;
}

Estimate maybe_flushed(const Context& context, Estimate x) {
  if (!context.flushing || is_exact(x) || !is_float(x.type.dtype)) return x;
  Estimate open = traced_map<1>(context, {x}, x.type.shape, [](const auto& f, auto ball) {
    return ball.size() - ball.radius < f.min_normal
               ? ball.widened(std::min(ball.size(), f.min_normal))
               : ball;
  });
  open.reason = x.reason;
  open.zero_sign_free = x.zero_sign_free;
  open.noise.cancels = x.noise.cancels;
  return open;
}

std::string ulp_reason(DType dtype, double ulps, double own) {
  if (ulps == 0) return "exact";
  return format_text("{:.2g} ULP", Format<double>(dtype).figure(ulps, own));
}

Estimate explained(Estimate x, std::string reason, std::span<const Estimate> operands) {
  x.reason = std::move(reason);
  if (!all_exact(operands)) x.reason += ", after the rounding of earlier steps";
  return x;
}

}  // namespace kernelgate::reference
