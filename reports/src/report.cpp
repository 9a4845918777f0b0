#include "kernelgate/reports/report.h"

#include <algorithm>

#include "summary.h"

namespace kernelgate {

bool passed_but_for_speed(const Result& result) {
  const bool was_compared = result.speed && result.speed->outcome != SpeedOutcome::NotCompared;
  return result.verdict == Verdict::Pass ||
         (was_compared && result.time && !result.time->known_failure);
}

bool has_verified_values(const Result& result) {
  const bool is_partial_pass = result.verdict == Verdict::Inconclusive && !result.left_out.empty();
  return result.expectation == Expectation::Values &&
         (passed_but_for_speed(result) || is_partial_pass ||
          std::ranges::contains(result.steps, Verdict::Pass, &StepFigure::verdict));
}

bool breaks_gate(const Result& result) {
  if (!result.standing) return falls_short(result.verdict);
  return result.standing == Standing::Regression ||
         result.standing == Standing::ClaimedUnsupported || result.standing == Standing::NowPasses;
}

bool gate_holds(const Report& report) { return gate_breaks(report).empty(); }

bool passed_values(const Report& report, std::string_view adapter) {
  return std::any_of(report.results.begin(), report.results.end(), [&](const Result& result) {
    return has_verified_values(result) && result.adapter == adapter;
  });
}

}  // namespace kernelgate
