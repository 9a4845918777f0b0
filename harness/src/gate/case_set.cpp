#include "gate/case_set.h"

#include <algorithm>

#include "kernelgate/spec/format.h"
#include "run/glob.h"

namespace kernelgate {

bool any_glob_matches(std::span<const std::string> globs, const std::string& text) {
  return std::any_of(globs.begin(), globs.end(),
                     [&](const std::string& glob) { return glob_matches(glob, text); });
}

bool CaseSet::reaches(const AnalyzedCase& test_case) const {
  if (!when) return any_glob_matches(globs, test_case.id);
  return (globs.empty() || any_glob_matches(globs, test_case.id)) && when->holds(test_case);
}

bool CaseSet::contains(const AnalyzedCase& test_case) const {
  return reaches(test_case) && !any_glob_matches(except, test_case.id);
}

std::string CaseSet::in_words() const {
  const std::string ids = join_text(globs);
  return when ? format_text("{} where {}", globs.empty() ? "the cases" : ids, when->text) : ids;
}

}  // namespace kernelgate
