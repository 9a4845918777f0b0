#include <algorithm>

#include "gate/baseline_file.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

constexpr size_t kLineWidth = 100;

std::string quote(std::string_view text) { return Json(text).dump(); }

/// `lead["a", "b"]`, wrapped under its first item.
template <typename Texts>
std::string list_text(const std::string& lead, const Texts& texts) {
  std::string text = lead + "[";
  size_t column = text.size();
  bool first = true;
  for (const auto& each : texts) {
    const std::string item = quote(each);
    if (!std::exchange(first, false)) {
      const bool wrap = column + item.size() + 4 > kLineWidth;
      text += wrap ? ",\n" + std::string(lead.size() + 1, ' ') : ", ";
      column = wrap ? lead.size() + 1 : column + 2;
    }
    text += item;
    column += item.size();
  }
  return text + "]";
}

/// `open`, one item a line, and `close` on a line with this indentation.
std::string block_text(std::string text, const std::vector<std::string>& items,
                       std::string_view indentation, char close) {
  if (items.empty()) return text + close;
  for (const std::string& item : items) text += format_text("\n{},", item);
  text.pop_back();
  return format_text("{}\n{}{}", text, indentation, close);
}

std::string dtypes_text(const std::string& lead, DTypeSet dtypes) {
  std::vector<std::string_view> names;
  for (const DType dtype : dtypes.list()) names.push_back(dtype_name(dtype));
  return list_text(lead, names);
}

std::string globs_text(const std::string& lead, const std::vector<std::string>& globs) {
  return globs.size() == 1 ? lead + quote(globs.front()) : list_text(lead, globs);
}

/// The start of an entry, with one key a line.
std::string case_set_text(const CaseSet& cases, const std::string& indentation) {
  std::string text;
  const auto lead = [&](std::string_view key) {
    if (!text.empty()) text += ",\n";
    return format_text("{}{}{}: ", indentation, text.empty() ? '{' : ' ', quote(key));
  };
  if (!cases.globs.empty() || !cases.when) text += globs_text(lead("case"), cases.globs);
  if (cases.when) text += lead("when") + quote(cases.when->text);
  if (!cases.except.empty()) text += globs_text(lead("except"), cases.except);
  return text;
}

std::string limit_text(const Limit& limit) {
  return format_text("{},{}\"reason\": {}}}", case_set_text(limit.cases, "      "),
                     limit.cases.except.empty() ? " " : "\n       ", quote(limit.reason));
}

/// A member that is a list of objects.
template <typename Item, typename ItemText>
std::string entries_text(std::string_view key, const std::vector<Item>& items,
                         std::string_view indentation, const ItemText& item_text) {
  std::vector<std::string> lines(items.size());
  std::transform(items.begin(), items.end(), lines.begin(), item_text);
  return block_text(format_text("{}{}: [", indentation, quote(key)), lines, indentation, ']');
}

std::string scope_text(const Scope& scope) {
  std::vector<std::string> members;
  if (scope.ops) members.push_back(list_text(R"(    "ops": )", *scope.ops));
  if (!scope.excluded_ops.empty())
    members.push_back(list_text(R"(    "excluded_ops": )", scope.excluded_ops));
  if (scope.ops || scope.dtypes != kUsualDTypes) {
    members.push_back(dtypes_text(R"(    "dtypes": )", scope.dtypes));
  }
  std::vector<std::string> exceptions;
  exceptions.reserve(scope.op_dtypes.size());
  for (const auto& [op, dtypes] : scope.op_dtypes) {
    exceptions.push_back(dtypes_text(format_text("      {}: ", quote(op)), dtypes));
  }
  if (!exceptions.empty()) {
    members.push_back(block_text(R"(    "op_dtypes": {)", exceptions, "    ", '}'));
  }
  members.push_back(list_text(R"(    "features": )", scope.features));
  if (!scope.limits.empty())
    members.push_back(entries_text("limits", scope.limits, "    ", limit_text));
  return block_text(R"(  "scope": {)", members, "  ", '}');
}

std::string known_failure_text(const KnownFailure& entry) {
  std::string text = case_set_text(entry.cases, "    ");
  // A single id shares its line.
  const bool brief = entry.cases.globs.size() == 1 && text.find('\n') == std::string::npos;
  text += brief ? ", " : ",\n     ";
  if (!entry.versions.empty()) text += globs_text(R"("version": )", entry.versions) + ", ";
  text += R"("verdict": )" + quote(name_of(entry.verdict));
  if (entry.fault) text += R"(, "fault": )" + quote(name_of(*entry.fault));
  if (entry.flaky) text += R"(, "flaky": true)";
  if (entry.may_pass) text += R"(, "may_pass": true)";
  return format_text("{},\n     \"reason\": {}}}", text, quote(entry.reason));
}

std::string how_wrong_text(const std::map<std::string, HowWrong>& records) {
  std::vector<std::string> lines;
  lines.reserve(records.size());
  for (const auto& [id, wrong] : records) {
    lines.push_back(
        format_text(R"(    {}: {{"elements": {}{}}})", quote(id), wrong.elements,
                    wrong.error ? format_text(R"(, "error": {:.2g})", *wrong.error) : ""));
  }
  return block_text(R"(  "how_wrong": {)", lines, "  ", '}');
}

std::string format_wrong_steps(const std::map<std::string, WrongSteps>& records) {
  std::vector<std::string> entries;
  for (const auto& [id, steps] : records) {
    std::vector<std::string> members;
    if (!steps.culprit.empty()) members.push_back(list_text(R"(      "culprit": )", steps.culprit));
    if (!steps.in_failing_runs.empty())
      members.push_back(list_text(R"(      "in_failing_runs": )", steps.in_failing_runs));
    entries.push_back(block_text(format_text("    {}: {{", quote(id)), members, "    ", '}'));
  }
  return block_text(R"(  "wrong_steps": {)", entries, "  ", '}');
}

}  // namespace

std::string baseline_text(const Baseline& baseline) {
  std::vector<std::string> members;
  if (!baseline.schema.empty()) members.push_back(R"(  "$schema": )" + quote(baseline.schema));
  members.push_back(format_text(R"(  "format": {})", kBaselineFormat));
  if (!baseline.adapter.empty()) members.push_back(R"(  "adapter": )" + quote(baseline.adapter));
  members.push_back(format_text(R"(  "suite_version": {})", baseline.suite_version));
  members.push_back(scope_text(baseline.scope));
  members.push_back(list_text(R"(  "allow": )", baseline.allowances.texts()));
  if (const auto& tolerances = baseline.allowances.tolerances; !tolerances.empty()) {
    members.push_back(entries_text("tolerances", tolerances, "  ", [](const OpTolerance& each) {
      return "    " + tolerance_text(each);
    }));
  }
  members.push_back(
      entries_text("known_failures", baseline.known_failures, "  ", known_failure_text));
  if (!baseline.how_wrong.empty()) members.push_back(how_wrong_text(baseline.how_wrong));
  if (!baseline.wrong_steps.empty()) members.push_back(format_wrong_steps(baseline.wrong_steps));
  return block_text("{", members, "", '}') + "\n";
}

}  // namespace kernelgate
