#include "gate/baseline.h"

#include <algorithm>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "run/verdict.h"

namespace kernelgate {
namespace {

bool has_invalid_dtype(const AnalyzedCase& test_case) {
  const auto& refusal = test_case.analysis.refusal;
  return refusal && refusal->second.kind == ErrorKind::InvalidDType;
}

/// As against a call that is declined, or an invalid one that is accepted.
bool is_wrong_result(const Result& result) {
  return is_failure(result.verdict) && result.fault != Fault::UnexpectedError &&
         result.fault != Fault::MissingError && result.fault != Fault::WrongError;
}

std::optional<std::string> describe_worsening(const Baseline& baseline, const Case& test_case,
                                              const Result& result) {
  if (tracks_wrong_steps(baseline, test_case)) {
    const auto record = baseline.wrong_steps.find(test_case.id);
    const std::vector<std::string> steps = find_new_wrong_steps(
        result, record != baseline.wrong_steps.end() ? record->second : assume_wrong_steps(result));
    if (!steps.empty()) return "wrong steps that are not recorded: " + join_text(steps);
  }
  const HowWrong* recorded = baseline.record_of(result.case_id);
  if (recorded == nullptr || !is_much_worse(result, *recorded)) return std::nullopt;
  return format_text("much worse than recorded: {}, against {}", in_words(how_wrong(result)),
                     in_words(*recorded));
}

void apply_to_ungated(const Baseline& baseline, const AnalyzedCase& test_case, Result& result) {
  if (test_case.since > baseline.suite_version) {
    result.standing = Standing::Advisory;
    return;
  }
  result.standing = Standing::OutOfScope;
  if (!is_wrong_result(result) || baseline.entry_admitting(test_case, result) != nullptr) return;
  if (const auto op = baseline.scope.find_unmentioned_op(test_case)) {
    result.standing = Standing::Regression;
    result.reason = format_text(
        "nothing of {}; to ignore that op on purpose, list it in scope.excluded_ops", *op);
  }
}

}  // namespace

std::optional<std::string> Scope::find_unmentioned_op(const Case& test_case) const {
  std::optional<std::string> unmentioned;
  for (const std::string& op : test_case.ops()) {
    if (excluded_ops.contains(op)) return std::nullopt;
    if (!unmentioned && !claims(op)) unmentioned = op;
  }
  return unmentioned;
}

bool Scope::claims(std::string_view op, DType dtype) const {
  const auto own = op_dtypes.find(op);
  return claims(op) && (own == op_dtypes.end() ? dtypes : own->second).contains(dtype);
}

bool Scope::covers(const AnalyzedCase& test_case) const {
  for (size_t i = 0; i < test_case.graph.steps.size(); ++i) {
    const Op& op = op_of(test_case.graph.steps[i]);
    const std::optional<DType> dtype = test_case.analysis.steps[i].data;
    // No one claims a dtype that the op does not take; a call with it is there to be rejected.
    const bool claimable = dtype && op.dtypes.contains(*dtype);
    if (!(claimable ? claims(op.name, *dtype) : claims(op.name))) return false;
    for (const DType newer : (test_case.analysis.steps[i].newer_dtypes() & op.dtypes).list()) {
      if (!claims(op.name, newer)) return false;
    }
  }
  const std::vector<std::string_view> needed = features_needed(test_case);
  return std::all_of(needed.begin(), needed.end(),
                     [&](std::string_view feature) { return features.contains(feature); });
}

const Limit* Scope::limit_excusing(const AnalyzedCase& test_case, const Result& result) const {
  if (!is_refusal(result)) return nullptr;
  for (const Limit& limit : limits) {
    if (limit.cases.contains(test_case)) return &limit;
  }
  return nullptr;
}

bool KnownFailure::admits(const Result& result) const {
  if (result.verdict == Verdict::Pass) return flaky || may_pass;
  // A loss of precision is the milder form of wrong values, and which it is may vary by machine.
  const bool milder = fault == Fault::Value && result.fault == Fault::Precision;
  return result.verdict == verdict && (!fault || result.fault == fault || milder);
}

void Baseline::set_adapter_version(const std::string& version) {
  for (KnownFailure& entry : known_failures) {
    entry.dormant = !entry.versions.empty() && !any_glob_matches(entry.versions, version);
  }
}

const KnownFailure* Baseline::entry_naming(const AnalyzedCase& test_case) const {
  for (const KnownFailure& entry : known_failures) {
    if (entry.names(test_case)) return &entry;
  }
  return nullptr;
}

const KnownFailure* Baseline::entry_admitting(const AnalyzedCase& test_case,
                                              const Result& result) const {
  for (const KnownFailure& entry : known_failures) {
    if (entry.admits(result) && entry.names(test_case)) return &entry;
  }
  return nullptr;
}

const HowWrong* Baseline::record_of(const std::string& case_id) const {
  const auto record = how_wrong.find(case_id);
  return record == how_wrong.end() ? nullptr : &record->second;
}

bool is_gated(const Baseline& baseline, const AnalyzedCase& test_case, Verdict verdict) {
  // A back end need not be able to express a call with the wrong dtype.
  if (verdict == Verdict::Unsupported && has_invalid_dtype(test_case)) return false;
  return test_case.since <= baseline.suite_version && baseline.scope.covers(test_case);
}

bool tracks_wrong_steps(const Baseline& baseline, const Case& test_case) {
  return test_case.is_model() || baseline.wrong_steps.contains(test_case.id);
}

void apply_baseline(const Baseline& baseline, const AnalyzedCase& test_case, Result& result) {
  result.standing.reset();
  result.reason.clear();
  result.much_worse = false;
  if (!is_gated(baseline, test_case, result.verdict))
    return apply_to_ungated(baseline, test_case, result);
  if (const Limit* limit = baseline.scope.limit_excusing(test_case, result)) {
    result.standing = Standing::OutOfScope;
    result.reason = limit->reason;
    return;
  }
  const KnownFailure* entry = baseline.entry_admitting(test_case, result);
  if (entry == nullptr) {
    const KnownFailure* contradicted = baseline.entry_naming(test_case);
    if (contradicted != nullptr) result.reason = contradicted->reason;
    if (result.verdict != Verdict::Pass) {
      result.standing =
          falls_short(result.verdict) ? Standing::Regression : Standing::ClaimedUnsupported;
    } else if (contradicted != nullptr) {
      result.standing = Standing::NowPasses;
    }
    return;
  }
  if (result.verdict == Verdict::Pass && !entry->flaky) return;
  result.standing = entry->flaky ? Standing::Flaky : Standing::KnownFailure;
  result.reason = entry->reason;
  if (entry->flaky) return;
  if (const auto change = describe_worsening(baseline, test_case, result)) {
    result.standing = Standing::Regression;
    result.much_worse = true;
    result.reason = format_text("{}. Known as: {}", *change, entry->reason);
  }
}

}  // namespace kernelgate
