#include "judge/screen.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "kernelgate/reference/spread.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "judge/screen.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kernelgate::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// `count` is a multiple of the lanes.
template <typename D>
Screening screen_lanes(D d, const double* values, const double* radii, const float* actuals,
                       int64_t count, const FloatFormat& format) {
  const hn::Rebind<float, D> narrow;
  const hn::RebindToUnsigned<D> bits;
  const auto infinity = hn::Set(d, std::numeric_limits<double>::infinity());
  auto wrong = hn::FirstN(d, 0);
  auto share = hn::Zero(d);
  auto relative = hn::Zero(d);
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(d))) {
    const auto value = hn::LoadU(d, values + i);
    const auto radius = hn::LoadU(d, radii + i);
    const auto actual = hn::PromoteTo(d, hn::LoadU(narrow, actuals + i));
    const auto distance = hn::Abs(hn::Sub(actual, value));
    const auto inside = hn::Lt(distance, radius);
    const auto judged = hn::Lt(radius, infinity);
    if (!hn::AllTrue(d, hn::And(inside, judged))) {
      const auto same =
          hn::RebindMask(d, hn::Eq(hn::BitCast(bits, actual), hn::BitCast(bits, value)));
      const auto both_nan = hn::And(hn::IsNaN(actual), hn::IsNaN(value));
      const auto overflowed = hn::And(hn::Eq(actual, hn::CopySign(infinity, value)),
                                      hn::Gt(hn::Abs(value), hn::Set(d, 2 * format.max_finite)));
      const auto right = hn::Or(hn::Or(inside, same), hn::Or(both_nan, overflowed));
      wrong = hn::Or(wrong, hn::Not(hn::And(right, judged)));
    }

    // Dividing only for a new record keeps the division out of the common path.
    const auto error = hn::IfThenElseZero(inside, distance);
    const auto record = hn::Gt(error, hn::Mul(share, radius));
    if (!hn::AllFalse(d, record)) {
      share = hn::MaxOfLanes(d, hn::IfThenElse(record, hn::Div(error, radius), share));
    }
    const auto binade = hn::Min(hn::Max(hn::And(value, infinity), hn::Set(d, format.min_normal)),
                                hn::And(hn::Set(d, format.max_finite), infinity));
    const auto inverse = hn::Sub(hn::Set(bits, uint64_t{2046} << 52), hn::BitCast(bits, binade));
    relative = hn::Max(relative, hn::Mul(error, hn::BitCast(d, inverse)));
  }
  return {hn::AllFalse(d, wrong), hn::GetLane(hn::MaxOfLanes(d, share)),
          hn::GetLane(hn::MaxOfLanes(d, relative)) / (2 * format.unit_roundoff)};
}

Screening screen_floats(const double* values, const double* radii, const float* actuals,
                        int64_t count, const FloatFormat& format) {
  const hn::ScalableTag<double> d;
  const int64_t body = count - count % static_cast<int64_t>(hn::Lanes(d));
  const Screening most = screen_lanes(d, values, radii, actuals, body, format);
  const Screening rest = screen_lanes(hn::CappedTag<double, 1>(), values + body, radii + body,
                                      actuals + body, count - body, format);
  return {most.clear && rest.clear, std::max(most.bound_used, rest.bound_used),
          std::max(most.ulps, rest.ulps)};
}

template <typename D>
NoiseTally noise_of_lanes(D d, const double* values, const double* radii, const float* actuals,
                          int64_t count, const FloatFormat& format) {
  const hn::Rebind<float, D> narrow;
  const auto infinity = hn::Set(d, std::numeric_limits<double>::infinity());
  auto squares = hn::Zero(d);
  auto finest = infinity;
  int64_t rounding = 0;
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(d))) {
    const auto size = hn::Abs(hn::LoadU(d, values + i));
    const auto radius = hn::LoadU(d, radii + i);
    const auto error = hn::Abs(
        hn::Sub(hn::PromoteTo(d, hn::LoadU(narrow, actuals + i)), hn::LoadU(d, values + i)));
    const auto admitted = hn::Le(error, radius);
    const auto rounds = hn::And(admitted, hn::Gt(radius, hn::Zero(d)));
    const auto half_ulp = hn::Mul(hn::Max(hn::And(size, infinity), hn::Set(d, format.min_normal)),
                                  hn::Set(d, format.unit_roundoff));
    const auto spread = hn::Mul(hn::Max(hn::Sub(radius, half_ulp), hn::Zero(d)),
                                hn::Set(d, reference::kSpreadOfRadius));
    const auto variance =
        hn::Add(hn::Mul(spread, spread),
                hn::Mul(hn::Mul(half_ulp, half_ulp), hn::Set(d, 4 * reference::kRoundingVariance)));
    squares =
        hn::Add(squares, hn::IfThenElseZero(rounds, hn::Div(hn::Mul(error, error), variance)));
    rounding += static_cast<int64_t>(hn::CountTrue(d, rounds));
    const auto record = hn::And(admitted, hn::Lt(radius, hn::Mul(finest, size)));
    if (!hn::AllFalse(d, record))
      finest = hn::MinOfLanes(d, hn::IfThenElse(record, hn::Div(radius, size), finest));
  }
  return {.count = rounding,
          .squares = hn::GetLane(hn::SumOfLanes(d, squares)),
          .finest = hn::GetLane(finest)};
}

