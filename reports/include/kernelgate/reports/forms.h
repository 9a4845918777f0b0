// A report as the text of a file. Users' text stays text in every form.
#pragma once

#include <filesystem>
#include <string>

#include "kernelgate/reports/report.h"

namespace kernelgate {

/// As reports/schemas/report.schema.json describes, with one result a line.
std::string json_report(const Report& report);
/// Only what breaks the gate is a failure; known failures and unsupported cases are skipped.
std::string junit_report(const Report& report);
/// A summary that fits a pull request's comment, however many results there are.
std::string markdown_report(const Report& report);
/// One page that needs no network.
std::string html_report(const Report& report);

/// Whether a file is a report of that form, of this release or an earlier one.
bool is_json_report(const std::filesystem::path& path);
bool is_junit_report(const std::filesystem::path& path);
bool is_markdown_report(const std::filesystem::path& path);
bool is_html_report(const std::filesystem::path& path);

/// Ignores keys that it does not know. Throws InputError with `origin`, the place and the cause.
Report read_report(const Json& document, const std::string& origin);
/// Also throws for a report whose run did not finish.
Report load_report(const std::filesystem::path& path);

}  // namespace kernelgate
