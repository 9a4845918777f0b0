#include "causes.h"

#include <map>

#include "kernelgate/reports/console.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "text.h"

namespace kernelgate {

std::string console_cause(const CommonCause& cause) {
  const std::string fault = cause.fault ? format_text(" ({})", name_of(*cause.fault)) : "";
  const std::string others = cause.others == 0
                                 ? "no such case passes"
                                 : counted(cause.others, "such case passes", "such cases pass");
  std::string out = format_text(
      "  {} {}{}  [{}]  all have {}; {}\n", grouped(cause.cases.size()), name_of(cause.verdict),
      fault, printable(clipped(cause.adapter, 400)), printable(clipped(cause.when, 1000)), others);
  if (cause.tolerance) {
    out += format_text("    a tolerance would admit them: {}\n",
                       printable(tolerance_text(*cause.tolerance)));
  }
  return out;
}

std::vector<const Result*> without_repeats(const Report& report,
                                           const std::vector<const Result*>& failures) {
  constexpr int kExamples = 2;
  std::map<std::pair<std::string_view, std::string_view>, const CommonCause*> cause_of_case;
  for (const CommonCause& cause : report.causes) {
    for (const std::string& id : cause.cases) cause_of_case[{cause.adapter, id}] = &cause;
  }
  std::map<const CommonCause*, int> shown;
  std::vector<const Result*> kept;
  for (const Result* result : failures) {
    const auto found = cause_of_case.find({result->adapter, result->case_id});
    if (found == cause_of_case.end() || ++shown[found->second] <= kExamples) kept.push_back(result);
  }
  return kept;
}

std::vector<std::string> tolerances_in_words(const AdapterInfo& adapter) {
  std::vector<std::string> all;
  all.reserve(adapter.tolerances.size());
  for (const OpTolerance& tolerance : adapter.tolerances) {
    std::vector<std::string> dtypes;
    dtypes.reserve(tolerance.dtypes.size());
    for (const DType dtype : tolerance.dtypes) dtypes.emplace_back(dtype_name(dtype));
    std::vector<std::string> figures;
    if (tolerance.abs > 0) figures.push_back(format_text("abs {}", format_number(tolerance.abs)));
    if (tolerance.rel > 0) figures.push_back(format_text("rel {}", format_number(tolerance.rel)));
    if (tolerance.ulp > 0) figures.push_back(format_text("{} ULP", format_number(tolerance.ulp)));
    all.push_back(format_text("{}{} {}", tolerance.op,
                              dtypes.empty() ? "" : " (" + join_text(dtypes) + ")",
                              join_text(figures, " + ")));
  }
  return all;
}

}  // namespace kernelgate
