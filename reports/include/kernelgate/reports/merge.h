#pragma once

#include <string>
#include <vector>

#include "kernelgate/reports/report.h"

namespace kernelgate {

struct NamedReport {
  std::string name;  ///< For messages: the file's path.
  Report report;
};

/// Joins the shards of a run, and the runs of separate adapters, cases or commands. Throws
/// InputError for a missing or repeated shard, shards of different runs, mixed suite
/// versions, two versions of one adapter, or two results for one case and adapter.
Report merge_reports(std::vector<NamedReport> parts);

/// What changed since `old`, for Report::comparison.
Comparison compare_reports(const Report& report, const NamedReport& old);

}  // namespace kernelgate
