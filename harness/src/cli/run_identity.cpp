#include "cli/run_identity.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"
#include "run/text_hash.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

/// Each is the same in all jobs of a run: GitHub Actions, GitLab, Azure Pipelines, Buildkite,
/// CircleCI, Slurm.
constexpr const char* kRunIdVariables[] = {"GITHUB_RUN_ID",      "CI_PIPELINE_ID",
                                           "BUILD_BUILDID",      "BUILDKITE_BUILD_ID",
                                           "CIRCLE_PIPELINE_ID", "SLURM_ARRAY_JOB_ID"};

/// As opposed to a log or a device, which a command may name too.
bool is_code(const fs::path& path) {
  const fs::path extension = path.extension();
  return holds_data(path) && (extension == ".so" || extension == ".py" || extension == ".mjs" ||
                              extension == ".js" || access(path.c_str(), X_OK) == 0);
}

/// Split at spaces and a shell's operators, except within quotes.
std::vector<std::string> words_of(std::string_view command) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : command) {
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && std::string_view(" \t\n;&|<>()").find(c) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace

std::string default_run_id() {
  for (const char* name : kRunIdVariables) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

std::string adapter_digest(const AdapterLaunch& launch) {
  constexpr std::string_view kExec = "exec:";
  if (launch.built_in) return "";
  // Unless it is a shell's command, the adapter's file is the last argument of what runs it.
  const std::vector<std::string> words = launch.argument.starts_with(kExec)
                                             ? words_of(launch.argument.substr(kExec.size()))
                                             : std::vector{launch.command.arguments.back()};
  std::string digest;
  for (const std::string& word : words) {
    if (is_code(word)) digest += format_text("{:016x}", text_hash(read_start(word)));
  }
  return digest;
}

}  // namespace kernelgate
