#include "run/staged_files.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

/// A hidden folder, which goes with all that is left in it.
class Stage {
 public:
  explicit Stage(const fs::path& parent)
      : path_(parent / format_text(".kernelgate-{}.stage", gettid())) {
    fs::remove_all(path_);
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

  /// Relative to path().
  std::vector<fs::path> files() const {
    std::vector<fs::path> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_)) {
      if (entry.is_regular_file()) names.push_back(entry.path().lexically_relative(path_));
    }
    return names;
  }

 private:
  fs::path path_;
};

bool same_content(const fs::path& a, const fs::path& b) {
  return fs::is_regular_file(b) && fs::file_size(a) == fs::file_size(b) &&
         read_start(a) == read_start(b);
}

}  // namespace

std::string add_files(const fs::path& folder, const StageFiles& stage,
                      const MayReplace& may_replace) try {
  for (int attempt = 1;; ++attempt) {
    std::string suffix = attempt == 1 ? "" : format_text("-{}", attempt);
    const Stage staged(folder);
    stage(staged.path(), suffix);
    // Another run may be adding files of the same names.
    const FileLock lock(folder / ".kernelgate.lock");
    std::vector<fs::path> names = staged.files();
    std::erase_if(names, [&](const fs::path& name) {
      return same_content(staged.path() / name, folder / name);
    });
    const bool loses = std::any_of(names.begin(), names.end(), [&](const fs::path& name) {
      return fs::exists(fs::symlink_status(folder / name)) &&
             !(may_replace && may_replace(folder / name));
    });
    if (loses) continue;
    for (const fs::path& name : names) {
      fs::create_directories((folder / name).parent_path());
      fs::rename(staged.path() / name, folder / name);
    }
    return suffix;
  }
} catch (const fs::filesystem_error& error) {
  throw WriteError(format_text("cannot write to {}: {}", folder.string(), error.code().message()));
}

}  // namespace kernelgate
