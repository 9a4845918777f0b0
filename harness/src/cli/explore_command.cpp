// `explore` and `shrink`, which differ only in where their cases come from.
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/rerun.h"
#include "explore/draw.h"
#include "explore/findings.h"
#include "judge/judge.h"
#include "kernelgate/spec/files.h"
#include "known_ops.h"
#include "process/signals.h"
#include "run/evidence.h"
#include "run/progress.h"

namespace kernelgate {
namespace {

/// An inconclusive case has no file of its own, so it is drawn or selected again.
std::string inconclusive_rerun(const Invocation& invocation, const ExploreOptions& options,
                               Examiner& examiner, const Case& test_case, int64_t number) {
  ShellCommand command = start_rerun(invocation, options.draws ? invocation.command : "run",
                                     options.paths, examiner.session().launch());
  if (options.draws) {
    command.flags("--op", options.selection.ops).flags("--dtype", options.selection.dtypes);
    command.flag("--seed", std::to_string(options.seed));
    command.flag("--count", std::to_string(number + 1));
    if (options.out != ExploreOptions{}.out) command.flag("--out", options.out);
  } else {
    command.only(test_case);
  }
  return command.flags("--allow", options.adapters.allow).limits(options.adapters.session).text();
}

void investigate(const Invocation& invocation, const ExploreOptions& options, Examiner& examiner,
                 int64_t count, const Findings::Recall& recall, Report& report) {
  const Session& session = examiner.session();
  const Allowances allowances = examiner.judge_options().allowances;
  const auto rerun = [&](const std::string& file, Isolation isolation) {
    ShellCommand command = start_rerun(invocation, "run", {file}, session.launch());
    if (isolation == Isolation::Intermittent)
      command.flag("--repeat", std::to_string(kRepeatsForRace));
    return command.flags("--allow", allowances.texts()).limits(session.options()).text();
  };
  AdapterInfo adapter = describe_adapter(report, session, allowances);
  const std::string suffix =
      options.adapters.adapters.size() > 1 ? "-" + safe_file_name(adapter.name) : "";
  Findings findings(examiner, {options.out, suffix, options.draws}, recall, rerun);
  ProgressMeter progress(count);
  progress.show(session.name());
  try {
    for (int64_t done = 0; done < count && caught_signal() == 0; ++done) {
      Result& result = report.results.emplace_back(findings.examine_next());
      result.adapter = adapter.name;
      if (result.verdict == Verdict::Inconclusive) {
        if (options.draws) result.standing = Standing::Drawn;
        result.rerun = inconclusive_rerun(invocation, options, examiner, recall(done), done);
      }
      progress.advance(1, breaks_gate(result) ? 1 : 0);
    }
    if (!passed_values(report, adapter.name) && findings.list().empty()) {
      adapter.problems.push_back({ProblemKind::NoValuesPassed});
    }
  } catch (const Interrupted&) {
    report.interrupted = true;
  } catch (const WriteError& error) {
    report.unfinished = std::string("--out: ") + error.what();
  } catch (const InputError& error) {
    adapter.problems.push_back({ProblemKind::Stopped, error.what()});
  }
  for (const Finding& finding : findings.list()) {
    report.findings.emplace_back(finding).adapter = adapter.name;
  }
  report.adapters.push_back(std::move(adapter));
}

}  // namespace

int explore_command(const Invocation& invocation, const ExploreOptions& options) {
  Report report = start_report(invocation);
  const Allowances allowances = allowances_of(options.adapters);
  report.allowances = allowances.texts();
  const ReportOutput output(options.output);
  require_writable(std::filesystem::path(options.out) / "case.json");

  const Suite suite = options.draws ? Suite{} : load_suite(options.paths);
  KnownOps(suite).require_ops_of(allowances);
  Selection selection = options.selection;
  if (!options.paths.empty())
    selection.admitted_tags.assign(kTagsOnRequest.begin(), kTagsOnRequest.end());
  const CaseList cases = options.draws ? CaseList{} : select_cases(suite, selection);
  for (const AnalyzedCase* test_case : cases) {
    require_memory_with_data(*test_case, test_case->analysis, options.adapters.session.max_memory);
  }
  if (options.draws) report.seeds = {options.seed};

  catch_signals();
  for (const std::string& argument : options.adapters.adapters) {
    if (caught_signal() != 0) break;  // What the adapters before it found is still reported.
    Session session(resolve_adapter(argument), options.adapters.session);
    Examiner examiner(session, {.allowances = allowances, .suite = &suite});
    if (options.draws) {
      const Domain domain = domain_for(session.hello(), selection.ops, selection.dtypes);
      investigate(
          invocation, options, examiner, options.count,
          [&](int64_t index) { return draw_case(domain, options.seed, index); }, report);
    } else {
      investigate(
          invocation, options, examiner, std::ssize(cases),
          [&](int64_t index) -> Case { return *cases[index]; }, report);
    }
  }
  return output.publish(report);
}

}  // namespace kernelgate
