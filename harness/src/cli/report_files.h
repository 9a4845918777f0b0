// The files that a command's reports go to. Only a report of the same form is ever replaced.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"
#include "kernelgate/reports/report.h"

namespace kernelgate {

struct ReportFile {
  std::string path;
  std::string_view flag;
  std::string (*render)(const Report&);
  bool (*is_earlier_report)(const std::filesystem::path&);

  /// Throws InputError if it cannot be written, or holds something else.
  void require_replaceable() const;
  /// Throws InputError.
  void write(const Report& report) const;
};

/// Those that were asked for.
std::vector<ReportFile> report_files(const OutputOptions& options);

/// Throws InputError for a file that is not replaceable, is given twice, or is among `inputs`,
/// which are the other files and the folders of cases that the command line names.
void require_own_report_files(const OutputOptions& options, const std::vector<std::string>& inputs);

/// Puts `unfinished` in the place of each earlier report, or failing that removes it, so that it
/// cannot be taken for the result of this command. Leaves alone what require_own_report_files()
/// refuses.
void withdraw_reports(const OutputOptions& options, const std::vector<std::string>& inputs,
                      const Report& unfinished);

}  // namespace kernelgate