NoiseTally noise_of_floats(const double* values, const double* radii, const float* actuals,
                           int64_t count, const FloatFormat& format) {
  const hn::ScalableTag<double> d;
  const int64_t body = count - count % static_cast<int64_t>(hn::Lanes(d));
  NoiseTally tally = noise_of_lanes(d, values, radii, actuals, body, format);
  tally.merge(noise_of_lanes(hn::CappedTag<double, 1>(), values + body, radii + body,
                             actuals + body, count - body, format));
  return tally;
}

/// In float32, with a margin for its own rounding. `count` is a multiple of the lanes.
Screening screen_tolerance(const float* expected, const float* actuals, int64_t count,
                           const Tolerance& tolerance) {
  const hn::ScalableTag<float> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  const auto infinity = hn::Set(d, std::numeric_limits<float>::infinity());
  const auto least = hn::Set(d, std::numeric_limits<float>::min());
  const auto absolute = hn::Set(d, static_cast<float>(tolerance.abs));
  const auto factor =
      hn::Set(d, static_cast<float>(tolerance.ulp ? *tolerance.ulp * 0x1p-23 : tolerance.rel));
  auto right = hn::FirstN(d, hn::Lanes(d));
  auto share = hn::Zero(d);
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(d))) {
    const auto value = hn::LoadU(d, expected + i);
    const auto actual = hn::LoadU(d, actuals + i);
    const auto size = tolerance.ulp ? hn::And(value, infinity) : hn::Abs(value);
    const auto radius = hn::Add(absolute, hn::Mul(factor, size));
    const auto distance = hn::Abs(hn::Sub(actual, value));
    const auto inside =
        hn::And(hn::Lt(hn::Add(distance, least), hn::Mul(radius, hn::Set(d, 0.999F))),
                hn::Lt(radius, infinity));
    const auto same =
        hn::RebindMask(d, hn::Eq(hn::BitCast(bits, actual), hn::BitCast(bits, value)));
    right = hn::And(right, hn::Or(inside, same));
    share = hn::Max(share, hn::IfThenElseZero(inside, hn::Div(distance, radius)));
  }
  return {hn::AllTrue(d, right), hn::GetLane(hn::MaxOfLanes(d, share))};
}

}  // namespace kernelgate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate {

HWY_EXPORT(screen_floats);
HWY_EXPORT(screen_tolerance);
HWY_EXPORT(noise_of_floats);

namespace {

/// Up to kScreenBlock parts as floats, in place or in `widened`. Null for other dtypes.
const float* floats_from(const Tensor& actual, int64_t first, int64_t count,
                         std::array<float, kScreenBlock>& widened) {
  if (actual.dtype() == DType::Float16) {
    std::copy_n(actual.data<Float16>() + first, count, widened.begin());
  } else if (actual.dtype() == DType::BFloat16) {
    std::copy_n(actual.data<BFloat16>() + first, count, widened.begin());
  } else if (actual.dtype() == DType::Float8E4M3) {
    std::copy_n(actual.data<Float8E4M3>() + first, count, widened.begin());
  } else if (actual.dtype() == DType::Float8E5M2) {
    std::copy_n(actual.data<Float8E5M2>() + first, count, widened.begin());
  } else {
    const bool has_floats = actual.dtype() == DType::Float32 || actual.dtype() == DType::Complex64;
    return has_floats ? actual.data<float>() + first : nullptr;
  }
  return widened.data();
}

}  // namespace

NoiseTally screen_noise(const reference::Balls<double>& balls, const Tensor& actual) {
  NoiseTally tally;
  std::array<float, kScreenBlock> widened;
  for (int64_t first = 0; first < actual.part_count(); first += kScreenBlock) {
    const int64_t count = std::min(kScreenBlock, actual.part_count() - first);
    tally.merge(HWY_DYNAMIC_DISPATCH(noise_of_floats)(&balls.value[first], &balls.radius[first],
                                                      floats_from(actual, first, count, widened),
                                                      count, float_format(actual.dtype())));
  }
  return tally;
}

Screening screen(const Tensor& expected, const Tolerance& tolerance, const Tensor& actual) {
  if (actual.dtype() != DType::Float32 || actual.size() % kScreenBlock != 0) return {};
  return HWY_DYNAMIC_DISPATCH(screen_tolerance)(expected.data<float>(), actual.data<float>(),
                                                actual.size(), tolerance);
}

Screening screen(const reference::Estimate& estimate, const Tensor& actual, int64_t first,
                 int64_t count) {
  if (const auto* exact = std::get_if<Tensor>(&estimate.content)) {
    const size_t width = element_size(actual.dtype()) / parts_per_element(actual.dtype());
    return {std::memcmp(exact->bytes() + first * width, actual.bytes() + first * width,
                        count * width) == 0};
  }
  const auto* balls = std::get_if<reference::Balls<double>>(&estimate.content);
  if (balls == nullptr) return {};
  std::array<float, kScreenBlock> widened;
  const float* floats = floats_from(actual, first, count, widened);
  if (floats == nullptr) return {};
  return HWY_DYNAMIC_DISPATCH(screen_floats)(balls->value.get() + first,
                                             balls->radius.get() + first, floats, count,
                                             float_format(actual.dtype()));
}

}  // namespace kernelgate
#endif
