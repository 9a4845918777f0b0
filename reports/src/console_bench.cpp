#include <map>

#include "bench_table.h"
#include "compare_times.h"
#include "console_parts.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "speed_summary.h"

namespace kernelgate {
namespace {

constexpr size_t kWorkloadsListed = 10;

std::vector<std::string> entry_cells(const BenchEntry& entry) {
  const Result& result = *entry.result;
  const std::string adapter = "  " + printable(result.adapter);
  if (entry.time == nullptr) {
    return {adapter,
            result.verdict == Verdict::Pass ? "not timed" : std::string(name_of(result.verdict))};
  }
  return {adapter,
          format_duration(static_cast<double>(entry.time->median)),
          entry.spread ? format_text("±{:.1f}%", 100 * *entry.spread) : "",
          grouped(entry.time->runs),
          entry.gb_per_s ? format_text("{:.2f}", *entry.gb_per_s) : "",
          entry.of_limit ? format_text("{:.0f}%", 100 * *entry.of_limit) : "",
          entry.ratio ? format_ratio(*entry.ratio) : ""};
}

std::string workload_lines(const BenchTable& table, const Bench& bench,
                           const ConsoleOptions& options) {
  Table cells{
      {"", "median", "spread", "runs", "GB/s", bench.memory_gb_per_s > 0 ? "of limit" : "", ""}};
  for (const Workload& workload : table.workloads) {
    for (const BenchEntry& entry : workload.entries) {
      if (entry.result != nullptr) cells.push_back(entry_cells(entry));
      if (entry.ratio) cells.front().back() = "ratio";
    }
  }
  // The workloads' long ids go between the rows, so that they do not widen the first column.
  const std::string rows = aligned(cells, 1);
  const std::vector<std::string_view> lines = split_lines(rows);
  auto line = lines.begin();
  std::string out = paint(*line++, Ink::Faint, options) + '\n';
  for (const Workload& workload : table.workloads) {
    out += paint(printable(workload.case_id), Ink::Bold, options) + '\n';
    for (const BenchEntry& entry : workload.entries) {
      if (entry.result == nullptr) continue;
      out += *line++;
      if (!entry.remark.empty()) out += "  " + paint(entry.remark, Ink::Yellow, options);
      out += '\n';
    }
  }
  return out;
}

}  // namespace

std::string console_bench(const Report& report, const ConsoleOptions& options) {
  const BenchTable table = bench_table(report);
  if (!report.bench || table.workloads.empty()) return "";
  const Bench& bench = *report.bench;
  std::string out = "Timings with " + counted(bench.threads, "thread", "threads");
  if (bench.memory_gb_per_s > 0)
    out += format_text("; the memory limit is {:.1f} GB/s", bench.memory_gb_per_s);
  out += '\n' + workload_lines(table, bench, options);
  if (!table.means.empty()) {
    out += format_text(
        "\nGeometric means of time over that of {0} (above 1, {0} is faster)\n{1}"
        "fastest: against the fastest other adapter on each workload; lowest: the least such "
        "ratio\n",
        printable(table.reference), aligned(mean_cells(report, table), 1));
  }
  for (const std::string& note : table.notes) out += note + '\n';
  return out;
}

std::string console_speed(const Report& report, const ConsoleOptions& options) {
  std::string out;
  for (const SpeedSummary& summary : speed_summaries(report)) {
    out += format_text("Speed of {} against {}: {}\n", printable(summary.adapter),
                       printable(summary.against), speed_counts(summary));
    std::map<SpeedOutcome, size_t> seen;
    for (const SpeedDoubt& doubt : summary.doubts) {
      // The table of timings names them all.
      if (++seen[doubt.outcome] > kWorkloadsListed && !options.verbose) continue;
      out += format_text("  {}  {}  {}\n",
                         paint(outcome_in_words(doubt.outcome), Ink::Yellow, options),
                         printable(doubt.result->case_id), printable(doubt.detail));
    }
    for (const auto& [outcome, count] : seen) {
      if (count <= kWorkloadsListed || options.verbose) continue;
      out += format_text("  … and {} more {}\n", grouped(count - kWorkloadsListed),
                         outcome_in_words(outcome));
    }
  }
  return out;
}

std::string console_time_changes(const TimeComparison& timings, const ConsoleOptions& options) {
  std::string out;
  const auto list = [&](std::string_view kind, const std::vector<TimeChange>& changes) {
    const size_t shown =
        options.verbose ? changes.size() : std::min(changes.size(), kWorkloadsListed);
    for (const TimeChange& change : std::span(changes).first(shown)) {
      out += format_text("  {:<7}  {}  [{}]  {}\n", kind, printable(change.case_id),
                         printable(change.adapter), time_change_in_words(change));
    }
    if (shown < changes.size())
      out += format_text("  {:<7}  … and {} more\n", kind, grouped(changes.size() - shown));
  };
  list("slower", timings.slower);
  list("faster", timings.faster);
  return out;
}

}  // namespace kernelgate
