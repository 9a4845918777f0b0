#include <strings.h>

#include <set>

#include "kernelgate/spec/case.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

/// `entered` keeps a link to a folder above from leading round for ever.
void add_files_below(const fs::path& folder, std::set<fs::path>& entered,
                     std::vector<fs::path>& files) {
  if (!entered.insert(fs::canonical(folder)).second) return;
  const std::set<fs::path> entries(fs::directory_iterator(folder), fs::directory_iterator{});
  for (const fs::path& entry : entries) {
    // Editors and archivers leave hidden files such as ._pad.json.
    if (entry.filename().string().starts_with('.')) continue;
    if (!fs::exists(entry) && fs::is_symlink(entry)) {
      throw InputError(format_text("{}: it links to {}, which is missing and may hold cases",
                                   entry.string(), fs::read_symlink(entry).string()));
    }
    if (fs::is_directory(entry)) {
      add_files_below(entry, entered, files);
    } else if (strcasecmp(entry.extension().c_str(), ".json") == 0) {
      files.push_back(entry);
    }
  }
}

std::vector<fs::path> files_at(const fs::path& path) {
  std::error_code unreadable;  // Whoever opens it says so.
  if (!fs::is_directory(path, unreadable)) return {path};
  std::set<fs::path> entered;
  std::vector<fs::path> files;
  try {
    add_files_below(path, entered, files);
  } catch (const fs::filesystem_error& error) {
    const fs::path& place = error.path1().empty() ? path : error.path1();
    throw InputError(place.string() + ": " + error.code().message());
  }
  if (files.empty()) throw InputError(path.string() + ": the folder holds no .json case file");
  return files;
}

}  // namespace

std::vector<fs::path> case_files(std::span<const fs::path> paths) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    for (const fs::path& file : files_at(path)) {
      std::error_code nowhere;
      const fs::path place = fs::canonical(file, nowhere);
      if (nowhere || seen.insert(place).second) files.push_back(file);
    }
  }
  return files;
}

}  // namespace kernelgate
