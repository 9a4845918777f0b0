#include <algorithm>
#include <map>

#include "gate/derive.h"
#include "kernelgate/spec/op.h"
#include "run/suite.h"

namespace kernelgate {
namespace {

/// What is known of one claim. The strongest evidence decides. Cases that expect values outrank
/// the others, since a library may reject a call cleanly in a dtype that it cannot compute with.
enum class Evidence {
  None,
  NotClaimedBefore,
  ClaimedBefore,
  OtherCaseUnsupported,
  OtherCaseRan,
  ValuesUnsupported,
  ClaimedBeforeAndLeftOut,
  ValuesRan,
};

bool supports_claim(Evidence evidence) {
  return evidence == Evidence::ClaimedBefore || evidence == Evidence::OtherCaseRan ||
         evidence == Evidence::ClaimedBeforeAndLeftOut || evidence == Evidence::ValuesRan;
}

Evidence evidence_of(const Observation& observation, const Scope* old) {
  const AnalyzedCase& test_case = *observation.test_case;
  if (observation.result == nullptr) {
    const bool claimed = old != nullptr && !runs_on_request(test_case) && old->covers(test_case);
    return claimed ? Evidence::ClaimedBeforeAndLeftOut : Evidence::None;
  }
  if (old != nullptr && old->limit_excusing(test_case, *observation.result) != nullptr) {
    return Evidence::None;
  }
  const bool ran = observation.result->verdict != Verdict::Unsupported;
  if (test_case.expects_values()) return ran ? Evidence::ValuesRan : Evidence::ValuesUnsupported;
  return ran ? Evidence::OtherCaseRan : Evidence::OtherCaseUnsupported;
}

Evidence earlier(bool claimed) {
  return claimed ? Evidence::ClaimedBefore : Evidence::NotClaimedBefore;
}

void strengthen(Evidence& evidence, Evidence other) { evidence = std::max(evidence, other); }

using DTypeEvidence = std::map<DType, Evidence>;

DTypeSet claimed_dtypes(const DTypeEvidence& evidence) {
  DTypeSet dtypes;
  for (const auto& [dtype, strongest] : evidence) {
    if (supports_claim(strongest)) dtypes.insert(dtype);
  }
  return dtypes;
}

/// Lists the dtypes that most ops have, and the ops that differ from that.
void set_ops_and_dtypes(std::map<std::string_view, DTypeEvidence> ops, Scope& scope) {
  std::erase_if(ops, [](const auto& op) { return claimed_dtypes(op.second) == DTypeSet{}; });
  std::map<DType, int> votes;
  for (const auto& [op, evidence] : ops) {
    for (const auto& [dtype, strongest] : evidence) {
      if (strongest != Evidence::None) votes[dtype] += supports_claim(strongest) ? 1 : -1;
    }
  }
  scope.dtypes = {};
  for (const auto& [dtype, balance] : votes) {
    if (balance > 0) scope.dtypes.insert(dtype);
  }
  scope.ops.emplace();
  for (const auto& [op, evidence] : ops) {
    scope.ops->emplace(op);
    const bool differs = std::any_of(evidence.begin(), evidence.end(), [&](const auto& entry) {
      return entry.second != Evidence::None &&
             supports_claim(entry.second) != scope.dtypes.contains(entry.first);
    });
    if (differs) scope.op_dtypes.emplace(op, claimed_dtypes(evidence));
  }
}

bool same_ops_and_dtypes(const Scope& a, const Scope& b, const KnownOps& known) {
  for (const Op* op : known.all()) {
    for (const DType dtype : op->dtypes.list()) {
      if (a.claims(op->name, dtype) != b.claims(op->name, dtype)) return false;
    }
    if (a.claims(op->name) != b.claims(op->name)) return false;
  }
  return true;
}

}  // namespace

KnownOps known_ops_of(std::span<const Observation> observations) {
  KnownOps ops;
  for (const Observation& observation : observations) ops.add_own_ops(*observation.test_case);
  return ops;
}

Scope derive_scope(std::span<const Observation> observations, const Features& declared,
                   const Scope* old) {
  std::map<std::string_view, DTypeEvidence> ops;
  const KnownOps known_ops = known_ops_of(observations);
  for (const Op* op : known_ops.all()) {
    for (const DType dtype : op->dtypes.list()) {
      // An op that is new to the scope takes the common dtypes wherever nothing speaks against it.
      const bool known = old != nullptr && old->claims(op->name);
      ops[op->name][dtype] = known ? earlier(old->claims(op->name, dtype)) : Evidence::None;
    }
  }
  std::map<std::string_view, Evidence> features;
  for (const std::string_view feature : kCaseFeatures) {
    features[feature] = earlier((old != nullptr ? old->features : declared).contains(feature));
  }

  for (const Observation& observation : observations) {
    const AnalyzedCase& test_case = *observation.test_case;
    const Evidence evidence = evidence_of(observation, old);
    for (size_t i = 0; i < test_case.graph.steps.size(); ++i) {
      DTypeEvidence& op = ops.at(test_case.graph.steps[i].op);
      const std::optional<DType> dtype = test_case.analysis.steps[i].data;
      if (dtype && op.contains(*dtype)) strengthen(op[*dtype], evidence);
    }
    for (const std::string_view feature : features_needed(test_case)) {
      strengthen(features[feature], evidence);
    }
  }

  Scope scope{.features = {}};
  if (old != nullptr) scope.excluded_ops = old->excluded_ops;
  for (const std::string& op : scope.excluded_ops) ops.erase(op);
  set_ops_and_dtypes(std::move(ops), scope);
  // A person's way of saying the same is kept.
  if (old != nullptr && same_ops_and_dtypes(*old, scope, known_ops)) {
    scope = *old;
    scope.features.clear();
  } else if (old != nullptr && !old->ops && scope.ops &&
             scope.ops->size() + scope.excluded_ops.size() == known_ops.all().size()) {
    scope.ops.reset();
  }
  if (old != nullptr) scope.limits = old->limits;
  for (const auto& [feature, evidence] : features) {
    if (supports_claim(evidence)) scope.features.emplace(feature);
  }
  return scope;
}

}  // namespace kernelgate
