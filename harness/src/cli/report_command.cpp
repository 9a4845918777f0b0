#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "gate/common_causes.h"
#include "kernelgate/reports/forms.h"
#include "kernelgate/spec/format.h"
#include "run/suite.h"

namespace kernelgate {
namespace {

/// Each shard saw only a part of each fault. Where this machine has the very cases that were run,
/// the causes are found again from all the results; otherwise those of the shards stand.
void find_causes_again(Report& report, Shard shard) {
  const auto& results = report.results;
  if (shard.count == 1 || report.command != "run" ||
      std::none_of(results.begin(), results.end(), needs_cause)) {
    return;
  }
  Suite suite;
  try {
    const Json* paths = report.options.find("paths");
    suite =
        load_suite(paths != nullptr ? JsonField(*paths, "").strings() : std::vector<std::string>());
  } catch (const InputError&) {
    return;
  }
  std::set<std::string_view> ids;
  for (const Result& result : results) ids.insert(result.case_id);
  CaseList run;
  for (const AnalyzedCase& test_case : suite) {
    if (ids.contains(test_case.id)) run.push_back(&test_case);
  }
  if (fingerprint(run, shard) == report.selection) report.causes = common_causes(results, suite);
}

}  // namespace

int report_command(const Invocation& invocation, const std::vector<std::string>& files,
                   const OutputOptions& output_options) {
  const ReportOutput output(output_options);
  std::vector<NamedReport> parts;
  parts.reserve(files.size());
  // Only when asked: a CI job may well merge the reports of other runs.
  const bool of_one_run = invocation.flags.find("run-id") != nullptr;
  for (const std::string& file : files) {
    parts.push_back({file, load_report(file)});
    const std::string& run_id = parts.back().report.run_id;
    if (of_one_run && run_id != invocation.run_id) {
      throw InputError(format_text("{} is not of run {}: its run id is {}", file, invocation.run_id,
                                   run_id.empty() ? "missing" : run_id));
    }
  }
  const Shard shard = parts.empty() ? Shard{} : parts.front().report.shard;
  Report report = merge_reports(std::move(parts));
  find_causes_again(report, shard);
  return output.publish(report);
}

}  // namespace kernelgate
