#include <algorithm>
#include <set>
#include <utility>

#include "bench_table.h"
#include "causes.h"
#include "compare_times.h"
#include "console_parts.h"
#include "drawn_cases.h"
#include "kernelgate/reports/forms.h"
#include "kernelgate/spec/format.h"
#include "speed_summary.h"
#include "summary.h"
#include "sweep_summary.h"

namespace kernelgate {
namespace {

// Nine sections of this size and the headings fit GitHub's 65,536 characters for a comment.
constexpr size_t kSectionBytes = 6'800;
constexpr size_t kFailuresQuoted = 10;

/// More backticks than `text` has in a row.
std::string fence_for(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

/// Only within code is users' text safe from links, mentions and markup alike.
std::string code(std::string_view raw) {
  const std::string text = printable(clipped(raw, 400));
  if (text.empty()) return "";
  const std::string fence = fence_for(text, 1);
  return format_text("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

std::string code_block(std::string_view text) {
  return format_text("{0}text\n{1}{0}\n", fence_for(text, 3), text);
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    row += ' ';
    for (const char c : cell) row += c == '|' ? "\\|" : std::string(1, c);
    row += " |";
  }
  return row + '\n';
}

/// Whole pieces for as long as they fit, and then how many of `total` were left out.
std::string section(const std::vector<std::string>& pieces, size_t total) {
  std::string out;
  size_t shown = 0;
  for (const std::string& piece : pieces) {
    if (out.size() + piece.size() > kSectionBytes) break;
    out += piece;
    ++shown;
  }
  if (shown < total)
    out += format_text("\n… and {} more in the full report.\n", grouped(total - shown));
  return out;
}

std::string section(const std::vector<std::string>& pieces) {
  return section(pieces, pieces.size());
}

/// The first row is the headings, and the first column alone is to the left.
std::vector<std::string> table_rows(const Table& cells) {
  std::vector<std::string> rule(cells.front().size(), "--:");
  rule.front() = ":--";
  std::vector<std::string> rows;
  for (const auto& row : cells) rows.push_back(table_row(row));
  rows.front() += table_row(rule);
  return rows;
}

std::string table(const Table& cells) { return section(table_rows(cells)); }

std::string break_list(const std::vector<GateBreak>& breaks) {
  std::vector<std::string> items;
  for (size_t i = 0; i < breaks.size(); ++i) {
    const GateBreak& broken = breaks[i];
    // Only the words for results are wholly ours; the others quote an adapter or an op.
    std::string item = broken.results.empty() ? code(broken.what) : "**" + broken.what + "**";
    if (!broken.adapter.empty()) item = format_text("{}: {}", code(broken.adapter), item);
    if (!next_shares_advice(breaks, i)) item += "<br>" + code(broken.advice);
    items.push_back("- " + item + '\n');
  }
  return section(items);
}

std::string adapter_table(const Report& report) {
  Table cells{{"Adapter", "Pass", "Fail", "Crash", "Timeout", "Unsupported", "Inconclusive",
               "Tolerated", "Break the gate", "Allowances"}};
  for (const AdapterInfo& adapter : report.adapters) {
    const VerdictCounts counts = tally(report, adapter.name);
    std::vector<std::string> leeway = allowances_of(report, adapter);
    if (!adapter.tolerances.empty()) leeway.push_back(join_text(tolerances_in_words(adapter)));
    cells.push_back(
        {code(adapter.version.empty() ? adapter.name : adapter.name + " " + adapter.version),
         grouped(counts.pass), grouped(counts.fail), grouped(counts.crash), grouped(counts.timeout),
         grouped(counts.unsupported), grouped(counts.inconclusive), grouped(counts.tolerated()),
         counts.breaking > 0 ? "**" + grouped(counts.breaking) + "**" : "0",
         code(join_text(leeway, " "))});
  }
  return table(cells);
}

std::string failure_blocks(const Report& report) {
  const std::vector<const Result*> failures = distinct_breaks(report);
  if (failures.empty()) return "";
  std::vector<std::string> blocks;
  for (const Result* result : varied_sample(without_repeats(report, failures), kFailuresQuoted)) {
    blocks.push_back(code_block(console_result(*result)));
  }
  return "### Failures\n\n" + section(blocks, failures.size());
}

std::string sweep_blocks(const Report& report) {
  if (report.sweeps.empty()) return "";
  std::vector<std::string> blocks;
  for (const SweepStatus status : {SweepStatus::Fail, SweepStatus::Unfinished, SweepStatus::Pass}) {
    for (const Sweep& sweep : report.sweeps) {
      if (sweep_status(sweep) == status) blocks.push_back(code_block(console_sweep(sweep, {})));
    }
  }
  return "### Sweeps\n\n" + section(blocks);
}

/// One block of code for as many pieces as fit.
std::string listing(const std::vector<std::string>& pieces) {
  return pieces.empty() ? "" : code_block(section(pieces));
}

std::string cause_block(const Report& report) {
  if (report.causes.empty()) return "";
  std::vector<std::string> pieces;
  pieces.reserve(report.causes.size());
  for (const CommonCause& cause : report.causes) pieces.push_back(console_cause(cause));
  return "### What the failures have in common\n\n" + listing(pieces);
}

std::string format_left_out_section(const Report& report) {
  std::vector<std::string> lines;
  std::set<std::string_view> case_ids;
  for (const Result& result : report.results) {
    if (result.left_out.empty() || !case_ids.insert(result.case_id).second) continue;
    lines.push_back(format_text("- {}: {}\n", code(result.case_id),
                                counted(result.left_out.size(), "node", "nodes")));
    for (const std::string& node : result.left_out) lines.push_back("  - " + code(node) + '\n');
  }
  return lines.empty() ? "" : "### Left out\n\n" + section(lines);
}

std::string finding_block(const Report& report) {
  if (report.findings.empty()) return "";
  std::vector<std::string> pieces;
  pieces.reserve(report.findings.size());
  for (const Finding& finding : report.findings) pieces.push_back(console_finding(finding));
  return "### Findings\n\n" + listing(pieces);
}

void add_speed_gates(const Report& report, std::vector<std::string>& pieces) {
  for (const SpeedSummary& summary : speed_summaries(report)) {
    pieces.push_back(format_text("\nSpeed of {} against {}: {}.\n", code(summary.adapter),
                                 code(summary.against), speed_counts(summary)));
    for (const SpeedDoubt& doubt : summary.doubts) {
      pieces.push_back(format_text("- **{}** {}: {}\n", outcome_in_words(doubt.outcome),
                                   code(doubt.result->case_id), code(doubt.detail)));
    }
  }
}

void add_time_changes(const Comparison& comparison, std::vector<std::string>& pieces) {
  if (!comparison.timings) return;
  const auto list = [&](std::string_view kind, const std::vector<TimeChange>& changes) {
    if (changes.empty()) return;
    pieces.push_back(format_text("\n{} than in {}:\n", kind, code(comparison.old_name)));
    for (const TimeChange& change : changes) {
      pieces.push_back(format_text("- {} on {}: {}\n", code(change.case_id), code(change.adapter),
                                   time_change_in_words(change)));
    }
  };
  list("Slower", comparison.timings->slower);
  list("Faster", comparison.timings->faster);
}

void add_bench_means(const Report& report, const BenchTable& bench,
                     std::vector<std::string>& pieces) {
  if (report.bench && !bench.means.empty()) {
    Table cells = mean_cells(report, bench);
    for (std::string& heading : cells.front()) heading = code(heading);
    pieces.push_back(format_text(
        "\nGeometric means of time over that of {0}, with {1}. Above 1, {0} is faster.\n\n",
        code(bench.reference), counted(report.bench->threads, "thread", "threads")));
    for (std::string& row : table_rows(cells)) pieces.push_back(std::move(row));
  }
  for (const std::string& note : bench.notes) pieces.push_back('\n' + note + '\n');
}

void add_timed_failures(const BenchTable& bench, std::vector<std::string>& pieces) {
  std::string_view heading = "\nKnown failures, which are timed but count in no mean:\n";
  for (const Workload& workload : bench.workloads) {
    for (const BenchEntry& entry : workload.entries) {
      if (!entry.known_failure) continue;
      pieces.push_back(format_text("{}- {} on {}: {}\n", std::exchange(heading, ""),
                                   code(workload.case_id), code(entry.result->adapter),
                                   format_duration(static_cast<double>(entry.time->median))));
    }
  }
}

std::string timings_section(const Report& report) {
  const BenchTable bench = bench_table(report);
  std::vector<std::string> pieces;
  add_speed_gates(report, pieces);
  if (report.comparison) add_time_changes(*report.comparison, pieces);
  add_bench_means(report, bench, pieces);
  add_timed_failures(bench, pieces);
  return pieces.empty() ? "" : "### Timings\n" + section(pieces);
}

}  // namespace

std::string markdown_report(const Report& report) {
  const std::vector<GateBreak> breaks = gate_breaks(report);
  std::vector<std::string> blocks{breaks.empty() ? "## ✅ kernelgate: the gate holds\n"
                                                 : "## ❌ kernelgate: the gate does not hold\n",
                                  break_list(breaks)};
  if (!report.results.empty()) blocks.push_back(adapter_table(report));
  if (const auto& comparison = report.comparison) {
    blocks.push_back(
        format_text("Since {}: {}.\n", code(comparison->old_name), change_counts(*comparison)));
    blocks.push_back(listing(console_change_lines(*comparison)));
  }
  blocks.push_back(finding_block(report));
  blocks.push_back(cause_block(report));
  blocks.push_back(failure_blocks(report));
  blocks.push_back(format_left_out_section(report));
  blocks.push_back(sweep_blocks(report));
  blocks.push_back(timings_section(report));
  blocks.push_back(
      format_text("kernelgate {}, suite version {}{}\n", code(report.version), report.suite_version,
                  report.shard.count == 1
                      ? ""
                      : format_text(", shard {}/{}", report.shard.index, report.shard.count)));
  std::erase(blocks, "");
  return join_text(blocks, "\n");
}

}  // namespace kernelgate
