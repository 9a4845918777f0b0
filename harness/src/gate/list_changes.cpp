#include <algorithm>
#include <map>
#include <set>

#include "gate/derive.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

using Lines = std::vector<std::string>;
using Observations = std::span<const Observation>;
/// Case ids, by what is said of them.
using Groups = std::map<std::string, std::vector<std::string>>;

/// More ids than this are shown as globs.
constexpr size_t kIdsListed = 8;
constexpr size_t kGlobsListed = 12;

std::string kind_of(Verdict verdict, std::optional<Fault> fault, bool flaky) {
  return format_text("{}{}{}", name_of(verdict), fault ? format_text(" ({})", name_of(*fault)) : "",
                     flaky ? ", flaky" : "");
}

template <typename Texts>
void add_list(Lines& lines, std::string_view lead, const Texts& texts) {
  if (!texts.empty()) lines.push_back(format_text("{}: {}", lead, join_text(texts)));
}

/// What `scope` claims and `other` does not.
std::vector<std::string> claims_beyond(const Scope& scope, const Scope& other,
                                       const KnownOps& ops) {
  std::vector<std::string> claims;
  std::map<std::string, std::vector<std::string_view>> ops_by_dtypes;
  for (const Op* known : ops.all()) {
    const Op& op = *known;
    std::vector<std::string_view> dtypes;
    for (const DType dtype : op.dtypes.list()) {
      if (scope.claims(op.name, dtype) && !other.claims(op.name, dtype)) {
        dtypes.push_back(dtype_name(dtype));
      }
    }
    if (scope.claims(op.name) && !other.claims(op.name)) {
      claims.emplace_back(op.name);
    } else if (!dtypes.empty()) {
      ops_by_dtypes[join_text(dtypes, " ")].push_back(op.name);
    }
  }
  for (const auto& [dtypes, ops] : ops_by_dtypes) {
    claims.push_back(format_text("{} (for {})", dtypes, join_text(ops, " ")));
  }
  for (const std::string& feature : scope.features) {
    if (!other.features.contains(feature)) claims.push_back("the feature " + feature);
  }
  return claims;
}

void add_settings(Lines& lines, const Baseline& old, const Baseline& baseline,
                  const KnownOps& ops) {
  if (baseline.suite_version != old.suite_version) {
    lines.push_back(format_text("raises the suite version from {} to {}", old.suite_version,
                                baseline.suite_version));
  }
  add_list(lines, "drops from the scope", claims_beyond(old.scope, baseline.scope, ops));
  add_list(lines, "adds to the scope", claims_beyond(baseline.scope, old.scope, ops));
  std::vector<std::string> allowances = baseline.allowances.texts();
  for (const std::string& earlier : old.allowances.texts()) std::erase(allowances, earlier);
  add_list(lines, "allows", allowances);
}

struct CaseChanges {
  Groups added;
  Groups added_by_condition;
  Groups changed;
  Groups worse;
  Groups measured;
  Groups fixed;
  Groups left_out;
  Groups refused;
  Groups held;
};

/// Says whether a limit excuses the result.
bool note_limits(const Observation& seen, const Baseline& old, const Baseline& baseline,
                 CaseChanges& changes) {
  const AnalyzedCase& test_case = *seen.test_case;
  const Limit* excusing = baseline.scope.limit_excusing(test_case, *seen.result);
  if (excusing != nullptr && old.scope.limit_excusing(test_case, *seen.result) == nullptr) {
    changes.refused["of " + excusing->cases.in_words()].push_back(test_case.id);
  }
  // A rewritten baseline has the old one's limits, in their order.
  for (size_t i = 0; i < std::min(old.scope.limits.size(), baseline.scope.limits.size()); ++i) {
    const CaseSet& cases = baseline.scope.limits[i].cases;
    if (old.scope.limits[i].cases.contains(test_case) && !cases.contains(test_case)) {
      changes.held["of " + cases.in_words()].push_back(test_case.id);
    }
  }
  return excusing != nullptr;
}

