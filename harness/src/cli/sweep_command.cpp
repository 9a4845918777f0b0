#include <omp.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/rerun.h"
#include "kernelgate/spec/format.h"
#include "known_ops.h"
#include "process/signals.h"
#include "sweep/sweeper.h"

namespace kernelgate {
namespace {

ShellCommand sweep_rerun(const Invocation& invocation, const SweepOptions& options,
                         const AdapterLaunch& launch) {
  ShellCommand command = start_rerun(invocation, invocation.command, {}, launch);
  command.flag("--op", options.op).flag("--dtype", options.dtype);
  if (options.every > 1) command.flag("--every", std::to_string(options.every));
  if (!options.attrs.object().empty()) command.flag("--attrs", options.attrs.dump());
  if (options.jobs) command.flag("--jobs", std::to_string(*options.jobs));
  return command.flags("--allow", options.adapters.allow).limits(options.adapters.session);
}

}  // namespace

int sweep_command(const Invocation& invocation, const SweepOptions& options) {
  Report report = start_report(invocation);
  const Allowances allowances = allowances_of(options.adapters);
  KnownOps().require_ops_of(allowances);
  report.allowances = allowances.texts();
  report.shard = parse_shard(options.shard);
  report.selection =
      format_text("{} {} {} {}", options.op, options.dtype, options.every, options.attrs.dump());
  const ReportOutput output(options.output);

  catch_signals();
  for (const std::string& argument : options.adapters.adapters) {
    if (caught_signal() != 0) break;  // The sweeps before it are still reported.
    Sweeper sweeper(options.op, options.attrs, {parse_dtype(options.dtype), options.every},
                    report.shard, allowances);
    const int jobs = options.jobs.value_or(sweeper.usual_jobs());
    SessionOptions limits = options.adapters.session;
    if (jobs > 1 && !limits.threads) limits.threads = std::max(1, omp_get_max_threads() / jobs);
    Session session(resolve_adapter(argument), limits);
    report.adapters.push_back(describe_adapter(report, session, allowances));

    auto [sweep, stopper] = sweeper.run(session, jobs);
    sweep.adapter = report.adapters.back().name;
    ShellCommand rerun = sweep_rerun(invocation, options, session.launch());
    sweep.rerun = rerun.text();
    if (stopper && stopper->verdict == Verdict::Unsupported && sweep.checked == 0) {
      throw InputError(format_text("{} cannot be swept: {}", session.name(), stopper->message));
    }
    if (stopper) {
      stopper->adapter = sweep.adapter;
      // The whole sweep might stop sooner, at another fault.
      if (report.shard.count > 1) rerun.flag("--shard", options.shard);
      stopper->rerun = rerun.text();
      report.results.push_back(std::move(*stopper));
    }
    report.sweeps.push_back(std::move(sweep));
  }
  return output.publish(report);
}

}  // namespace kernelgate
