#include <omp.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/gate_files.h"
#include "cli/output.h"
#include "cli/rerun.h"
#include "cli/speed_flags.h"
#include "gate/common_causes.h"
#include "judge/judge.h"
#include "kernelgate/reference/memory_limit.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"
#include "process/signals.h"
#include "run/evidence.h"
#include "run/runner.h"

namespace kernelgate {
namespace {

RunOptions with_benchmark_defaults(RunOptions options) {
  if (!options.benchmark) return options;
  options.selection.admitted_tags = {kBenchTag};
  if (options.paths.empty() && options.selection.tags.empty()) {
    options.selection.tags.emplace_back(kBenchTag);
  }
  SessionOptions& session = options.adapters.session;
  session.threads = session.threads.value_or(omp_get_max_threads());
  session.passive_waiting = false;
  return options;
}

/// Those of the flags, and those of the adapter's baseline.
Allowances allowances_for(const RunOptions& options, const GateFiles& files) {
  const std::optional<Baseline>& baseline = files.baseline ? files.baseline : files.predecessor;
  return allowances_of(options.adapters, baseline ? baseline->allowances : Allowances{});
}

/// Two builds of one library declare the same name, so their arguments tell them apart.
void name_subjects(std::vector<Subject>& subjects) {
  for (Subject& subject : subjects) {
    const Session& session = *subject.session;
    const auto namesakes = std::count_if(subjects.begin(), subjects.end(), [&](const Subject& s) {
      return s.session->name() == session.name();
    });
    subject.name = namesakes > 1 ? session.launch().argument : session.name();
  }
}

std::vector<Subject> start_subjects(const RunOptions& options, const std::vector<GateFiles>& gates,
                                    const Suite& suite) {
  std::vector<std::string> arguments = options.adapters.adapters;
  if (!options.against.empty()) arguments.push_back(options.against);
  std::vector<AdapterLaunch> launches;
  std::vector<Subject> subjects(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    launches.push_back(resolve_adapter(arguments[i]));
    subjects[i].baseline = gates[i].baseline;
    subjects[i].is_speed_gated = !options.against.empty() && i == 0;
    subjects[i].examiner = {.allowances = allowances_for(options, gates[i]),
                            .repeat = options.repeat,
                            .benchmark = options.benchmark,
                            .suite = &suite,
                            .baseline = subjects[i].baseline ? &*subjects[i].baseline : nullptr};
  }
  catch_signals();
  for (size_t i = 0; i < subjects.size(); ++i) {
    subjects[i].session = std::make_unique<Session>(launches[i], options.adapters.session);
    if (auto& baseline = subjects[i].baseline) {
      baseline->set_adapter_version(subjects[i].session->hello().version);
    }
    if (options.benchmark && subjects.size() > 1) subjects[i].session->stop();
  }
  if (options.against.empty()) {
    name_subjects(subjects);
  } else {
    name_sides(subjects.front(), subjects.back());
  }
  return subjects;
}

std::string rerun_command(const Invocation& invocation, const RunOptions& options,
                          const GateFiles& gate, const Subject& subject, const Case& test_case,
                          const Result& result) {
  // With its baseline, a tolerated failure would not be shown; nor would one that this run records.
  const bool with_baseline =
      !gate.path.empty() && (breaks_gate(result) || result.speed) &&
      (gate.path_to_write.empty() || !same_file(gate.path, gate.path_to_write));
  std::vector<std::string> files;
  if (with_baseline) files.push_back(gate.path);
  if (subject.is_speed_gated) files.push_back(options.against);
  ShellCommand command =
      start_rerun(invocation, invocation.command, options.paths, subject.session->launch(), files);
  if (with_baseline) command.flag("--baseline", gate.path);
  const Isolation isolation = result.isolation;
  if (isolation == Isolation::DependsOnEarlierCases) {
    const Selection& selection = options.selection;
    command.flags("--op", selection.ops).flags("--dtype", selection.dtypes);
    command.flags("--tag", selection.tags).flags("--filter", selection.filters);
    if (selection.suite_version)
      command.flag("--suite-version", std::to_string(*selection.suite_version));
    if (options.shard != RunOptions{}.shard) command.flag("--shard", options.shard);
  } else {
    command.only(test_case);
  }
  std::optional<int> repeat = options.repeat;
  if (isolation == Isolation::Intermittent) repeat = std::max(repeat.value_or(1), kRepeatsForRace);
  if (repeat) command.flag("--repeat", std::to_string(*repeat));
  command.flags("--allow", subject.examiner.allowances.texts()).limits(options.adapters.session);
  return subject.is_speed_gated ? with_speed_flags(command, options) : command.text();
}

/// Returns false if it ended early.
bool run_subjects(const Invocation& invocation, const RunOptions& options,
                  const std::vector<GateFiles>& gates, std::vector<Subject>& subjects,
                  const CaseList& cases, const std::optional<SpeedGateOptions>& speed_gate) {
  const RunnerOptions runner{
      .jobs = options.jobs,
      .fail_fast = options.fail_fast,
      .retry = !options.no_retry,
      .save = options.save,
      .rerun = [&](const Subject& subject, const Case& test_case, const Result& result) {
        const GateFiles& gate = gates[&subject - subjects.data()];
        return rerun_command(invocation, options, gate, subject, test_case, result);
      }};
  if (speed_gate)
    return run_speed_gate(subjects.front(), subjects.back(), cases, *speed_gate, runner);
  const int rounds = options.rounds.value_or(1);
  ProgressMeter progress(cases.size() * subjects.size() * rounds);
  return options.benchmark ? run_in_turns(subjects, cases, rounds, runner, progress)
                           : run_cases(subjects, cases, runner, progress);
}

/// Whether the adapter has shown that it can compute. A selection of rejections alone shows that
/// through the valid calls that make them credible, and a shard through the other shards' cases.
bool shows_values(Subject& subject, const CaseList& selected, const CaseList& cases) {
  const bool values_selected = std::any_of(selected.begin(), selected.end(),
                                           [](const Case* each) { return each->expects_values(); });
  for (const std::optional<Result>& result : subject.results) {
    if (result &&
        (has_verified_values(*result) || (passed_but_for_speed(*result) && !values_selected))) {
      return true;
    }
  }
  Examiner examiner(*subject.session, {.allowances = subject.examiner.allowances});
  auto own = cases.begin();  // The shard is a subsequence of the selection.
  for (const AnalyzedCase* other : selected) {
    if (own != cases.end() && *own == other) {
      ++own;
    } else if (other->expects_values() && !why_unsupported(subject.session->hello(), *other) &&
               has_verified_values(examiner.examine(*other, materialize_inputs(*other)).result)) {
      return true;
    }
  }
  return false;
}

std::vector<Problem> problems_with_values(Subject& subject, const CaseList& selected,
                                          const CaseList& cases) {
  try {
    if (!shows_values(subject, selected, cases)) return {{ProblemKind::NoValuesPassed}};
  } catch (const InputError& error) {
    return {{ProblemKind::Stopped, error.what()}};
  } catch (const Interrupted&) {
    return {};  // The report says so, and keeps the results.
  }
  return {};
}

Bench describe_bench(const RunOptions& options) {
  const int threads = options.adapters.session.threads.value_or(1);
  // A speed gate has no use for the memory limit, which takes long to measure.
  return {threads, options.against.empty() ? reference::measure_memory_limit(threads) : 0};
}

}  // namespace

int run_command(const Invocation& invocation, const RunOptions& given) {
  const RunOptions options = with_benchmark_defaults(given);
  Report report = start_report(invocation);
  report.shard = parse_shard(options.shard);
  report.allowances = allowances_for(options, {}).texts();
  const ReportOutput output(options.output);
  if (!options.save.empty()) require_writable(std::filesystem::path(options.save) / "case.json");

  const Suite suite = load_suite(options.paths);
  std::vector<GateFiles> gates = load_gate_files(options, suite);
  const CaseList selected = select_cases(suite, options.selection);
  for (const AnalyzedCase* test_case : selected) {
    require_memory_with_data(*test_case, test_case->analysis, options.adapters.session.max_memory);
  }
  const CaseList cases = shard_of(selected, report.shard);
  if (cases.empty()) {
    throw InputError(format_text("no cases are selected: shard {} is empty, as there are only {}",
                                 options.shard, selected.size()));
  }
  report.selection = fingerprint(selected, report.shard);

  const std::optional<SpeedGateOptions> speed_gate = speed_gate_of(options, selected.size());
  // Its allowances and known failures are those of the adapter on trial.
  if (speed_gate) gates.push_back({.baseline = gates.front().baseline});

  std::vector<Subject> subjects = start_subjects(options, gates, suite);
  for (size_t i = 0; i < subjects.size(); ++i) {
    const Subject& subject = subjects[i];
    require_own_baseline(gates[i], subject);
    // Now, since its file may be rebuilt during the run.
    report.adapters.push_back(
        describe_adapter(report, *subject.session, subject.examiner.allowances));
    report.adapters.back().name = subject.name;
  }
  if (options.benchmark) report.bench = describe_bench(options);
  const bool complete = run_subjects(invocation, options, gates, subjects, cases, speed_gate);
  if (speed_gate && complete &&
      !compared_something(subjects.front(), subjects.back(), selected, cases)) {
    report.adapters.front().problems.push_back({ProblemKind::NothingCompared});
  }

  report.results.reserve(cases.size() * subjects.size());
  for (size_t i = 0; i < subjects.size(); ++i) {
    Subject& subject = subjects[i];
    AdapterInfo& info = report.adapters[i];
    if (!subject.write_error.empty()) report.unfinished = "--save: " + subject.write_error;
    if (subject.stopped) info.problems.push_back({ProblemKind::Stopped, *subject.stopped});
    if (complete && info.problems.empty() && (!speed_gate || subject.is_speed_gated)) {
      info.problems = problems_with_values(subject, selected, cases);
    }
    subject.session->stop();
    if (!gates[i].path_to_write.empty()) {
      try {
        if (!complete) throw Interrupted();
        write_baseline(gates[i], options, subject, suite, cases);
      } catch (const Interrupted&) {
        print_problem("warning", gates[i].path_to_write + " is not written: the run ended early");
      }
    }
    info.baseline = gates[i].path;
    if (report.shard.count > 1) info.baseline_digest = baseline_digest(gates[i]);
    for (std::optional<Result>& result : subject.results) {
      if (result) report.results.push_back(std::move(*result));
    }
    subject.results = {};
  }
  report.causes = common_causes(report.results, suite);
  return output.publish(report);
}

}  // namespace kernelgate
