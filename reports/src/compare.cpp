#include <algorithm>
#include <map>
#include <set>

#include "compare_times.h"
#include "drawn_cases.h"
#include "kernelgate/reports/merge.h"
#include "kernelgate/spec/format.h"
#include "sweep_summary.h"
#include "text.h"

namespace kernelgate {
namespace {

/// An adapter, and a case's id or digest.
using ResultKey = std::pair<std::string_view, std::string_view>;

ChangeKind kind_of_change(Verdict was, Verdict is) {
  if (was == Verdict::Pass || (!is_failure(was) && is_failure(is)) ||
      (!falls_short(was) && falls_short(is)))
    return ChangeKind::Broke;
  return is == Verdict::Pass ? ChangeKind::Fixed : ChangeKind::Changed;
}

/// Without those that a finding or a sweep speaks for.
std::vector<const Result*> results_to_compare(const Report& report) {
  std::set<ResultKey> stoppers;
  for (const Sweep& sweep : report.sweeps) stoppers.emplace(sweep.adapter, sweep.stopped_by);
  std::vector<const Result*> results;
  for (const Result& result : report.results) {
    if (is_drawn(report, result) && is_failure(result.verdict)) continue;
    if (!stoppers.contains({result.adapter, result.case_id})) results.push_back(&result);
  }
  return results;
}

void compare_results(const Report& report, const Report& old, std::vector<Change>& changes) {
  std::map<ResultKey, const Result*> unmatched;
  for (const Result* result : results_to_compare(old)) {
    unmatched.try_emplace({result->adapter, result->case_id}, result);
  }
  const auto add = [&](ChangeKind kind, const Result& was) {
    changes.push_back({was.adapter, was.case_id, kind, was.verdict, was.fault});
  };
  for (const Result* result : results_to_compare(report)) {
    const auto match = unmatched.find({result->adapter, result->case_id});
    if (match == unmatched.end() || match->second->draw != result->draw) {
      if (!is_drawn(report, *result)) {
        changes.push_back({result->adapter, result->case_id, ChangeKind::Added});
      }
      continue;
    }
    const Result& was = *match->second;
    if (was.verdict != result->verdict || was.fault != result->fault) {
      add(kind_of_change(was.verdict, result->verdict), was);
    }
    unmatched.erase(match);
  }
  for (const auto& [key, was] : unmatched) {
    if (!is_drawn(old, *was)) add(ChangeKind::Removed, *was);
  }
}

/// Whether the one shard's patterns include the other's.
bool spans_shard(Shard outer, Shard inner) {
  return int64_t{outer.index - 1} * inner.count <= int64_t{inner.index - 1} * outer.count &&
         int64_t{outer.index} * inner.count >= int64_t{inner.index} * outer.count;
}

/// A sweep broke or is fixed only on inputs that both runs checked.
std::optional<ChangeKind> sweep_change(const Sweep& was, Shard old_shard, const Sweep& is,
                                       Shard shard) {
  const bool checked_before = spans_shard(old_shard, shard) && was.unchecked_ranges.empty();
  if (checked_before && (is.failures > was.failures || !is.stopped_by.empty())) {
    return ChangeKind::Broke;
  }
  const bool was_faulty = was.failures > 0 || !was.stopped_by.empty();
  if (was_faulty && spans_shard(shard, old_shard) && sweep_status(is) == SweepStatus::Pass) {
    return ChangeKind::Fixed;
  }
  // Where ranges were joined depends on how the work was shared out, but their two ends do not.
  const auto extent = [](const Sweep& sweep) {
    const std::vector<FailingRange>& ranges = sweep.failing_ranges;
    return ranges.empty() ? std::pair(0U, 0U) : std::pair(ranges.front().first, ranges.back().last);
  };
  if (was.failures == is.failures && extent(was) == extent(is) &&
      was.unchecked_ranges.empty() == is.unchecked_ranges.empty() &&
      was.stopped_by.empty() == is.stopped_by.empty()) {
    return std::nullopt;
  }
  return ChangeKind::Changed;
}

void compare_sweeps(const Report& report, const Report& old, std::vector<Change>& changes) {
  const auto counterpart = [](const Report& other, const Sweep& sweep) -> const Sweep* {
    const auto found = std::find_if(other.sweeps.begin(), other.sweeps.end(),
                                    [&](const Sweep& each) { return same_sweep(each, sweep); });
    return found == other.sweeps.end() ? nullptr : &*found;
  };
  const auto add = [&](ChangeKind kind, const Sweep* was, const Sweep* is) {
    const Sweep& sweep = is != nullptr ? *is : *was;
    changes.push_back({.adapter = sweep.adapter,
                       .case_id = "sweep of " + sweep_name(sweep),
                       .kind = kind,
                       .subject = ChangeSubject::Sweep,
                       .before = was != nullptr ? sweep_outcome(*was) : "",
                       .after = is != nullptr ? sweep_outcome(*is) : ""});
  };
  for (const Sweep& sweep : report.sweeps) {
    const Sweep* was = counterpart(old, sweep);
    const std::optional<ChangeKind> kind =
        was != nullptr ? sweep_change(*was, old.shard, sweep, report.shard) : ChangeKind::Added;
    if (kind) add(*kind, was, &sweep);
  }
  for (const Sweep& was : old.sweeps) {
    if (counterpart(report, was) == nullptr) add(ChangeKind::Removed, &was, nullptr);
  }
}

struct Retrials {
  uint64_t drawn = 0;
  uint64_t passed = 0;
  uint64_t excused = 0;  ///< They failed, but by a fault that both runs found.
};

/// What one report drew and found.
class Exploration {
 public:
  explicit Exploration(const Report& report) {
    for (const Result& result : report.results) {
      if (!is_drawn(report, result)) continue;
      by_id_[{result.adapter, result.case_id}] = &result;
      if (!result.draw.empty()) by_draw_[{result.adapter, result.draw}] = &result;
    }
    // Those of `shrink` come from cases with ids of their own, whose results are compared.
    for (const Finding& finding : report.findings) {
      if (!by_id_.contains({finding.adapter, finding.case_id})) continue;
      findings_.push_back(&finding);
      for (const std::string& id : finding.cases) causes_[{finding.adapter, id}] = &finding;
    }
  }

