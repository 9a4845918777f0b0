#include "explore/needs.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "explore/draft.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

/// More numbers than this are what shrinking left, and no cause.
constexpr int64_t kMostTellingNumbers = 2;
/// An op that mixes elements needs a few to show anything.
constexpr int64_t kLongAxis = 8;

bool is_special(long double value) {
  return !std::isfinite(value) || (value == 0 && std::signbit(value));
}

/// Empty for 0, and for a positive number of ordinary size.
std::string_view kind_of_value(long double value, DType dtype) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return "infinity";
  if (value == 0) return std::signbit(value) ? "-0" : "";
  const long double size = std::abs(value);
  if (is_inexact(dtype) && size < float_format(dtype).min_normal) return "a subnormal";
  if (size >= kLargeNumber) return value < 0 ? "a large negative number" : "a large number";
  if (size <= 1 / kLargeNumber) return value < 0 ? "a tiny negative number" : "a tiny number";
  return value < 0 ? "a negative number" : "";
}

std::set<std::string_view> needed_values(const Case& test_case) {
  std::set<std::string_view> specials;
  std::set<std::string_view> kinds;
  int64_t numbers = 0;
  for (const Input& input : test_case.inputs) {
    const Tensor* tensor = tensor_of(input);
    for (int64_t i = 0; tensor != nullptr && i < tensor->part_count(); ++i) {
      const long double value = tensor->part(i);
      (is_special(value) ? specials : kinds).insert(kind_of_value(value, tensor->dtype()));
      numbers += value != 0 && value != 1 ? 1 : 0;
    }
  }
  if (numbers <= kMostTellingNumbers) specials.merge(kinds);
  specials.erase("");
  return specials;
}

void add_needed_sizes(const Case& test_case, std::set<std::string>& needs) {
  const std::vector<Step>& steps = test_case.graph.steps;
  const bool elementwise = std::all_of(steps.begin(), steps.end(),
                                       [](const Step& step) { return op_of(step).elementwise; });
  for (const Input& input : test_case.inputs) {
    const Tensor* tensor = tensor_of(input);
    if (tensor == nullptr) continue;
    const Shape& shape = tensor->shape();
    if (tensor->size() == 0) {
      needs.insert("an empty tensor");
    } else if (elementwise && tensor->size() > 1) {
      needs.insert("several elements");
    } else if (std::any_of(shape.begin(), shape.end(), [](int64_t n) { return n >= kLongAxis; })) {
      needs.insert("a long axis");
    }
  }
}

}  // namespace

std::string group_of(const Case& test_case, const Result& result) {
  std::set<std::string> needs;
  for (const std::string_view kind : needed_values(test_case)) needs.emplace(kind);
  add_needed_sizes(test_case, needs);
  for (const Input& input : test_case.inputs) {
    if (input.as != Passing::Tensor)
      needs.insert(format_text("a {} input", passing_name(input.as)));
  }
  for (const Step& step : test_case.graph.steps) {
    for (const AttributeSpec& attribute : op_of(step).attributes) {
      const Json* value = step.attrs.find(attribute.name);
      if (value != nullptr && attribute.kind == AttributeKind::Choice) {
        needs.insert(format_text("{} {}", attribute.name, value->dump()));
      }
    }
  }
  return format_text("{}{} in {}: {}{}{}", join_text(test_case.ops(), " then "),
                     test_case.graph.gradient ? " gradient" : "",
                     result.dtype ? dtype_name(*result.dtype) : "no dtype",
                     result.fault ? name_of(*result.fault) : name_of(result.verdict),
                     needs.empty() ? "" : ", with ", join_text(needs, " and "));
}

std::optional<Case> without_needed_values(Case test_case, const Case& shrunk) {
  const std::set<std::string_view> needed = needed_values(shrunk);
  const auto is_needed = [&](long double value, DType dtype) {
    // An infinity is a large number too.
    return needed.contains(kind_of_value(value, dtype)) ||
           (std::isinf(value) &&
            needed.contains(kind_of_value(std::copysign(kLargeNumber, value), dtype)));
  };
  bool changed = false;
  for (Input& input : test_case.inputs) {
    if (tensor_of(input) == nullptr) continue;
    Tensor tensor = tensor_of(input)->copy();
    for (int64_t i = 0; i < tensor.part_count(); ++i) {
      if (!is_needed(tensor.part(i), tensor.dtype())) continue;
      tensor.set_part(i, 1);
      changed = true;
    }
    input.tensor = TensorSource::of(tensor);
  }
  return changed ? std::optional(std::move(test_case)) : std::nullopt;
}

}  // namespace kernelgate
