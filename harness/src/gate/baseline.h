// The file that a vendor checks in: see docs/gating.md.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "adapter/hello.h"
#include "gate/case_set.h"
#include "gate/how_wrong.h"
#include "gate/wrong_steps.h"
#include "kernelgate/reports/result.h"
#include "kernelgate/spec/allowance.h"

namespace kernelgate {

inline constexpr int kBaselineFormat = 1;

/// Calls that a back end may refuse. If it takes one, it must be right.
struct Limit {
  CaseSet cases;
  std::string reason;
};

/// What a back end claims.
struct Scope {
  std::optional<std::set<std::string, std::less<>>> ops;  ///< Left out: all.
  std::set<std::string, std::less<>> excluded_ops;        ///< Offered, and ignored on purpose.
  DTypeSet dtypes = kUsualDTypes;
  std::map<std::string, DTypeSet, std::less<>> op_dtypes;  ///< In place of `dtypes`.
  Features features{kCaseFeatures.begin(), kCaseFeatures.end()};
  std::vector<Limit> limits;

  bool claims(std::string_view op) const {
    return (!ops || ops->contains(op)) && !excluded_ops.contains(op);
  }
  bool claims(std::string_view op, DType dtype) const;
  /// An op of the case that is not claimed, unless some op of the case is excluded.
  std::optional<std::string> find_unmentioned_op(const Case& test_case) const;
  /// By its ops, dtypes and features, whatever the limits.
  bool covers(const AnalyzedCase& test_case) const;
  /// The first limit under which the result is a refusal, or null.
  const Limit* limit_excusing(const AnalyzedCase& test_case, const Result& result) const;
};

struct KnownFailure {
  CaseSet cases;
  Verdict verdict = Verdict::Fail;
  std::optional<Fault> fault;  ///< Left out: any.
  std::string reason;
  bool flaky = false;     ///< As `may_pass`, but the case may spoil its process, and has no limit.
  bool may_pass = false;  ///< A pass is accepted too.
  std::vector<std::string> versions;  ///< Globs for the adapter's version. None: any.
  bool dormant = false;               ///< It is for other versions than the one in hand.

  bool names(const AnalyzedCase& test_case) const { return !dormant && cases.contains(test_case); }
  /// By its verdict and fault, whatever its case.
  bool admits(const Result& result) const;
};

struct Baseline {
  std::string schema;   ///< Its "$schema", for editors.
  std::string adapter;  ///< Whose it is, if it says so.
  int suite_version = kSuiteVersion;
  Scope scope;
  Allowances allowances;
  std::vector<KnownFailure> known_failures;
  std::map<std::string, HowWrong> how_wrong;      ///< By case. A flaky entry is not held to it.
  std::map<std::string, WrongSteps> wrong_steps;  ///< By case.

  /// Leaves dormant the entries that are for other versions of the adapter.
  void set_adapter_version(const std::string& version);
  /// The first entry that names the case, or null.
  const KnownFailure* entry_naming(const AnalyzedCase& test_case) const;
  /// The first entry that names the result's case and admits its verdict and fault, or null.
  const KnownFailure* entry_admitting(const AnalyzedCase& test_case, const Result& result) const;
  const HowWrong* record_of(const std::string& case_id) const;
};

/// Whether the verdict counts, rather than only advises: by the suite version and the scope.
bool is_gated(const Baseline& baseline, const AnalyzedCase& test_case, Verdict verdict);

/// Whether a known failure of the case holds only while no other step of it is wrong.
bool tracks_wrong_steps(const Baseline& baseline, const Case& test_case);

/// Sets the result's standing and reason.
void apply_baseline(const Baseline& baseline, const AnalyzedCase& test_case, Result& result);

}  // namespace kernelgate
