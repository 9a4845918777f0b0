#include "summary.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "compare_times.h"
#include "drawn_cases.h"
#include "kernelgate/reports/console.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "sweep_summary.h"
#include "text.h"

namespace kernelgate {
namespace {

/// What calls for different advice.
struct Cause {
  std::optional<Standing> standing;
  bool inconclusive = false;
  bool intermittent = false;
  std::optional<SpeedOutcome> speed;
  bool leaves_out = false;

  auto operator<=>(const Cause&) const = default;
};

Cause cause_of(const Result& result) {
  if (result.speed && falls_short(result.verdict)) {
    const SpeedOutcome outcome = result.speed->outcome;
    if (outcome == SpeedOutcome::Slower ||
        (outcome == SpeedOutcome::Undecided && result.verdict == Verdict::Inconclusive)) {
      return {.standing = result.standing, .speed = outcome};
    }
  }
  return {result.standing, result.verdict == Verdict::Inconclusive,
          result.isolation == Isolation::Intermittent, std::nullopt,
          result.verdict == Verdict::Inconclusive && !result.left_out.empty()};
}

GateBreak results_break(const AdapterInfo& adapter, const Cause& cause,
                        std::vector<const Result*> results) {
  const std::optional<Standing> standing = cause.standing;
  const std::string file = adapter.baseline.empty() ? "FILE" : shell_word(adapter.baseline);
  const size_t count = results.size();
  GateBreak broken{.adapter = adapter.name, .results = std::move(results)};
  if (cause.speed == SpeedOutcome::Slower) {
    broken.what = counted(count, "workload is", "workloads are") + " slower than the limit allows";
    broken.advice = "Make each faster, or accept it with a higher --max-slowdown";
  } else if (cause.speed) {
    broken.what = counted(count, "workload is", "workloads are") + " too noisy to tell";
    broken.advice = "Allow more --rounds, use a quieter machine, or leave out --require-decided";
  } else if (cause.inconclusive) {
    broken.what = counted(count, "inconclusive case", "inconclusive cases");
    broken.advice =
        format_text("{}, or record it with --write-baseline {}",
                    cause.leaves_out ? "Verify the nodes that are left out by other means"
                                     : "Give each inputs on which right and wrong differ",
                    file);
  } else if (cause.intermittent) {
    broken.what = counted(count, "intermittent failure", "intermittent failures");
    broken.advice =
        "Look for a race or a read of unset memory. To excuse one, list it by hand in " +
        (adapter.baseline.empty() ? "a baseline" : file) + R"( with "flaky": true)";
  } else if (standing == Standing::Regression) {
    broken.what = counted(count, "regression", "regressions");
    broken.advice = "Fix each, or record it as known with --write-baseline " + file;
  } else if (standing == Standing::ClaimedUnsupported) {
    broken.what = counted(count, "case is", "cases are") + " claimed but unsupported";
    broken.advice = "Restore the support, or update the baseline with --write-baseline " + file;
  } else if (standing == Standing::NowPasses) {
    broken.what = counted(count, "known failure now passes", "known failures now pass");
    broken.advice = "Remove each from the baseline, by hand or with --write-baseline " + file;
  } else {
    broken.what = counted(count, "failure", "failures");
    broken.advice =
        "Fix each, or record it with --write-baseline FILE and gate with --baseline FILE";
  }
  return broken;
}

std::string format_detail(const Problem& problem) {
  return problem.message.empty() ? "" : " (" + problem.message + ")";
}

/// Why no value of the adapter was verified. Nothing where failures that break the gate say so.
std::optional<GateBreak> explain_no_values(const Report& report, const AdapterInfo& adapter,
                                           const Problem& problem) {
  std::vector<const Result*> attempted;
  const Result* unsupported = nullptr;
  for (const Result& result : report.results) {
    if (result.adapter != adapter.name || result.expectation != Expectation::Values) continue;
    if (result.verdict != Verdict::Unsupported) {
      attempted.push_back(&result);
    } else if (unsupported == nullptr) {
      unsupported = &result;
    }
  }
  const std::string what = "passed no case that expects values";
  if (attempted.empty() && unsupported != nullptr) {
    if (breaks_gate(*unsupported)) return std::nullopt;
    return GateBreak{adapter.name,
                     format_text("{}, since it supports none that is selected ({}: {})", what,
                                 unsupported->case_id, unsupported->message),
                     "Add that support to the adapter, or select ops and dtypes that it offers"};
  }
  if (attempted.empty()) {
    return GateBreak{adapter.name, what + format_detail(problem),
                     "Select cases that expect values, in ops and dtypes that it offers"};
  }
  const bool breaks = std::ranges::any_of(attempted, [](auto* x) { return breaks_gate(*x); });
  const auto has_no_outputs = [](const Result* result) {
    return result->verdict == Verdict::Crash || result->fault == Fault::UnexpectedError;
  };
  if (attempted.size() > 1 && std::ranges::all_of(attempted, has_no_outputs)) {
    return GateBreak{adapter.name, what + ", since each call raised an error or crashed",
                     "Check that the adapter reaches its library"};
  }
  if (breaks) return std::nullopt;
  return GateBreak{adapter.name, what + ", since each selected one fails or is inconclusive",
                   "Select also a case that passes: excused failures alone verify nothing"};
}

GateBreak problem_break(const AdapterInfo& adapter, const Problem& problem) {
  const std::string detail = format_detail(problem);
  if (problem.kind == ProblemKind::NothingCompared) {
    return {adapter.name, "no workload's speed was compared" + detail,
            "Select workloads that both adapters support and get right"};
  }
  return {adapter.name, "stopped before the last case" + detail,
          "Find out why the adapter cannot be started again"};
}

GateBreak sweep_break(const Sweep& sweep) {
  std::vector<std::string> parts;
  if (sweep.failures > 0)
    parts.push_back(counted(sweep.failures, "failing input", "failing inputs"));
  if (const uint64_t unchecked = unchecked_patterns(sweep); unchecked > 0) {
    parts.push_back(counted(unchecked, "unchecked input", "unchecked inputs"));
  }
  return {sweep.adapter,
          format_text("{} of {}", join_text(parts, " and "), sweep_name(sweep)),
          sweep.failures > 0 ? "Fix the kernel on the sweep's failing ranges"
                             : "Run the sweep again, to its end",
          {},
          &sweep};
}

}  // namespace

std::vector<std::string> allowances_of(const Report& report, const AdapterInfo& adapter) {
  std::vector<std::string> all = report.allowances;
  for (const std::string& allowance : adapter.allowances) {
    if (std::find(all.begin(), all.end(), allowance) == all.end()) all.push_back(allowance);
  }
  return all;
}

std::vector<GateBreak> gate_breaks(const Report& report) {
  std::map<std::string_view, std::map<Cause, std::vector<const Result*>>> breaking;
  for (const Result& result : report.results) {
    if (breaks_gate(result)) breaking[result.adapter][cause_of(result)].push_back(&result);
  }

  std::vector<GateBreak> breaks;
  const auto add_results = [&](const AdapterInfo& adapter) {
    for (auto& [cause, results] : breaking[adapter.name]) {
      breaks.push_back(results_break(adapter, cause, std::move(results)));
      // Neither command takes a baseline.
      const std::vector<const Result*>& blamed = breaks.back().results;
      const auto drawn = [&](const Result* result) { return is_drawn(report, *result); };
      if (!cause.standing && std::all_of(blamed.begin(), blamed.end(), drawn)) {
        breaks.back().advice = "Fix each finding, and keep its case file as a test";
      } else if (report.command == "sweep") {
        breaks.back().advice = "Fix the kernel on the inputs that stopped the sweep";
      }
    }
    breaking.erase(adapter.name);
  };
  for (const AdapterInfo& adapter : report.adapters) {
    add_results(adapter);
    for (const Problem& problem : adapter.problems) {
      if (problem.kind != ProblemKind::NoValuesPassed) {
        breaks.push_back(problem_break(adapter, problem));
      } else if (auto broken = explain_no_values(report, adapter, problem)) {
        breaks.push_back(std::move(*broken));
      }
    }
  }
  // A failure counts even if its adapter was never listed.
  while (!breaking.empty()) add_results({.name = std::string(breaking.begin()->first)});

  for (const Sweep& sweep : report.sweeps) {
    if (sweep_status(sweep) != SweepStatus::Pass) breaks.push_back(sweep_break(sweep));
  }
  if (!report.unfinished.empty()) {
    breaks.push_back({"", "the run did not finish: " + report.unfinished,
                      "See what the run printed, and run it again"});
  } else if (report.interrupted) {
    breaks.push_back({"", "the run was interrupted", "Run it again to judge the remaining cases"});
  } else if (breaks.empty() && report.results.empty() && report.sweeps.empty()) {
    breaks.push_back({"", "nothing was judged", "Select at least one case"});
  }
  return breaks;
}

std::string some_case_ids(const std::vector<const Result*>& results) {
  std::vector<std::string> ids;
  for (const Result* result : varied_sample(results, 3))
    ids.push_back(clipped(result->case_id, 120));
  if (ids.size() == results.size()) return join_text(ids);
  return format_text("{} and {} more", join_text(ids), grouped(results.size() - ids.size()));
}

std::vector<const Result*> varied_sample(const std::vector<const Result*>& results, size_t most) {
  if (results.size() <= most) return results;
  // Every op's first result comes before any op's second, and the adapters take turns.
  std::map<std::pair<std::string_view, std::string_view>, size_t> of_op;
  std::map<std::pair<std::string_view, size_t>, size_t> of_round;
  std::vector<std::tuple<size_t, size_t, size_t>> ranks;
  for (size_t i = 0; i < results.size(); ++i) {
    const Result& result = *results[i];
    const std::string_view op = result.ops.empty() ? std::string_view() : result.ops.front();
    const size_t round = of_op[{result.adapter, op}]++;
    ranks.emplace_back(round, of_round[{result.adapter, round}]++, i);
  }
  std::sort(ranks.begin(), ranks.end());
  std::vector<bool> chosen(results.size());
  for (size_t i = 0; i < most; ++i) chosen[std::get<2>(ranks[i])] = true;
  std::vector<const Result*> sample;
  for (size_t i = 0; i < results.size(); ++i) {
    if (chosen[i]) sample.push_back(results[i]);
  }
  return sample;
}

std::string format_left_out(const Result& result) {
  return format_text("{} left out: {}", counted(result.left_out.size(), "node is", "nodes are"),
                     join_text(result.left_out));
}

std::string change_counts(const Comparison& comparison) {
  std::map<ChangeKind, uint64_t> counts;
  for (const Change& change : comparison.changes) ++counts[change.kind];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) {
    parts.push_back(format_text("{} {}", grouped(count), name_of(kind)));
  }
  std::vector<std::string> clauses{parts.empty() ? "no verdict changed" : join_text(parts)};
  if (comparison.findings_in_both > 0) {
    clauses.push_back(counted(comparison.findings_in_both, "finding", "findings") + " in both");
  }
  if (comparison.timings) clauses.push_back(time_change_counts(*comparison.timings));
  return join_text(clauses, "; ");
}

}  // namespace kernelgate
