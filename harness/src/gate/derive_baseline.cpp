#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "gate/common_causes.h"
#include "gate/derive.h"
#include "gate/glob_cover.h"
#include "gate/separation.h"
#include "kernelgate/reports/names.h"
#include "run/glob.h"
#include "run/suite.h"
#include "run/verdict.h"

namespace kernelgate {
namespace {

/// Fewer alike failures than this share an entry only if their messages are the same.
constexpr size_t kFewestGrouped = 4;
/// Fewer failures than this are too little evidence for a condition.
constexpr size_t kFewestInCondition = 12;

using Observations = std::span<const Observation>;

/// The newest version among the cases, but a pin is not raised past cases that were left out.
int version_to_pin(Observations observations, const Baseline* old) {
  int version = old != nullptr ? std::max(old->suite_version, kSuiteVersion) : kSuiteVersion;
  for (const auto& [test_case, result, recounts] : observations) {
    if (result != nullptr) {
      version = std::max(version, test_case->since);
    } else if (old != nullptr && test_case->since > old->suite_version &&
               !runs_on_request(*test_case)) {
      return old->suite_version;
    }
  }
  return version;
}

/// Those for which an entry of the baseline would matter.
std::vector<Observation> gated(Observations observations, const Baseline& baseline) {
  std::vector<Observation> kept;
  for (const Observation& observation : observations) {
    const Verdict verdict = observation.result ? observation.result->verdict : Verdict::Pass;
    if (is_gated(baseline, *observation.test_case, verdict)) kept.push_back(observation);
  }
  return kept;
}

/// `globs`, changed to match just the `wanted` among the cases. Those that are still right stay,
/// and so does one that matches nothing: it may be for other files, or for an op that will be back.
template <typename Wanted>
std::vector<std::string> refreshed(const std::vector<std::string>& globs, Observations among,
                                   const Wanted& wanted) {
  std::vector<bool> is_wanted(among.size());
  std::transform(among.begin(), among.end(), is_wanted.begin(), wanted);
  std::vector<std::string> kept = globs;
  std::erase_if(kept, [&](const std::string& glob) {
    for (size_t i = 0; i < among.size(); ++i) {
      if (!is_wanted[i] && glob_matches(glob, among[i].test_case->id)) return true;
    }
    return false;
  });
  std::vector<std::string> missing;
  for (size_t i = 0; i < among.size(); ++i) {
    const std::string& id = among[i].test_case->id;
    if (is_wanted[i] && !any_glob_matches(kept, id)) missing.push_back(id);
  }
  for (std::string& glob : globs_for(missing, among)) kept.push_back(std::move(glob));
  return kept;
}

std::vector<Observation> reached_by(const CaseSet& cases, Observations observations) {
  std::vector<Observation> reached;
  std::copy_if(observations.begin(), observations.end(), std::back_inserter(reached),
               [&](const Observation& seen) { return cases.reaches(*seen.test_case); });
  return reached;
}

/// A case that has passed beyond a limit is held to that.
void refresh_limit(Limit& limit, Observations gated_ones) {
  CaseSet& cases = limit.cases;
  cases.except =
      refreshed(cases.except, reached_by(cases, gated_ones), [&](const Observation& seen) {
        if (seen.result != nullptr && is_refusal(*seen.result)) return false;
        const bool passed = seen.result != nullptr && seen.result->verdict == Verdict::Pass;
        return (passed && seen.test_case->expects_values()) ||
               any_glob_matches(cases.except, seen.test_case->id);
      });
}

/// Only a person may excuse what comes and goes: a flaky entry would hide a race for good.
bool is_intermittent(const Result& result) { return result.isolation == Isolation::Intermittent; }

/// A failure that needs earlier cases may pass in another shard or selection.
bool is_flaky(const Result& result) { return result.isolation == Isolation::DependsOnEarlierCases; }

/// The entry without the cases that it no longer describes, unless none is left.
std::optional<KnownFailure> narrowed(KnownFailure entry, Observations gated_ones,
                                     const Baseline& old, const Scope& scope) {
  if (entry.dormant) return entry;
  const auto describes = [&](const Observation& seen) {
    return seen.result == nullptr ||
           (entry.admits(*seen.result) &&
            scope.limit_excusing(*seen.test_case, *seen.result) == nullptr);
  };
  CaseSet& cases = entry.cases;
  if (!cases.when && cases.except.empty()) {
    cases.globs = refreshed(cases.globs, gated_ones, [&](const Observation& seen) {
      return cases.reaches(*seen.test_case) && describes(seen);
    });
    return cases.globs.empty() ? std::nullopt : std::optional(std::move(entry));
  }
  const auto is_exception = [&](const Observation& seen) {
    if (!describes(seen)) return true;
    if (!any_glob_matches(cases.except, seen.test_case->id)) return false;
    // An exception that now fails as the others do joins them, unless it has an entry of its own.
    return seen.result == nullptr || seen.result->verdict == Verdict::Pass ||
           is_intermittent(*seen.result) || is_flaky(*seen.result) ||
           old.entry_admitting(*seen.test_case, *seen.result) != nullptr;
  };
  const std::vector<Observation> reached = reached_by(cases, gated_ones);
  if (!reached.empty() && std::all_of(reached.begin(), reached.end(), is_exception)) {
    return std::nullopt;
  }
  cases.except = refreshed(cases.except, reached, is_exception);
  return entry;
}

/// Results that no entry describes yet, and that may share one.
struct NewFailures {
  /// A case that now fails in another way keeps the reason, which a person may have written.
  const KnownFailure* earlier = nullptr;
  std::vector<const Observation*> seen;

