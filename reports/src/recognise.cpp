// Telling our reports, which a command may replace, from other files.
#include "kernelgate/reports/forms.h"
#include "kernelgate/spec/error.h"
#include "kernelgate/spec/files.h"

namespace kernelgate {
namespace {

bool has_near_start(const std::filesystem::path& path, std::string_view mark) {
  constexpr size_t kNear = 1024;
  return read_start(path, kNear).find(mark) != std::string::npos;
}

bool starts_with(const std::filesystem::path& path, std::string_view start) {
  return read_start(path, start.size()) == start;
}

}  // namespace

bool is_json_report(const std::filesystem::path& path) {
  if (starts_with(path, "{\n  \"format\": 1,\n  \"gate\": {")) return true;
  try {
    read_report(read_own_json_file(path), "");  // Another tool may have laid it out anew.
    return true;
  } catch (const InputError&) {
    return false;
  }
}

bool is_junit_report(const std::filesystem::path& path) {
  return has_near_start(path, "?>\n<testsuites name=\"kernelgate\" ");
}

bool is_markdown_report(const std::filesystem::path& path) {
  return starts_with(path, "## ✅ kernelgate: ") || starts_with(path, "## ❌ kernelgate: ");
}

bool is_html_report(const std::filesystem::path& path) {
  return has_near_start(path, "<title>kernelgate report</title>");
}

}  // namespace kernelgate
