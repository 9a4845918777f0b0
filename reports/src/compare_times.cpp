#include "compare_times.h"

#include <algorithm>
#include <map>

#include "bench_table.h"
#include "kernelgate/spec/format.h"
#include "machines.h"
#include "text.h"

namespace kernelgate {
namespace {

/// Two runs of one build on a shared machine often differ by less.
constexpr double kNotableChange = 1.2;

/// By the median and by the quickest run, which noise disturbs least, and with the middle halves of
/// the runs apart. Reports may leave out all but the median.
bool is_clearly_longer(const Timing& a, const Timing& b) {
  const auto or_median = [](int64_t value, const Timing& time) {
    return static_cast<double>(value > 0 ? value : time.median);
  };
  return static_cast<double>(a.median) >= kNotableChange * static_cast<double>(b.median) &&
         or_median(a.min, a) >= kNotableChange * or_median(b.min, b) &&
         or_median(a.lower_quartile, a) > or_median(b.upper_quartile, b);
}

}  // namespace

std::optional<TimeComparison> compare_times(const Report& report, const Report& old) {
  if (!report.bench || !old.bench) return std::nullopt;
  std::map<std::pair<std::string_view, std::string_view>, const Result*> earlier;
  for (const Result& result : old.results) {
    if (is_benched(old, result)) earlier.try_emplace({result.adapter, result.case_id}, &result);
  }
  TimeComparison timings;
  for (const Result& result : report.results) {
    const auto match = earlier.find({result.adapter, result.case_id});
    if (!is_benched(report, result) || match == earlier.end()) continue;
    const Result& old_result = *match->second;
    const Timing* is = quotable_time(result);
    const Timing* was = quotable_time(old_result);
    if (is == nullptr || was == nullptr) continue;
    const bool on_one_cpu = same_cpu(machine_of(report, result), machine_of(old, old_result));
    if (!on_one_cpu || report.bench->threads != old.bench->threads) {
      ++timings.not_compared;
      timings.why_not = on_one_cpu ? "timed with other thread counts" : "timed on different CPUs";
      continue;
    }
    ++timings.compared;
    const bool is_slower = is_clearly_longer(*is, *was);
    if (!is_slower && !is_clearly_longer(*was, *is)) continue;
    (is_slower ? timings.slower : timings.faster)
        .push_back({result.adapter, result.case_id, was->median, is->median,
                    static_cast<double>(is->median) / static_cast<double>(was->median),
                    !passed_but_for_speed(result) || !passed_but_for_speed(old_result)});
  }
  std::stable_sort(timings.slower.begin(), timings.slower.end(),
                   [](const TimeChange& a, const TimeChange& b) { return a.ratio > b.ratio; });
  std::stable_sort(timings.faster.begin(), timings.faster.end(),
                   [](const TimeChange& a, const TimeChange& b) { return a.ratio < b.ratio; });
  return timings;
}

std::string time_change_counts(const TimeComparison& timings) {
  std::vector<std::string> parts;
  if (timings.compared > 0) {
    parts.push_back(format_text("of {}, {} slower and {} faster",
                                counted(timings.compared, "time", "times"),
                                grouped(timings.slower.size()), grouped(timings.faster.size())));
  }
  if (timings.not_compared > 0) {
    parts.push_back(format_text("{} not compared, as {}",
                                counted(timings.not_compared, "workload", "workloads"),
                                timings.why_not));
  }
  return parts.empty() ? "no workload has a time in both" : join_text(parts, "; ");
}

std::string time_change_in_words(const TimeChange& change) {
  return format_text("{} → {} ({}){}", format_duration(static_cast<double>(change.was)),
                     format_duration(static_cast<double>(change.is)), format_ratio(change.ratio),
                     change.known_failure ? ", known failure" : "");
}

}  // namespace kernelgate