void note_case(const Observation& seen, const Baseline& old, const Baseline& baseline,
               CaseChanges& changes) {
  const Result& result = *seen.result;
  const std::string& id = result.case_id;
  if (!is_gated(baseline, *seen.test_case, result.verdict)) return;
  if (note_limits(seen, old, baseline, changes)) return;
  const KnownFailure* named = old.entry_naming(*seen.test_case);
  const KnownFailure* entry = baseline.entry_admitting(*seen.test_case, result);
  const std::string kind = kind_of(result.verdict, result.fault, entry != nullptr && entry->flaky);
  if (entry == nullptr) {
    if (result.verdict != Verdict::Pass) {
      changes.left_out[kind].push_back(id);
    } else if (named != nullptr) {
      changes.fixed["was " + kind_of(named->verdict, named->fault, named->flaky)].push_back(id);
    }
  } else if (named == nullptr && entry->cases.when) {
    changes
        .added_by_condition[format_text("{} where {}",
                                        kind_of(entry->verdict, entry->fault, entry->flaky),
                                        entry->cases.when->text)]
        .push_back(id);
  } else if (named == nullptr) {
    changes.added[kind].push_back(id);
  } else if (old.entry_admitting(*seen.test_case, result) == nullptr) {
    const std::string was = kind_of(named->verdict, named->fault, named->flaky);
    changes.changed[format_text("from {} to {}", was, kind)].push_back(id);
  } else {
    const HowWrong* was = old.record_of(id);
    const HowWrong* is = baseline.record_of(id);
    if (was != nullptr && !entry->flaky && is_much_worse(result, *was)) {
      changes.worse[format_text("from {} to {}", in_words(*was), in_words(how_wrong(result)))]
          .push_back(id);
    } else if (is != nullptr && (was == nullptr || *was != *is)) {
      changes.measured[was == nullptr ? "with none before" : "now much better"].push_back(id);
    }
  }
}

void add_cases(Lines& lines, Observations observations, const Baseline& old,
               const Baseline& baseline) {
  CaseChanges changes;
  for (const Observation& seen : observations) {
    if (seen.result != nullptr) note_case(seen, old, baseline, changes);
  }
  const auto add = [&](const Groups& groups, std::string_view verb, std::string_view noun,
                       std::string_view remark = "") {
    size_t count = 0;
    for (const auto& [what, ids] : groups) count += ids.size();
    if (count == 0) return;
    lines.push_back(format_text("{} {} {}{}{}:", verb, count, noun, count == 1 ? "" : "s", remark));
    for (const auto& [what, ids] : groups) {
      std::vector<std::string> globs =
          ids.size() <= kIdsListed ? ids : globs_for(ids, observations);
      if (globs.size() > kGlobsListed) {
        globs.resize(kGlobsListed);
        globs.back() = "…";
      }
      add_list(lines, format_text("  {} {}", ids.size(), what), globs);
    }
  };
  add(changes.added, "adds", "known failure");
  for (const auto& [what, ids] : changes.added_by_condition) {
    lines.push_back(
        format_text("adds {} known failure{}: {}", ids.size(), ids.size() == 1 ? "" : "s", what));
  }
  add(changes.refused, "lets a limit excuse", "refused case", " that it did not before");
  add(changes.held, "holds", "case", " that passed beyond a limit to passing");
  add(changes.changed, "changes", "known failure", ", keeping the reasons, which may need an edit");
  add(changes.worse, "accepts", "known failure", " that got much worse");
  add(changes.measured, "sets a limit on", "known failure");
  add(changes.fixed, "removes", "known failure", " that passed");
  add(changes.left_out, "leaves out", "intermittent failure", ", which only a person may excuse");
}

void add_dropped_reasons(Lines& lines, const Baseline& old, const Baseline& baseline) {
  std::set<std::string_view> seen;
  for (const KnownFailure& entry : baseline.known_failures) seen.insert(entry.reason);
  for (const KnownFailure& entry : old.known_failures) {
    if (!seen.insert(entry.reason).second) continue;
    lines.push_back(format_text("drops the entry for {}, which no case needs; its reason was: {}",
                                entry.cases.in_words(), entry.reason));
  }
}

}  // namespace

Lines list_changes(Observations observations, const Baseline* old, const Baseline& baseline) {
  const Baseline none{.suite_version = baseline.suite_version,
                      .scope = {.ops = std::set<std::string, std::less<>>(), .features = {}}};
  const Baseline& before = old != nullptr ? *old : none;
  Lines lines;
  add_settings(lines, before, baseline, known_ops_of(observations));
  add_cases(lines, observations, before, baseline);
  add_dropped_reasons(lines, before, baseline);
  return lines;
}

}  // namespace kernelgate
