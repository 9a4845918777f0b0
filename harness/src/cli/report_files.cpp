#include "cli/report_files.h"

#include <algorithm>

#include "kernelgate/reports/forms.h"
#include "kernelgate/spec/case.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

bool is_input(const std::string& path, const std::vector<std::string>& inputs) {
  const auto is_it = [&](const fs::path& other) { return same_file(path, other); };
  return std::any_of(inputs.begin(), inputs.end(), [&](const std::string& input) {
    std::error_code absent;
    if (!fs::is_directory(input, absent)) return is_it(input);
    try {
      const std::vector<fs::path> files = case_files(std::vector<fs::path>{input});
      return std::any_of(files.begin(), files.end(), is_it);
    } catch (const InputError&) {
      return false;  // The command says so when it loads them.
    }
  });
}

}  // namespace

void ReportFile::require_replaceable() const {
  require_writable(path);
  if (!holds_data(path) || is_earlier_report(path)) return;
  throw InputError(format_text(
      "{0} {1}: the file exists and is no report that {0} wrote; remove it or choose another path",
      flag, path));
}

void ReportFile::write(const Report& report) const {
  require_replaceable();
  write_file(path, render(report));
}

std::vector<ReportFile> report_files(const OutputOptions& options) {
  std::vector<ReportFile> files{
      {options.json, "--json", json_report, is_json_report},
      {options.junit, "--junit", junit_report, is_junit_report},
      {options.markdown, "--markdown", markdown_report, is_markdown_report},
      {options.html, "--html", html_report, is_html_report}};
  std::erase_if(files, [](const ReportFile& file) { return file.path.empty(); });
  return files;
}

void require_own_report_files(const OutputOptions& options,
                              const std::vector<std::string>& inputs) {
  std::vector<std::string> others = inputs;
  for (const ReportFile& file : report_files(options)) {
    require_writable(file.path);
    if (is_input(file.path, others)) {
      throw InputError(format_text("{} {}: a report would replace another file of this command",
                                   file.flag, file.path));
    }
    file.require_replaceable();
    others.push_back(file.path);
  }
}

void withdraw_reports(const OutputOptions& options, const std::vector<std::string>& inputs,
                      const Report& unfinished) {
  for (const ReportFile& file : report_files(options)) {
    try {
      if (!holds_data(file.path) || is_input(file.path, inputs)) continue;
      file.require_replaceable();
    } catch (const InputError&) {
      continue;
    }
    try {
      write_file(file.path, file.render(unfinished));
    } catch (const InputError&) {
      fs::remove(fs::canonical(file.path));  // The disk is full.
    }
  }
}

}  // namespace kernelgate
