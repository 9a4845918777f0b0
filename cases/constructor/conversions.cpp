#include <algorithm>
#include <cmath>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "listed.h"

namespace kernelgate {
namespace {

using Values = std::vector<long double>;

bool holds(DType dtype, long double value) {
  if (value < lowest_value(dtype) || value > highest_value(dtype)) return false;
  if (!is_float(dtype) && value != std::floor(value)) return false;
  return Tensor::of(dtype, {}, {value}).part(0) == value;
}

/// The step from `value` to its neighbours in a dtype.
long double spacing(DType dtype, long double value) {
  return is_float(dtype) ? ulp(dtype, value) : 1;
}

/// Points halfway between neighbours in `to`, above an even one and an odd one, in several binades.
Values midpoints(DType to) {
  Values points;
  for (const int exponent : {-9, 0, 1, 6, 8, 9, 11, 12, 15, 24, 25, 30, 40, 53, 54, 62}) {
    const long double base = std::ldexp(1.0L, exponent);
    const long double step = spacing(to, base);
    for (const long double count : {0.5L, 1.5L, 6.5L, -0.25L, -0.5L, -0.75L})
      points.push_back(base + count * step);
  }
  const auto is_no_midpoint = [&](long double point) {
    return holds(to, point) ||
           2 * point / spacing(to, point) != std::floor(2 * point / spacing(to, point));
  };
  std::erase_if(points, is_no_midpoint);
  return points;
}

/// Where truncating, rounding to nearest and rounding twice differ.
Values between(DType from, DType to) {
  Values values;
  for (const long double point : midpoints(to)) {
    const long double least = spacing(from, point);
    const long double half = spacing(to, point) / 2;
    // Whether float64 stops at float32 on its way to 16 bits is unspecified.
    const long double near =
        is_float(to) && element_size(to) <= 2 ? std::max(least, half / 256) : least;
    values.insert(values.end(), {point + near, point - near, point + half / 2});
    if (!is_float(to)) values.push_back(point + half - least);
  }
  std::erase_if(values, [&](long double value) { return holds(to, value); });
  return values;
}

Values subnormals(DType from, DType to) {
  Values values;
  for (const DType dtype : {from, to}) {
    if (!is_float(dtype)) continue;
    const FloatFormat& format = float_format(dtype);
    for (const long double count : {1.0L, 3.0L, 0.25L, 0.5L, 0.75L, 1.5L, 2.5L, 2.75L})
      values.push_back(count * format.min_subnormal);
    for (const long double count : {1.0L, 0.5L, 0.25L})
      values.push_back(format.min_normal - count * format.min_subnormal);
    values.push_back(0.75L * format.min_normal);
  }
  // Alone they would give zeros, which a cast that does nothing gives too.
  if (!values.empty()) values.push_back(1);
  return values;
}

/// One from each binade that is too small for `to`, where a shift by the exponent could wrap.
Values underflows(DType to) {
  Values values{1};
  for (int exponent = std::ilogb(float_format(to).min_subnormal) - 2; exponent >= -149; --exponent)
    values.push_back(std::ldexp(1.5L, exponent));
  return values;
}

/// The greatest magnitudes that both hold, and those that a narrower stop on the way would lose.
Values extremes(DType from, DType to) {
  const long double top = std::min(highest_value(from), highest_value(to));
  const long double step = std::max(spacing(from, top), spacing(to, top));
  Values values{0, 1, top, std::floor(top / step) * step,
                std::max(lowest_value(from), lowest_value(to))};
  for (const int exponent : {7, 8, 15, 16, 24, 31, 32, 53}) {
    const long double power = std::ldexp(1.0L, exponent);
    values.insert(values.end(), {power - 1, power, power + 1});
  }
  if (from == DType::UInt64 || to == DType::UInt64) values.push_back(0x1p63L);
  return values;
}

/// What is true, though its low bits, its high bits or its whole part are 0.
Values truths() { return {0, 1, 0.25, 2, 128, 256, 0x1p16L, 0x1p32L, 0x1p-20L, 0x1p-200L, 0}; }

void add_conversion(std::vector<Case>& cases, std::string_view what, DType from, DType to,
                    const Values& magnitudes) {
  Values values;
  for (const long double magnitude : magnitudes) {
    for (const long double value : {magnitude, -magnitude}) {
      const bool in_range =
          to == DType::Bool || (value >= lowest_value(to) && value <= highest_value(to));
      if (in_range && holds(from, value) && std::count(values.begin(), values.end(), value) == 0)
        values.push_back(value);
    }
  }
  if (values.empty() || (what == "subnormals" && !is_float(from))) return;
  const TensorSource list = TensorSource::of(Tensor::of(from, {std::ssize(values)}, values));
  const Json recipe =
      Json::Object{{"kind", "cycle"}, {"values", tensor_source_json(list, {}).at("data")}};
  // Long enough to put each value through a vector loop, and some through its tail.
  const int64_t length = (std::ssize(values) / 64 + 2) * 64 - 1;
  cases.push_back(
      {.id = format_text("cast/conversion-of-{}-to-{}-{}", what, dtype_name(to), dtype_name(from)),
       .tags = {std::string(get_op("cast").family), "conversion"},
       .inputs = {{"x", TensorSource{{from, {length}}, Recipe{recipe}}}},
       .graph = {{{"cast", {"x"}, Json::Object{{"dtype", dtype_name(to)}}, {"y"}}}}});
}

}  // namespace

std::vector<Case> conversion_cases() {
  std::vector<Case> cases;
  const std::vector<DType> dtypes = get_op("cast").dtypes.list();
  for (const DType from : dtypes) {
    for (const DType to : dtypes) {
      // Two newer dtypes meet in no kernel of their own, and few libraries have both.
      if (from == to || (kNewerDTypes.contains(from) && kNewerDTypes.contains(to))) continue;
      add_conversion(cases, "subnormals", from, to, subnormals(from, to));
      if (to == DType::Bool) {
        add_conversion(cases, "truths", from, to, truths());
        continue;
      }
      if (kFloat8s.contains(to) && is_float(from))
        add_conversion(cases, "underflows", from, to, underflows(to));
      add_conversion(cases, "ties", from, to, midpoints(to));
      add_conversion(cases, "near-ties", from, to, between(from, to));
      add_conversion(cases, "extremes", from, to, extremes(from, to));
    }
  }
  return cases;
}

}  // namespace kernelgate
