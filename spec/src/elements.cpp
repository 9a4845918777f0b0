#include "elements.h"

#include <charconv>
#include <cmath>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

[[noreturn]] void refuse_range(const Json& value, DType dtype) {
  throw InputError(format_text("{} is outside the range of {} ({} to {})", value.brief(),
                               dtype_name(dtype), format_part(dtype, lowest_value(dtype)),
                               format_part(dtype, highest_value(dtype))));
}

long double read_part(const Json& value, DType dtype) {
  if (is_inexact(dtype)) {
    const double number = value.number();
    // Not every float has infinities.
    const double held = round_to(dtype, number);
    if (std::isinf(held) != std::isinf(number) || std::isnan(held) != std::isnan(number))
      refuse_range(value, dtype);
    return number;
  }
  if (dtype == DType::Bool && !value.is_integer()) return value.boolean() ? 1 : 0;
  const long double integer = value.is_number() ? value.exact_number() : NAN;
  if (integer != std::trunc(integer)) {
    throw InputError(
        format_text("expected an integer for {}, got {}", dtype_name(dtype), value.brief()));
  }
  // -2^63 as a double is a lesser integer, rounded.
  const bool was_rounded = integer < 0 && !value.is_integer();
  if (was_rounded || integer < lowest_value(dtype) || integer > highest_value(dtype))
    refuse_range(value, dtype);
  return integer;
}

Json part_json(DType dtype, long double part, Digits digits) {
  if (dtype == DType::Bool) return part != 0;
  if (is_integer(dtype)) return Json::whole(part);
  const auto number = static_cast<double>(part);
  return digits == Digits::Exact ? number : shortest_decimal(dtype, number);
}

}  // namespace

double round_to(DType dtype, double value) {
  return visit_dtype(dtype, [value]<typename T>(std::type_identity<T>) -> double {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T> ||
                  std::is_same_v<T, std::complex<float>>) {
      return static_cast<float>(value);
    } else {
      return static_cast<T>(value);
    }
  });
}

double shortest_decimal(DType dtype, double value) {
  const double rounded = round_to(dtype, value);
  if (dtype == DType::Float64 || !std::isfinite(rounded)) return value;
  // 65504 reads better than 65500.
  if (std::abs(rounded) < 1e15 && rounded == std::trunc(rounded)) return rounded;
  for (int digits = 1;; ++digits) {
    std::array<char, 32> text{};
    const auto* end =
        std::to_chars(text.begin(), text.end(), rounded, std::chars_format::general, digits).ptr;
    double candidate = 0;
    std::from_chars(text.begin(), end, candidate);
    if (round_to(dtype, candidate) == rounded) return candidate;
  }
}

void store_element(const Json& value, Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::Complex64) return tensor.set_part(index, read_part(value, dtype));
  if (value.is_array() && value.array().size() != 2) {
    throw InputError("a complex element is [re, im], not " + value.brief());
  }
  tensor.set_part(2 * index, read_part(value.is_array() ? value.array()[0] : value, dtype));
  tensor.set_part(2 * index + 1, value.is_array() ? read_part(value.array()[1], dtype) : 0);
}

Json element_json(const Tensor& tensor, int64_t index, Digits digits) {
  const auto part = [&](int64_t at) { return part_json(tensor.dtype(), tensor.part(at), digits); };
  if (tensor.dtype() != DType::Complex64) return part(index);
  return Json::Array{part(2 * index), part(2 * index + 1)};
}

}  // namespace kernelgate
