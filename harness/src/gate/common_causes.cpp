#include "gate/common_causes.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <unordered_map>

#include "gate/separation.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

/// One tolerance that is at least each result's, if all have one for the same op.
std::optional<OpTolerance> shared_tolerance(std::span<const Result* const> results) {
  std::optional<OpTolerance> all = results.front()->tolerance;
  for (const Result* result : results) {
    const std::optional<OpTolerance>& own = result->tolerance;
    if (!all || !own || own->op != all->op) return std::nullopt;
    all->abs = std::max(all->abs, own->abs);
    all->rel = std::max(all->rel, own->rel);
    all->ulp = std::max(all->ulp, own->ulp);
    for (const DType dtype : own->dtypes) {
      if (std::count(all->dtypes.begin(), all->dtypes.end(), dtype) == 0)
        all->dtypes.push_back(dtype);
    }
  }
  return all;
}

struct Judged {
  std::vector<const Result*> results;
  std::vector<const AnalyzedCase*> cases;
};

CommonCause cause_from(const Separation& separation, const Judged& failures) {
  std::vector<const Result*> members;
  CommonCause cause{.when = separation.condition.text, .others = separation.others};
  members.reserve(separation.members.size());
  for (const size_t member : separation.members) {
    members.push_back(failures.results[member]);
    cause.cases.push_back(members.back()->case_id);
  }
  cause.adapter = members.front()->adapter;
  cause.verdict = members.front()->verdict;
  cause.fault = shared_fault(members);
  cause.tolerance = shared_tolerance(members);
  return cause;
}

}  // namespace

std::string gist(const std::string& text) {
  std::string kept;
  std::string word;
  for (const char c : text + " ") {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      word += c;
      continue;
    }
    if (word.find_first_of("0123456789") == std::string::npos && !find_dtype(word)) kept += word;
    word.clear();
  }
  return kept;
}

std::string symptom_of(const Result& result) {
  const bool explains_itself =
      result.verdict == Verdict::Unsupported || result.fault == Fault::UnexpectedError;
  const auto fault = is_wrong_values(result.fault) ? Fault::Value : result.fault;
  return format_text("{} {} {}", name_of(result.verdict), fault ? name_of(*fault) : "",
                     explains_itself ? gist(result.message).substr(0, 80) : "");
}

std::optional<Fault> shared_fault(std::span<const Result* const> results) {
  const bool any_value = std::any_of(results.begin(), results.end(), [](const Result* result) {
    return result->fault == Fault::Value;
  });
  return any_value ? Fault::Value : results.front()->fault;
}

bool needs_cause(const Result& result) {
  if (result.standing == Standing::Advisory) return falls_short(result.verdict);
  return result.verdict != Verdict::Pass && breaks_gate(result);
}

std::vector<CommonCause> common_causes(std::span<const Result> results,
                                       std::span<const AnalyzedCase> suite) {
  std::unordered_map<std::string_view, const AnalyzedCase*> by_id;
  for (const AnalyzedCase& test_case : suite) by_id.emplace(test_case.id, &test_case);
  std::map<std::string_view, std::vector<const AnalyzedCase*>> passes;
  std::map<std::pair<std::string_view, std::string>, Judged> groups;
  for (const Result& result : results) {
    const auto found = by_id.find(result.case_id);
    if (found == by_id.end()) continue;
    if (result.verdict == Verdict::Pass) {
      passes[result.adapter].push_back(found->second);
    } else if (needs_cause(result)) {
      Judged& group = groups[{result.adapter, symptom_of(result)}];
      group.results.push_back(&result);
      group.cases.push_back(found->second);
    }
  }
  std::vector<CommonCause> causes;
  for (const auto& [key, failures] : groups) {
    for (const Separation& separation : separate(failures.cases, passes[key.first])) {
      causes.push_back(cause_from(separation, failures));
    }
  }
  std::stable_sort(causes.begin(), causes.end(), [](const CommonCause& a, const CommonCause& b) {
    return a.cases.size() > b.cases.size();
  });
  return causes;
}

}  // namespace kernelgate
