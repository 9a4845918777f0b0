#include "cli/rerun.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "kernelgate/reports/console.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

/// Those that choose the code that runs, or where. No others, since reports are shared and a
/// variable may hold a secret.
constexpr const char* kSearchPaths[] = {"PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH"};
constexpr const char* kSettings[] = {"OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES"};
constexpr std::string_view kExecPrefix = "exec:";

std::vector<std::string> folders_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  std::vector<std::string> folders;
  for (std::string folder; std::getline(list, folder, ':');) folders.push_back(folder);
  return folders;
}

/// Where a shell finds the program. Links stay, since a virtual environment's Python is one.
std::filesystem::path program_path(const std::string& program) {
  if (program.find('/') != std::string::npos) return std::filesystem::absolute(program);
  for (const std::string& folder : folders_in("PATH")) {
    const std::filesystem::path path = std::filesystem::path(folder) / program;
    if (access(path.c_str(), X_OK) == 0) return std::filesystem::absolute(path);
  }
  return program;
}

/// `PATH=…:"$PATH" `, for those of the programs that lie outside the system's folders, as in an
/// activated environment.
std::string path_assignment(const std::vector<std::string>& programs) {
  std::string folders;
  for (const std::string& folder : folders_in("PATH")) {
    if (folder == "/bin" || folder == "/usr/bin" || folder == "/usr/local/bin") continue;
    const std::filesystem::path whole = std::filesystem::absolute(folder.empty() ? "." : folder);
    const auto is_there = [&](const std::string& program) {
      return program.find('/') == std::string::npos && program_path(program) == whole / program;
    };
    const std::string entry = shell_word(whole.string()) + ':';
    if (std::any_of(programs.begin(), programs.end(), is_there) && !folders.starts_with(entry)) {
      folders += entry;
    }
  }
  return folders.empty() ? "" : format_text("PATH={}\"$PATH\" ", folders);
}

std::string assignments(const Invocation& invocation, const AdapterLaunch& launch) {
  std::string text;
  const auto assign = [&](const char* name, const char* value) {
    if (value != nullptr) text += format_text("{}={} ", name, shell_word(value));
  };
  std::vector<std::string> programs{invocation.program};
  const std::string& runtime = launch.command.arguments.front();
  if (launch.argument.starts_with(kExecPrefix)) {
    std::istringstream words(launch.argument.substr(kExecPrefix.size()));
    for (std::string word; words >> word;) programs.push_back(word);
  } else if (launch.command.environment.contains("PYTHONPATH")) {
    assign("KERNELGATE_PYTHON", program_path(runtime).c_str());
  } else {
    programs.push_back(runtime);
  }
  for (const char* name : kSearchPaths) assign(name, std::getenv(name));
  for (const char* name : kSettings) assign(name, std::getenv(name));
  return path_assignment(programs) + text;
}

bool any_relative(const std::vector<std::string>& paths) {
  return std::any_of(paths.begin(), paths.end(),
                     [](const std::string& path) { return !path.starts_with('/'); });
}

}  // namespace

ShellCommand start_rerun(const Invocation& invocation, std::string_view command,
                         const std::vector<std::string>& paths, const AdapterLaunch& launch,
                         const std::vector<std::string>& other_files) {
  // A user's adapter may read files from the folder, wherever it lies itself.
  const bool needs_folder =
      !launch.built_in || any_relative(paths) || any_relative(other_files) ||
      (invocation.program.find('/') != std::string::npos && any_relative({invocation.program})) ||
      std::any_of(std::begin(kSearchPaths), std::end(kSearchPaths),
                  [](const char* name) { return any_relative(folders_in(name)); });
  const std::string folder =
      needs_folder ? format_text("cd {} && ", shell_word(std::filesystem::current_path().string()))
                   : "";
  ShellCommand rerun(folder + assignments(invocation, launch), invocation.program, command);
  rerun.paths(paths).flag("--adapter", launch.argument);
  return rerun;
}

}  // namespace kernelgate