  std::vector<const Result*> results() const {
    std::vector<const Result*> all(seen.size());
    std::transform(seen.begin(), seen.end(), all.begin(), [](auto* each) { return each->result; });
    return all;
  }
  std::vector<std::string> ids() const {
    std::vector<std::string> all(seen.size());
    std::transform(seen.begin(), seen.end(), all.begin(),
                   [](auto* each) { return each->test_case->id; });
    return all;
  }
};

KnownFailure entry_for(const NewFailures& failures, CaseSet cases) {
  const std::vector<const Result*> results = failures.results();
  const Result& first = *results.front();
  KnownFailure entry{.cases = std::move(cases),
                     .verdict = first.verdict,
                     .fault = shared_fault(results),
                     .reason = first.message,
                     .flaky = is_flaky(first)};
  if (failures.earlier != nullptr) {
    entry.reason = failures.earlier->reason;
    entry.may_pass = failures.earlier->may_pass;
    entry.versions = failures.earlier->versions;
  } else if (entry.reason.find_first_not_of(" \t\r\n") == std::string::npos) {
    entry.reason = name_of(first.verdict);
  }
  return entry;
}

/// The failures that still need an entry, by `key` and by their earlier entry.
template <typename Key>
std::vector<NewFailures> new_failures(Observations gated_ones, const Baseline* old,
                                      const Baseline& baseline, const Key& key) {
  using Likeness = decltype(key(Result{}));
  std::map<std::pair<Likeness, const KnownFailure*>, NewFailures> groups;
  for (const Observation& seen : gated_ones) {
    const Result* result = seen.result;
    if (result == nullptr || result->verdict == Verdict::Pass || is_intermittent(*result) ||
        baseline.scope.limit_excusing(*seen.test_case, *result) != nullptr ||
        baseline.entry_admitting(*seen.test_case, *result) != nullptr) {
      continue;
    }
    const KnownFailure* earlier = old != nullptr ? old->entry_naming(*seen.test_case) : nullptr;
    NewFailures& group = groups[{key(*result), earlier}];
    group.earlier = earlier;
    group.seen.push_back(&seen);
  }
  std::vector<NewFailures> all;
  all.reserve(groups.size());
  for (auto& group : groups) all.push_back(std::move(group.second));
  return all;
}

/// Adds an entry for each condition that says the same as many globs do, and much more briefly.
void add_conditions(const NewFailures& failures, Observations gated_ones, Baseline& baseline) {
  if (failures.seen.size() < kFewestInCondition || is_flaky(*failures.seen[0]->result)) return;
  const std::set<const Observation*> alike(failures.seen.begin(), failures.seen.end());
  std::vector<const AnalyzedCase*> chosen;
  std::vector<const AnalyzedCase*> others;
  for (const Observation& seen : gated_ones) {
    if (seen.result == nullptr && runs_on_request(*seen.test_case)) continue;
    (alike.contains(&seen) ? chosen : others).push_back(seen.test_case);
  }
  const std::set<const AnalyzedCase*> is_chosen(chosen.begin(), chosen.end());
  for (const Separation& separation : separate(chosen, others)) {
    NewFailures members{failures.earlier};
    for (const size_t member : separation.members) members.seen.push_back(failures.seen[member]);
    if (members.seen.size() < kFewestInCondition) continue;
    CaseSet cases{.when = separation.condition};
    cases.except = refreshed({}, reached_by(cases, gated_ones), [&](const Observation& seen) {
      return !is_chosen.contains(seen.test_case);
    });
    const size_t length = cases.when->alternatives[0].size() + 2 * cases.except.size();
    if (2 * separation.others <= std::ssize(members.seen) &&
        length <= globs_for(members.ids(), gated_ones).size()) {
      baseline.known_failures.push_back(entry_for(members, std::move(cases)));
    }
  }
}

/// Failures with the same key probably have the same cause.
auto likeness(const Result& result) {
  const bool explains_itself =
      result.verdict == Verdict::Unsupported || result.fault == Fault::UnexpectedError;
  // What a library lacks or refuses, it often does for many ops.
  const std::string op = explains_itself ? "" : result.ops.back();
  return std::tuple(op, result.verdict, result.fault, is_flaky(result),
                    explains_itself ? symptom_of(result) : gist(result.diagnosis));
}

bool share_an_entry(const NewFailures& failures) {
  return failures.earlier != nullptr || failures.seen.size() >= kFewestGrouped;
}

void add_globs(const NewFailures& failures, Observations gated_ones, Baseline& baseline) {
  const bool share_entry = share_an_entry(failures);
  std::map<std::string_view, NewFailures> parts;
  for (const Observation* seen : failures.seen) {
    NewFailures& part = parts[share_entry ? std::string_view() : seen->result->message];
    part.earlier = failures.earlier;
    part.seen.push_back(seen);
  }
  for (const auto& part : parts) {
    baseline.known_failures.push_back(
        entry_for(part.second, {globs_for(part.second.ids(), gated_ones)}));
  }
}

void add_entries(Observations gated_ones, const Baseline* old, Baseline& baseline) {
  const auto symptom = [](const Result& result) {
    return std::pair(symptom_of(result), is_flaky(result));
  };
  for (const NewFailures& failures : new_failures(gated_ones, old, baseline, symptom)) {
    add_conditions(failures, gated_ones, baseline);
  }
  for (const NewFailures& failures : new_failures(gated_ones, old, baseline, likeness)) {
    if (share_an_entry(failures)) add_globs(failures, gated_ones, baseline);
  }
  // One fault may get many diagnoses, as its inputs differ.
  const auto op_and_symptom = [&](const Result& result) {
    return std::pair(std::get<0>(likeness(result)), symptom(result));
  };
  for (const NewFailures& failures : new_failures(gated_ones, old, baseline, op_and_symptom)) {
    add_globs(failures, gated_ones, baseline);
  }
}

void record_wrong_steps(Observations gated_ones, Baseline& baseline) {
  for (const auto& [test_case, result, recounts] : gated_ones) {
    if (result == nullptr) continue;
    const KnownFailure* entry = baseline.entry_admitting(*test_case, *result);
    if (entry != nullptr && !entry->flaky && is_failure(result->verdict) &&
        !result->steps.empty()) {
      baseline.wrong_steps[test_case->id] = get_wrong_steps(*result);
    } else if (baseline.entry_naming(*test_case) == nullptr) {
      baseline.wrong_steps.erase(test_case->id);
    }
  }
}

}  // namespace

std::vector<std::string> globs_for(const std::vector<std::string>& ids, Observations observations) {
  if (ids.empty()) return {};
  const std::set<std::string_view> members(ids.begin(), ids.end());
  std::vector<const std::string*> others;
  for (const Observation& observation : observations) {
    const std::string& id = observation.test_case->id;
    if (!members.contains(id)) others.push_back(&id);
  }
  return cover_with_globs(ids, others);
}

Baseline derive_baseline(Observations observations, const Features& declared, const Baseline* old) {
  Baseline baseline{
      .schema = old != nullptr ? old->schema : "",
      .suite_version = version_to_pin(observations, old),
      .scope = derive_scope(observations, declared, old != nullptr ? &old->scope : nullptr)};
  const std::vector<Observation> gated_ones = gated(observations, baseline);
  for (Limit& limit : baseline.scope.limits) refresh_limit(limit, gated_ones);
  if (old != nullptr) {
    for (const KnownFailure& entry : old->known_failures) {
      if (auto kept = narrowed(entry, gated_ones, *old, baseline.scope)) {
        baseline.known_failures.push_back(std::move(*kept));
      }
    }
    baseline.how_wrong = old->how_wrong;
    baseline.wrong_steps = old->wrong_steps;
  }
  add_entries(gated_ones, old, baseline);
  record_how_wrong(observations, baseline);
  record_wrong_steps(gated_ones, baseline);
  return baseline;
}

}  // namespace kernelgate
