#include "adapter/launch.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "installation.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json_field.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

enum class Runtime { Plugin, Python, Node };
constexpr std::array<std::string_view, 3> kRuntimeNames{"plugin", "python", "node"};
constexpr std::array<std::string_view, 3> kRuntimeExtensions{".so", ".py", ".mjs"};

/// One of the names in an adapter.json.
struct BuiltIn {
  std::string name;
  Runtime runtime = Runtime::Plugin;
  fs::path entry;
  std::vector<std::string> arguments;
  std::string environment;
  std::vector<std::string> modules;
  std::string install;
};

void read_manifest(const fs::path& file, std::vector<BuiltIn>& adapters) {
  const Json document = read_json_file(file);
  const JsonField root(document, file.string());
  root.format(1);
  root.allow_keys({"format", "runtime", "entry", "names", "environment", "requires", "install"});
  BuiltIn adapter;
  adapter.runtime = static_cast<Runtime>(root.at("runtime").choice("runtime", kRuntimeNames));
  adapter.entry =
      (adapter.runtime == Runtime::Plugin ? installation().plugins : file.parent_path()) /
      root.at("entry").string();
  if (const auto field = root.find("environment")) adapter.environment = field->string();
  if (const auto field = root.find("requires")) adapter.modules = field->strings();
  const auto install = root.find("install");  // One command, or one for each name.
  for (const auto& [name, arguments] : root.at("names").members()) {
    adapter.name = name;
    adapter.arguments = arguments.strings();
    if (install) {
      adapter.install = (install->json().is_object() ? install->at(name) : *install).string();
    }
    adapters.push_back(adapter);
  }
}

std::vector<BuiltIn> built_in_adapters() {
  std::vector<BuiltIn> adapters;
  for (const fs::directory_entry& folder : fs::directory_iterator(installation().adapters)) {
    const fs::path manifest = folder.path() / "adapter.json";
    if (fs::exists(manifest)) read_manifest(manifest, adapters);
  }
  return adapters;
}

std::string variable(const char* name, std::string_view fallback = "") {
  const char* value = std::getenv(name);
  return std::string(value == nullptr || *value == '\0' ? fallback : value);
}

bool finds_modules(const std::string& python, const std::vector<std::string>& modules) {
  Command command{{python, "-c",
                   "import importlib.util, sys; "
                   "sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"}};
  command.arguments.insert(command.arguments.end(), modules.begin(), modules.end());
  try {
    return ChildProcess(command).finish(Seconds(30)).status == 0;
  } catch (const InputError&) {
    return false;
  }
}

/// The user's interpreter. Only where they chose none and python3 lacks the library, the one that
/// the adapter's install command sets up.
std::string python_for(const BuiltIn& adapter) {
  if (std::string chosen = variable("KERNELGATE_PYTHON"); !chosen.empty()) return chosen;
  if (adapter.environment.empty()) return "python3";
  const fs::path prepared = fs::path(variable("XDG_CACHE_HOME", variable("HOME") + "/.cache")) /
                            "kernelgate/environments" / adapter.environment / "bin/python";
  return fs::exists(prepared) && !finds_modules("python3", adapter.modules) ? prepared : "python3";
}

Command with_python_sdk(Command command) {
  const std::string others = variable("PYTHONPATH");
  command.environment["PYTHONPATH"] =
      (installation().adapters / "sdk/python").string() + (others.empty() ? "" : ":" + others);
  return command;
}

/// Node reads the argument of --import as a URL.
std::string file_url(const fs::path& path) {
  std::string url = "file://";
  for (const char c : path.string()) {
    const bool special = std::string_view("%#?\\").find(c) != std::string_view::npos;
    url += special ? format_text("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return url;
}

Command command_for(const BuiltIn& adapter) {
  Command command;
  switch (adapter.runtime) {
    case Runtime::Plugin:
      command = {{installation().host}};
      break;
    case Runtime::Python:
      command = with_python_sdk({{python_for(adapter)}});
      break;
    case Runtime::Node:
      command = {{"node", "--import", file_url(installation().adapters / "sdk/node/register.mjs")}};
      break;
  }
  command.arguments.push_back(adapter.entry);
  command.arguments.insert(command.arguments.end(), adapter.arguments.begin(),
                           adapter.arguments.end());
  return command;
}

fs::path adapter_file(std::string_view path) {
  if (!fs::is_regular_file(path)) throw InputError(format_text("adapter {}: no such file", path));
  return fs::absolute(path);
}

}  // namespace

AdapterLaunch resolve_adapter(std::string_view argument) {
  AdapterLaunch launch{.argument = std::string(argument)};
  if (constexpr std::string_view kExec = "exec:"; argument.starts_with(kExec)) {
    launch.command = with_python_sdk({{"/bin/sh", "-c", launch.argument.substr(kExec.size())}});
    return launch;
  }
  if (constexpr std::string_view kBrowser = "browser:"; argument.starts_with(kBrowser)) {
    launch.command = command_for({.runtime = Runtime::Node,
                                  .entry = installation().adapters / "sdk/node/browser.mjs",
                                  .arguments = {adapter_file(argument.substr(kBrowser.size()))}});
    return launch;
  }
  for (size_t i = 0; i < kRuntimeExtensions.size(); ++i) {
    if (!argument.ends_with(kRuntimeExtensions[i])) continue;
    launch.command =
        command_for({.runtime = static_cast<Runtime>(i), .entry = adapter_file(argument)});
    return launch;
  }
  for (const BuiltIn& adapter : built_in_adapters()) {
    if (adapter.name != argument) continue;
    launch.built_in = true;
    launch.command = command_for(adapter);
    launch.install = adapter.install;
    return launch;
  }
  const std::vector<std::string> names = built_in_adapter_names();
  throw InputError(
      unknown_name("adapter", argument, std::vector<std::string_view>(names.begin(), names.end())) +
      "\nAn adapter is a name from `kernelgate list adapters`, a .so, .py or .mjs file, "
      "browser:FILE.mjs, or exec:COMMAND.");
}

std::vector<std::string> built_in_adapter_names() {
  std::vector<std::string> names;
  for (const BuiltIn& adapter : built_in_adapters()) names.push_back(adapter.name);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace kernelgate
