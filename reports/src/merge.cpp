#include "kernelgate/reports/merge.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"
#include "machines.h"
#include "summary.h"
#include "sweep_summary.h"
#include "text.h"

namespace kernelgate {
namespace {

/// The shards of one run of one adapter.
struct ShardSet {
  const NamedReport* first = nullptr;
  const AdapterInfo* adapter = nullptr;  ///< As the first has it.
  std::map<int, const NamedReport*> shards;
};

bool same_run(const Report& a, const Report& b) {
  return a.command == b.command && a.selection == b.selection && a.shard.count == b.shard.count;
}

std::vector<std::string> sorted_allowances(const Report& report, const AdapterInfo& adapter) {
  std::vector<std::string> allowances = allowances_of(report, adapter);
  std::sort(allowances.begin(), allowances.end());
  return allowances;
}

/// A shard left by an earlier run must not stand in for one of this run.
void require_one_run(const ShardSet& set, const NamedReport& part, const AdapterInfo& adapter) {
  const Report& first = set.first->report;
  const Report& report = part.report;
  const auto require = [&](bool same, const std::string& difference) {
    if (same) return;
    throw InputError(format_text("{} and {} are shards of different runs of {}: {}",
                                 set.first->name, part.name, adapter.name, difference));
  };
  const auto shown = [](const std::string& text) { return text.empty() ? "none" : text; };
  require(first.run_id == report.run_id,
          format_text("their run ids are {} and {}", shown(first.run_id), shown(report.run_id)));
  require(first.version == report.version,
          format_text("kernelgate's versions are {} and {}", first.version, report.version));
  const std::vector<std::string> earlier = sorted_allowances(first, *set.adapter);
  const std::vector<std::string> later = sorted_allowances(report, adapter);
  require(earlier == later,
          format_text("their allowances are {} and {}", shown(join_text(earlier, " ")),
                      shown(join_text(later, " "))));
  require(set.adapter->baseline.empty() == adapter.baseline.empty() &&
              set.adapter->baseline_digest == adapter.baseline_digest,
          "their baselines differ");
  for (const char* flag : {"max-slowdown", "require-decided"}) {
    const auto value_in = [flag](const Report& each) {
      const Json* value = each.options.find(flag);
      return value != nullptr ? *value : Json();
    };
    require(value_in(first) == value_in(report), format_text("they differ in --{}", flag));
  }
  // Machines that each build the adapter seldom get the same bytes.
  require(!report.run_id.empty() || set.adapter->file_digest == adapter.file_digest,
          "the adapter's file differs. If each machine builds its own, give all one --run-id");
}

[[noreturn]] void refuse_incomplete(const ShardSet& set, const std::vector<ShardSet>& sets) {
  const Report& report = set.first->report;
  for (const ShardSet& other : sets) {
    const Report& stray = other.first->report;
    if (&other == &set || other.adapter->name != set.adapter->name ||
        stray.command != report.command || std::ssize(other.shards) == stray.shard.count) {
      continue;
    }
    throw InputError(format_text(
        "{} (shard {}/{}) and {} (shard {}/{}) are of different runs: their {} differ",
        set.first->name, report.shard.index, report.shard.count, other.first->name,
        stray.shard.index, stray.shard.count,
        stray.shard.count == report.shard.count ? "selections of cases" : "numbers of shards"));
  }
  std::vector<std::string> missing;
  const size_t count = report.shard.count - set.shards.size();
  for (int index = 1; missing.size() < std::min<size_t>(count, 8); ++index) {
    if (!set.shards.contains(index))
      missing.push_back(format_text("{}/{}", index, report.shard.count));
  }
  if (missing.size() < count) missing.push_back(format_text("{} more", count - missing.size()));
  throw InputError(format_text("missing shard{} {} of the run of {} in {}", count == 1 ? "" : "s",
                               join_text(missing), set.adapter->name, set.first->name));
}

void require_whole_runs(const std::vector<NamedReport>& parts) {
  std::vector<ShardSet> sets;
  for (const NamedReport& part : parts) {
    const Shard shard = part.report.shard;
    if (shard.count == 1) continue;
    for (const AdapterInfo& adapter : part.report.adapters) {
      auto set = std::find_if(sets.begin(), sets.end(), [&](const ShardSet& known) {
        return known.adapter->name == adapter.name && same_run(known.first->report, part.report);
      });
      if (set == sets.end()) set = sets.insert(set, {&part, &adapter});
      require_one_run(*set, part, adapter);
      const auto [earlier, added] = set->shards.emplace(shard.index, &part);
      if (added) continue;
      throw InputError(format_text("repeated shard {}/{} of {}: in {} and in {}", shard.index,
                                   shard.count, adapter.name, earlier->second->name, part.name));
    }
  }
  for (const ShardSet& set : sets) {
    if (std::ssize(set.shards) < set.first->report.shard.count) refuse_incomplete(set, sets);
  }
}

/// Two parts must agree on a value wherever both give one.
class Agreement {
 public:
  void require(const std::string& what, const std::string& value, const NamedReport& part) {
    const auto& [first, name] = seen_.try_emplace(what, value, part.name).first->second;
    if (first == value) return;
    throw InputError(
        format_text("mixed {}: {} in {}, but {} in {}", what, first, name, value, part.name));
  }

