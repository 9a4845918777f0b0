#include "bench_table.h"

#include <algorithm>
#include <map>

#include "geometric_mean.h"
#include "kernelgate/reports/console.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "machines.h"
#include "speed_summary.h"

namespace kernelgate {
namespace {

void keep_least(std::optional<double>& least, std::optional<double> value) {
  if (value && (!least || *value < *least)) least = value;
}

std::string family_of(const std::vector<std::string>& ops) {
  if (ops.size() > 1) return "graphs";
  const Op* op = ops.empty() ? nullptr : find_op(ops.front());
  return std::string(op != nullptr ? op->family : "other");
}

BenchEntry entry_of(const Result& result, const Bench& bench) {
  BenchEntry entry{.result = &result, .time = quotable_time(result)};
  if (entry.time == nullptr) return entry;
  const Timing& time = *entry.time;
  const auto median = static_cast<double>(time.median);
  if (time.runs > 1) {
    entry.spread = static_cast<double>(time.upper_quartile - time.lower_quartile) / 2 / median;
  }
  if (result.bytes > 0) {
    const double gb_per_s = static_cast<double>(result.bytes) / median;
    entry.gb_per_s = gb_per_s;
    // Caches can beat the memory a few times over. Far beyond that, another memory is at work.
    if (gb_per_s < 10 * bench.memory_gb_per_s) entry.of_limit = gb_per_s / bench.memory_gb_per_s;
  }
  entry.known_failure = !passed_but_for_speed(result);
  std::vector<std::string> remarks;
  if (entry.known_failure) remarks.emplace_back("known failure");
  if (result.speed && result.speed->outcome != SpeedOutcome::Within) {
    remarks.emplace_back(outcome_in_words(result.speed->outcome));
  }
  entry.remark = join_text(remarks);
  return entry;
}

std::optional<size_t> reference_column(const Report& report, const Bench& bench,
                                       const std::vector<Workload>& workloads) {
  std::vector<std::string_view> choices;
  const auto gated = std::find_if(report.results.begin(), report.results.end(),
                                  [](const Result& result) { return result.speed.has_value(); });
  if (gated != report.results.end()) choices.emplace_back(gated->speed.value().against);
  choices.emplace_back("reference");
  choices.emplace_back(bench.reference);
  for (const AdapterInfo& adapter : report.adapters) choices.emplace_back(adapter.name);
  for (const std::string_view choice : choices) {
    for (size_t i = 0; i < report.adapters.size(); ++i) {
      const auto is_timed = [i](const Workload& each) { return each.entries[i].time != nullptr; };
      if (report.adapters[i].name == choice &&
          std::any_of(workloads.begin(), workloads.end(), is_timed)) {
        return i;
      }
    }
  }
  return std::nullopt;
}

/// A wrong kernel must not win, nor set the pace.
std::optional<double> ranked_ratio(const Workload& workload, size_t column, size_t reference) {
  const BenchEntry& entry = workload.entries[column];
  return entry.known_failure || workload.entries[reference].known_failure ? std::nullopt
                                                                          : entry.ratio;
}

/// Returns how many times have no ratio because another CPU took them.
size_t add_ratios(const Report& report, Workload& workload, size_t reference) {
  const BenchEntry& base = workload.entries[reference];
  if (base.time == nullptr) return 0;
  size_t elsewhere = 0;
  for (size_t i = 0; i < workload.entries.size(); ++i) {
    BenchEntry& entry = workload.entries[i];
    if (entry.time == nullptr || i == reference) continue;
    const std::optional<SpeedCheck>& speed = entry.result->speed;
    if (speed && speed->ratio && speed->against == base.result->adapter) {
      entry.ratio = speed->ratio;
    } else if (same_cpu(machine_of(report, *entry.result), machine_of(report, *base.result))) {
      entry.ratio =
          static_cast<double>(entry.time->median) / static_cast<double>(base.time->median);
    } else {
      ++elsewhere;
    }
    keep_least(workload.fastest, ranked_ratio(workload, i, reference));
  }
  return elsewhere;
}

BenchMean mean_of(std::string family, const std::vector<const Workload*>& workloads,
                  size_t reference) {
  BenchMean mean{.family = std::move(family), .compared = workloads.size()};
  std::vector<GeometricMean> adapters(workloads.front()->entries.size());
  std::vector<size_t> ranked;
  for (size_t i = 0; i < adapters.size(); ++i) {
    const auto has_ratio = [&](const Workload* each) { return ranked_ratio(*each, i, reference); };
    if (std::any_of(workloads.begin(), workloads.end(), has_ratio)) ranked.push_back(i);
  }
  GeometricMean fastest;
  for (const Workload* workload : workloads) {
    fastest.add(workload->fastest);
    keep_least(mean.lowest, workload->fastest);
    const auto ratio_of = [&](size_t i) { return ranked_ratio(*workload, i, reference); };
    if (!std::all_of(ranked.begin(), ranked.end(), ratio_of)) continue;
    ++mean.shared;
    for (const size_t i : ranked) adapters[i].add(ratio_of(i));
  }
  for (const GeometricMean& adapter : adapters) mean.ratios.push_back(adapter.value());
  mean.fastest = fastest.value();
  return mean;
}

void add_means(BenchTable& table, size_t reference) {
  std::vector<const Workload*> compared;
  std::map<std::string, std::vector<const Workload*>> families;
  for (const Workload& workload : table.workloads) {
    if (!workload.fastest) continue;
    compared.push_back(&workload);
    families[workload.family].push_back(&workload);
  }
  if (compared.empty()) return;
  if (families.size() > 1) {
    for (const auto& [family, workloads] : families)
      table.means.push_back(mean_of(family, workloads, reference));
  }
  const BenchMean& all = table.means.emplace_back(mean_of("all", compared, reference));
  if (all.shared == 0) {
    table.notes.emplace_back("There is no overall ranking: the adapters share no workload.");
  } else if (all.shared < all.compared) {
    table.notes.push_back(
        format_text("The adapters are ranked on the {} of {} that all of them got right.",
                    grouped(all.shared), counted(all.compared, "workload", "workloads")));
  }
}

}  // namespace

const Timing* quotable_time(const Result& result) {
  if (!result.time || result.time->median <= 0) return nullptr;
  const bool is_known = result.time->known_failure || result.standing == Standing::KnownFailure;
  return is_known || passed_but_for_speed(result) ? &*result.time : nullptr;
}

BenchTable bench_table(const Report& report) {
  BenchTable table;
  if (!report.bench) return table;
  std::map<std::string_view, size_t> columns;
  for (size_t i = 0; i < report.adapters.size(); ++i) columns[report.adapters[i].name] = i;

  std::map<std::string_view, size_t> rows;
  for (const Result& result : report.results) {
    if (!is_benched(report, result)) continue;
    const auto [row, added] = rows.emplace(result.case_id, rows.size());
    if (added) {
      table.workloads.push_back(
          {result.case_id, family_of(result.ops), std::vector<BenchEntry>(report.adapters.size())});
    }
    table.workloads[row->second].entries[columns.at(result.adapter)] =
        entry_of(result, *report.bench);
  }

  const std::optional<size_t> reference = reference_column(report, *report.bench, table.workloads);
  if (!reference) return table;
  table.reference = report.adapters[*reference].name;
  size_t elsewhere = 0;
  for (Workload& workload : table.workloads) elsewhere += add_ratios(report, workload, *reference);
  add_means(table, *reference);
  if (elsewhere > 0) {
    table.notes.push_back(format_text("No ratio is given across machines: {} taken on another CPU.",
                                      counted(elsewhere, "time was", "times were")));
  }
  return table;
}

Table mean_cells(const Report& report, const BenchTable& table) {
  const auto cell = [](std::optional<double> ratio) { return ratio ? format_ratio(*ratio) : "-"; };
  Table cells{{"family", "workloads"}};
  for (const BenchMean& mean : table.means) {
    const std::string of = mean.shared < mean.compared ? " of " + grouped(mean.compared) : "";
    cells.push_back({mean.family, grouped(mean.shared) + of});
  }
  const auto add_column = [&](std::string heading, const auto& ratio_of) {
    if (std::none_of(table.means.begin(), table.means.end(), ratio_of)) return;
    cells[0].push_back(std::move(heading));
    for (size_t i = 0; i < table.means.size(); ++i)
      cells[i + 1].push_back(cell(ratio_of(table.means[i])));
  };
  for (size_t i = 0; i < report.adapters.size(); ++i) {
    add_column(printable(report.adapters[i].name),
               [i](const BenchMean& mean) { return mean.ratios[i]; });
  }
  add_column("fastest", [](const BenchMean& mean) { return mean.fastest; });
  add_column("lowest", [](const BenchMean& mean) { return mean.lowest; });
  return cells;
}

}  // namespace kernelgate
