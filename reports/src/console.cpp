#include <algorithm>
#include <map>
#include <set>

#include "causes.h"
#include "console_parts.h"
#include "drawn_cases.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "summary.h"
#include "text.h"

namespace kernelgate {
namespace {

constexpr size_t kFailuresInFull = 20;
constexpr size_t kListed = 10;
constexpr size_t kFewCases = 10;

using Counts = std::map<std::string_view, uint64_t>;

/// The largest counts first.
std::vector<std::pair<std::string_view, uint64_t>> ranked(const Counts& counts) {
  std::vector<std::pair<std::string_view, uint64_t>> order(counts.begin(), counts.end());
  std::stable_sort(order.begin(), order.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return order;
}

/// Where a flood of failures lies: a line for each adapter.
std::string failures_by_op(const std::vector<const Result*>& failures) {
  std::map<std::string_view, Counts> counts;
  for (const Result* result : failures) {
    for (const std::string& op : result->ops) ++counts[result->adapter][op];
  }
  std::string out;
  for (const auto& [adapter, ops] : counts) {
    std::vector<std::string> parts;
    for (const auto& [op, count] : ranked(ops)) {
      if (parts.size() < kListed) parts.push_back(format_text("{} {}", op, grouped(count)));
    }
    if (ops.size() > kListed) parts.push_back(counted(ops.size() - kListed, "more op", "more ops"));
    out += "  " + printable(format_text("{}: {}", adapter, join_text(parts))) + '\n';
  }
  return out;
}

std::vector<const Result*> every_failure(const Report& report) {
  std::vector<const Result*> failures;
  for (const Result& result : report.results) {
    if (breaks_gate(result) || falls_short(result.verdict)) failures.push_back(&result);
  }
  return failures;
}

void add_failures(const Report& report, const ConsoleOptions& options,
                  std::vector<std::string>& blocks) {
  const std::vector<const Result*> failures =
      options.verbose ? every_failure(report) : distinct_breaks(report);
  const std::vector<const Result*> shown =
      options.verbose ? failures
                      : varied_sample(without_repeats(report, failures), kFailuresInFull);
  for (const Result* result : shown) blocks.push_back(console_result(*result, options));
  if (failures.size() == shown.size()) return;
  blocks.push_back(format_text("… and {} more, which --verbose and --html show. All {} by op:\n{}",
                               grouped(failures.size() - shown.size()), grouped(failures.size()),
                               failures_by_op(failures)));
}

std::string causes(const Report& report, const ConsoleOptions& options) {
  if (report.causes.empty()) return "";
  const size_t all = report.causes.size();
  const size_t shown = options.verbose ? all : std::min(all, kFailuresInFull);
  std::string out = "What the failures have in common:\n";
  for (size_t i = 0; i < shown; ++i) out += console_cause(report.causes[i]);
  return shown == all ? out : out + format_text("  … and {} more\n", grouped(all - shown));
}

/// How close each pass was, where a user has only a few cases judged, and what any left out.
std::string measured_passes(const Report& report, const ConsoleOptions& options) {
  std::set<std::string_view> cases;
  for (const Result& result : report.results) {
    if (cases.size() <= kFewCases) cases.insert(result.case_id);
  }
  std::string out;
  for (const Result& result : report.results) {
    const bool measured = cases.size() <= kFewCases && (result.noise_ratio || result.resolution);
    const bool has_gaps = !result.left_out.empty() ||
                          (result.verdict == Verdict::Pass && !result.unverified_runs.empty());
    const bool is_listed_later =
        breaks_gate(result) || (options.verbose && falls_short(result.verdict));
    if (((result.verdict == Verdict::Pass && measured) || has_gaps) && !is_listed_later) {
      out += console_heading(result, options) + console_precision(result) + console_steps(result);
    }
  }
  return out;
}

std::string unsupported_reasons(const Report& report) {
  std::string out;
  for (const AdapterInfo& adapter : report.adapters) {
    Counts reasons;
    for (const Result& result : report.results) {
      if (result.verdict == Verdict::Unsupported && result.adapter == adapter.name) {
        ++reasons[result.message];
      }
    }
    if (!reasons.empty()) out += format_text("Unsupported by {}:\n", printable(adapter.name));
    for (const auto& [reason, count] : ranked(reasons)) {
      out += format_text("  {:>6}  {}\n", grouped(count), printable(clipped(reason, 200)));
    }
  }
  return out;
}

std::string advisories(const Report& report) {
  std::vector<const Result*> newer;
  for (const Result& result : report.results) {
    if (result.standing == Standing::Advisory && falls_short(result.verdict))
      newer.push_back(&result);
  }
  if (newer.empty()) return "";
  return format_text("Advisory, newer than the baseline: {}: {}\n",
                     counted(newer.size(), "failure", "failures"), printable(some_case_ids(newer)));
}

std::string findings(const Report& report) {
  if (report.findings.empty()) return "";
  std::string out = counted(report.findings.size(), "finding", "findings") + ":\n";
  for (const Finding& finding : report.findings) out += console_finding(finding);
  return out;
}

std::string changes(const Comparison& comparison, const ConsoleOptions& options) {
  std::string out =
      format_text("Since {}: {}\n", printable(comparison.old_name), change_counts(comparison));
  out += join_text(console_change_lines(comparison), "");
  return comparison.timings ? out + console_time_changes(*comparison.timings, options) : out;
}

/// `2 failed, 1 crashed`, without the counts that are zero.
std::vector<std::string> nonzero(
    std::initializer_list<std::pair<uint64_t, std::string_view>> counts) {
  std::vector<std::string> parts;
  for (const auto& [count, word] : counts) {
    if (count > 0) parts.push_back(format_text("{} {}", grouped(count), word));
  }
  return parts;
}

std::string tally_text(const VerdictCounts& counts) {
  std::string text = grouped(counts.pass) + " passed";
  for (const std::string& part : nonzero({{counts.fail, "failed"},
                                          {counts.crash, "crashed"},
                                          {counts.timeout, "timed out"},
                                          {counts.inconclusive, "inconclusive"}})) {
    text += ", " + part;
  }
  if (counts.tolerated() > counts.drawn) {
    text += format_text(" ({})", join_text(nonzero({{counts.known, "known"},
                                                    {counts.advisory, "advisory"},
                                                    {counts.out_of_scope, "out of scope"},
                                                    {counts.against, "not on trial"}})));
  }
  if (counts.unsupported > 0) text += format_text(", {} unsupported", grouped(counts.unsupported));
  return text;
}

std::string adapter_lines(const Report& report) {
  Table lines;
  for (const AdapterInfo& adapter : report.adapters) {
    std::vector<std::string> parts;
    const VerdictCounts counts = tally(report, adapter.name);
    if (counts.total() > 0) parts.push_back(tally_text(counts));
    const std::vector<std::string> allowances = allowances_of(report, adapter);
    if (!allowances.empty()) parts.push_back("allowing " + printable(join_text(allowances, " ")));
    if (!adapter.tolerances.empty())
      parts.push_back("tolerating " + printable(join_text(tolerances_in_words(adapter))));
    if (parts.empty()) continue;
    lines.push_back({printable(adapter.name + " " + adapter.version), join_text(parts, "; ")});
  }
  return aligned(lines, 2);
}

std::string closing(const Report& report, const ConsoleOptions& options) {
  const std::string shard =
      report.shard.count == 1
          ? ""
          : format_text(" for shard {}/{}", report.shard.index, report.shard.count);
  const std::vector<GateBreak> breaks = gate_breaks(report);
  if (breaks.empty()) return paint("The gate holds" + shard + ".", Ink::Green, options) + '\n';
  std::string out = paint("The gate does not hold" + shard + ":", Ink::Red, options) + '\n';
  for (size_t i = 0; i < breaks.size(); ++i) {
    const GateBreak& broken = breaks[i];
    std::string text = clipped(broken.what, 400);
    if (!broken.adapter.empty()) text = format_text("{}: {}", broken.adapter, text);
    if (!broken.results.empty()) text += ": " + some_case_ids(broken.results);
    out += "  " + printable(text) + '\n';
    if (!next_shares_advice(breaks, i)) out += "    " + printable(broken.advice) + '\n';
  }
  return out;
}

}  // namespace

std::string console_report(const Report& report, const ConsoleOptions& options) {
  std::vector<std::string> blocks;
  blocks.push_back(measured_passes(report, options));
  add_failures(report, options, blocks);
  blocks.push_back(causes(report, options));
  if (options.verbose) blocks.push_back(unsupported_reasons(report));
  for (const Sweep& sweep : report.sweeps) blocks.push_back(console_sweep(sweep, options));
  blocks.push_back(findings(report));
  blocks.push_back(console_bench(report, options));
  if (report.comparison) blocks.push_back(changes(*report.comparison, options));
  blocks.push_back(advisories(report));
  blocks.push_back(console_speed(report, options));
  blocks.push_back(adapter_lines(report) + closing(report, options));
  std::erase(blocks, "");
  return join_text(blocks, "\n");
}

}  // namespace kernelgate