 private:
  std::map<std::string, std::pair<std::string, std::string>> seen_;
};

void require_agreement(const std::vector<NamedReport>& parts) {
  Agreement agreement;
  for (const NamedReport& part : parts) {
    const Report& report = part.report;
    agreement.require("suite versions", std::to_string(report.suite_version), part);
    if (report.bench)
      agreement.require("thread counts", std::to_string(report.bench->threads), part);
    for (const AdapterInfo& adapter : report.adapters) {
      agreement.require("versions of " + adapter.name, adapter.version, part);
    }
  }
}

void require_no_overlap(const std::vector<NamedReport>& parts) {
  std::map<std::pair<std::string_view, std::string_view>, const NamedReport*> results;
  std::map<std::tuple<std::string_view, std::string, uint64_t>, const NamedReport*> sweeps;
  for (const NamedReport& part : parts) {
    for (const Result& result : part.report.results) {
      const auto [earlier, added] = results.try_emplace({result.adapter, result.case_id}, &part);
      if (added || earlier->second == &part) continue;
      throw InputError(
          format_text("repeated result for {} on {}: in {} and in {}{}", result.case_id,
                      result.adapter, earlier->second->name, part.name,
                      result.draw.empty() ? "" : "; give each explore its own --seed"));
    }
    for (const Sweep& sweep : part.report.sweeps) {
      const auto [earlier, added] =
          sweeps.try_emplace({sweep.adapter, sweep_name(sweep), sweep.every}, &part);
      if (added ||
          (part.report.shard.count > 1 && same_run(earlier->second->report, part.report))) {
        continue;
      }
      throw InputError(format_text("repeated sweep of {} on {}: in {} and in {}", sweep_name(sweep),
                                   sweep.adapter, earlier->second->name, part.name));
    }
  }
}

template <typename T>
void add_new(std::vector<T>& all, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::find(all.begin(), all.end(), item) == all.end()) all.push_back(item);
  }
}

void add_adapter(Report& merged, const Report& part, const AdapterInfo& adapter) {
  auto known = std::find_if(merged.adapters.begin(), merged.adapters.end(),
                            [&](const AdapterInfo& other) { return other.name == adapter.name; });
  if (known == merged.adapters.end()) {
    known = merged.adapters.insert(known, {.name = adapter.name, .version = adapter.version});
  }
  if (known->baseline.empty()) known->baseline = adapter.baseline;
  add_new(known->composed_ops, adapter.composed_ops);
  add_new(known->allowances, allowances_of(part, adapter));
  if (known->tolerances.empty()) known->tolerances = adapter.tolerances;
  add_new(known->problems, adapter.problems);
}

void add_sweep(Report& merged, const Sweep& sweep) {
  for (Sweep& known : merged.sweeps) {
    if (!same_sweep(known, sweep)) continue;
    if (known.failures == 0 && sweep.failures > 0) known.rerun = sweep.rerun;
    add_to_sweep(known, sweep);
    return;
  }
  merged.sweeps.push_back(sweep);
}

void add_finding(Report& merged, const Finding& finding) {
  for (Finding& known : merged.findings) {
    if (known.adapter != finding.adapter || known.group != finding.group) continue;
    known.repeats += finding.repeats;
    known.cases.insert(known.cases.end(), finding.cases.begin(), finding.cases.end());
    return;
  }
  merged.findings.push_back(finding);
}

