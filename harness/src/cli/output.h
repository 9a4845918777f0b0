// How a command's report begins and where it ends up.
#pragma once

#include <optional>
#include <string_view>

#include "cli/options.h"
#include "kernelgate/reports/merge.h"
#include "kernelgate/reports/report.h"

namespace kernelgate {

inline constexpr int kExitHolds = 0;
inline constexpr int kExitBroken = 1;
inline constexpr int kExitNotJudged = 2;

/// With the command, its flags, the versions, the machine and the time.
Report start_report(const Invocation& invocation);

/// The adapter's version and allowances, and a name that the report has not given to another.
AdapterInfo describe_adapter(const Report& report, const Session& session,
                             const Allowances& allowances);

class ReportOutput {
 public:
  /// Made before the work starts: throws InputError for a report that cannot be compared.
  explicit ReportOutput(OutputOptions options);

  /// Prints the report, writes its files and returns the exit status. Unless the report has them,
  /// it gets the seconds since construction, and whether a signal cut it short.
  int publish(Report& report) const;

 private:
  OutputOptions options_;
  std::optional<NamedReport> old_;
  Clock::time_point start_ = Clock::now();
};

/// To stdout. Throws InputError if that is a full disk.
void print(std::string_view text);
/// `label: message` on stderr, with control characters spelt out.
void print_problem(std::string_view label, std::string_view message);

}  // namespace kernelgate
