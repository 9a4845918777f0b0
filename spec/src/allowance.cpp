#include "kernelgate/spec/allowance.h"

#include <algorithm>
#include <array>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json.h"

namespace kernelgate {
namespace {

constexpr std::array<std::string_view, 10> kNames{
    "flush-subnormals",     "unsigned-zero", "accumulate-float16",
    "fast-min-max",         "tf32",          "narrow-partial-sums",
    "fast-convolution",     "shader-maths",  "fp8-accumulate",
    "quantized-activations"};

}  // namespace

std::string_view allowance_name(Allowance allowance) {
  return kNames[static_cast<size_t>(allowance)];
}

std::string tolerance_text(const OpTolerance& tolerance) {
  std::string text = R"({"op": )" + Json(tolerance.op).dump();
  std::vector<std::string_view> dtypes(tolerance.dtypes.size());
  std::transform(tolerance.dtypes.begin(), tolerance.dtypes.end(), dtypes.begin(), dtype_name);
  if (!dtypes.empty()) text += format_text(R"(, "dtypes": ["{}"])", join_text(dtypes, R"(", ")"));
  if (tolerance.abs > 0) text += format_text(R"(, "abs": {})", format_number(tolerance.abs));
  if (tolerance.rel > 0) text += format_text(R"(, "rel": {})", format_number(tolerance.rel));
  if (tolerance.ulp > 0) text += format_text(R"(, "ulp": {})", format_number(tolerance.ulp));
  return format_text(R"({}, "reason": {}}})", text, Json(tolerance.reason).dump());
}

void Allowances::add(std::string_view text) {
  size_t separator = text.find(':');
  const std::string_view name = text.substr(0, separator);
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) throw InputError(unknown_name("allowance", name, kNames));
  Entry entry{static_cast<Allowance>(found - kNames.begin()), {}};
  while (separator != text.npos) {
    text.remove_prefix(separator + 1);
    separator = text.find(',');
    // Not looked up here, since a case file may define it.
    if (entry.ops.emplace_back(text.substr(0, separator)).empty()) {
      throw InputError(format_text("an op's name is missing after {}; write {}:OP,OP", name, name));
    }
  }
  if (std::find(entries_.begin(), entries_.end(), entry) == entries_.end()) {
    entries_.push_back(std::move(entry));
  }
}

bool Allowances::allows(Allowance allowance, std::string_view op) const {
  return std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return entry.allowance == allowance &&
           (entry.ops.empty() || std::count(entry.ops.begin(), entry.ops.end(), op) > 0);
  });
}

std::optional<OpTolerance> Allowances::tolerance_for(std::string_view op, DType dtype) const {
  std::optional<OpTolerance> widest;
  for (const OpTolerance& each : tolerances) {
    const bool listed = std::count(each.dtypes.begin(), each.dtypes.end(), dtype) > 0;
    if (each.op != op || !(listed || each.dtypes.empty())) continue;
    if (!widest) widest = each;
    widest->abs = std::max(widest->abs, each.abs);
    widest->rel = std::max(widest->rel, each.rel);
    widest->ulp = std::max(widest->ulp, each.ulp);
  }
  return widest;
}

std::vector<std::string> Allowances::texts() const {
  std::vector<std::string> texts;
  for (const Entry& entry : entries_) {
    std::string& text = texts.emplace_back(allowance_name(entry.allowance));
    for (const std::string& op : entry.ops) text += (&op == entry.ops.data() ? ":" : ",") + op;
  }
  return texts;
}

}  // namespace kernelgate