  const std::vector<const Finding*>& findings() const { return findings_; }

  bool has(const Finding& finding) const {
    return std::any_of(findings_.begin(), findings_.end(), [&](const Finding* own) {
      return own->adapter == finding.adapter && own->group == finding.group;
    });
  }

  /// What `other`, which lacks one of these findings, made of the cases that showed it.
  Retrials retrials(const Finding& finding, const Exploration& other) const {
    Retrials retrials;
    // A race or a spoilt process may spare the same case on another day.
    const Isolation isolation = by_id_.at({finding.adapter, finding.case_id})->isolation;
    if (isolation != Isolation::StandsAlone) return retrials;
    for (const std::string& id : finding.cases) {
      const auto own = by_id_.find({finding.adapter, id});
      if (own == by_id_.end()) continue;
      const auto again = other.by_draw_.find({finding.adapter, own->second->draw});
      if (again == other.by_draw_.end()) continue;
      const Result& result = *again->second;
      const auto cause = other.causes_.find({result.adapter, result.case_id});
      ++retrials.drawn;
      retrials.passed += result.verdict == Verdict::Pass ? 1 : 0;
      retrials.excused += cause != other.causes_.end() && has(*cause->second) ? 1 : 0;
    }
    return retrials;
  }

 private:
  std::map<ResultKey, const Result*> by_id_;
  std::map<ResultKey, const Result*> by_draw_;
  std::map<ResultKey, const Finding*> causes_;
  std::vector<const Finding*> findings_;
};

/// That other draws miss a fault does not show that it is gone, nor that it is new.
Change finding_change(const Finding& finding, bool is_new, const Retrials& retrials) {
  Change change{.adapter = finding.adapter,
                .case_id = finding.case_id,
                .subject = ChangeSubject::Finding,
                .group = finding.group,
                .before = "seen " + counted(finding.repeats, "time", "times"),
                .after = retrials.drawn == 0
                             ? "not seen, which may be chance"
                             : format_text("passed {} of the same {}", grouped(retrials.passed),
                                           counted(retrials.drawn, "case", "cases"))};
  if (is_new) {
    std::swap(change.before, change.after);
    change.kind = retrials.passed > 0 ? ChangeKind::Broke : ChangeKind::Added;
  } else if (retrials.drawn == 0) {
    change.kind = ChangeKind::Removed;
  } else if (retrials.passed > 0 && retrials.passed + retrials.excused == retrials.drawn) {
    change.kind = ChangeKind::Fixed;
  }
  return change;
}

void compare_findings(const Report& report, const Report& old, Comparison& comparison) {
  const Exploration now(report);
  const Exploration then(old);
  for (const Finding* finding : now.findings()) {
    if (then.has(*finding)) {
      ++comparison.findings_in_both;
    } else {
      comparison.changes.push_back(finding_change(*finding, true, now.retrials(*finding, then)));
    }
  }
  for (const Finding* finding : then.findings()) {
    if (now.has(*finding)) continue;
    comparison.changes.push_back(finding_change(*finding, false, then.retrials(*finding, now)));
  }
}

}  // namespace

Comparison compare_reports(const Report& report, const NamedReport& old) {
  Comparison comparison{.old_name = old.name};
  compare_sweeps(report, old.report, comparison.changes);
  compare_findings(report, old.report, comparison);
  compare_results(report, old.report, comparison.changes);
  comparison.timings = compare_times(report, old.report);
  return comparison;
}

}  // namespace kernelgate