/// Keeps what the parts have in common, and gathers the rest.
void add_description(Report& merged, const Report& part) {
  if (merged.command != part.command) merged.command = "report";
  if (merged.selection != part.selection) merged.selection.clear();
  if (merged.run_id != part.run_id) merged.run_id.clear();
  if (merged.options.is_object()) {
    std::erase_if(merged.options.object(), [&](const Json::Member& option) {
      const Json* other = part.options.find(option.first);
      return other == nullptr || *other != option.second;
    });
  }
  std::erase_if(merged.allowances, [&](const std::string& allowance) {
    return std::count(part.allowances.begin(), part.allowances.end(), allowance) == 0;
  });
  merged.started = std::min(merged.started, part.started);
  merged.seconds += part.seconds;
  merged.interrupted |= part.interrupted;
  add_new(merged.seeds, part.seeds);
  add_new(merged.other_machines, {part.machine});
  add_new(merged.other_machines, part.other_machines);
  std::erase(merged.other_machines, merged.machine);
  if (part.bench && (!merged.bench || merged.bench->memory_gb_per_s == 0)) {
    merged.bench = part.bench;
  }
}

/// Notes which of the merged machines timed the part's results, where that decides anything.
void place_times(const Report& merged, Report& part) {
  std::vector<Machine> machines = merged.other_machines;
  machines.insert(machines.begin(), merged.machine);
  const auto is_alike = [&](const Machine& other) { return same_cpu(other, merged.machine); };
  const bool all_alike = std::all_of(machines.begin(), machines.end(), is_alike);
  for (Result& result : part.results) {
    const Machine* machine = machine_of(part, result);
    result.machine.reset();
    if (all_alike || machine == nullptr || !result.time) continue;
    result.machine =
        static_cast<int>(std::find(machines.begin(), machines.end(), *machine) - machines.begin());
  }
}

/// A memory limit is one machine's.
bool benched_on_one_cpu(const std::vector<NamedReport>& parts) {
  const Machine* first = nullptr;
  for (const NamedReport& part : parts) {
    if (!part.report.bench) continue;
    if (first == nullptr) first = &part.report.machine;
    if (!same_cpu(*first, part.report.machine)) return false;
  }
  return true;
}

/// What one part lacks, another may have.
bool is_made_good(const Report& merged, const std::string& adapter, const Problem& problem) {
  const auto was_compared = [&](const Result& result) {
    return result.adapter == adapter && result.speed && result.speed->ratio;
  };
  if (problem.kind == ProblemKind::NothingCompared) {
    return std::any_of(merged.results.begin(), merged.results.end(), was_compared);
  }
  return problem.kind == ProblemKind::NoValuesPassed && passed_values(merged, adapter);
}

}  // namespace

Report merge_reports(std::vector<NamedReport> parts) {
  if (parts.empty()) throw InputError("there is no report to merge");
  require_agreement(parts);
  require_whole_runs(parts);
  require_no_overlap(parts);

  const Report& first = parts.front().report;
  Report merged{.command = first.command,
                .version = first.version,
                .suite_version = first.suite_version,
                .started = first.started,
                .machine = first.machine,
                .options = first.options,
                .allowances = first.allowances,
                .selection = first.selection,
                .run_id = first.run_id};
  if (parts.size() == 1) merged.comparison = first.comparison;
  for (const NamedReport& part : parts) add_description(merged, part.report);
  if (merged.bench && !benched_on_one_cpu(parts)) merged.bench->memory_gb_per_s = 0;
  for (NamedReport& named : parts) {
    Report& part = named.report;
    place_times(merged, part);
    for (const AdapterInfo& adapter : part.adapters) add_adapter(merged, part, adapter);
    for (const Sweep& sweep : part.sweeps) add_sweep(merged, sweep);
    for (const Finding& finding : part.findings) add_finding(merged, finding);
    merged.causes.insert(merged.causes.end(), part.causes.begin(), part.causes.end());
    for (Result& result : part.results) {
      result.benched |= part.command == "bench" && merged.command != "bench";
      merged.results.push_back(std::move(result));
    }
  }
  for (AdapterInfo& adapter : merged.adapters) {
    std::erase_if(adapter.problems, [&](const Problem& problem) {
      return is_made_good(merged, adapter.name, problem);
    });
  }
  return merged;
}

}  // namespace kernelgate
