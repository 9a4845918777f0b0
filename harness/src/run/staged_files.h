// Writing a set of files into a folder without losing any that is there.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace kernelgate {

/// Writes files below a folder, with a suffix in their names and their cases' ids.
using StageFiles = std::function<void(const std::filesystem::path&, const std::string&)>;
/// Whether a file that differs from the new one may go.
using MayReplace = std::function<bool(const std::filesystem::path&)>;

/// Puts what `stage` writes into `folder`, with the first of the suffixes "", "-2", "-3", … under
/// which nothing is lost, and returns that suffix. Throws InputError.
std::string add_files(const std::filesystem::path& folder, const StageFiles& stage,
                      const MayReplace& may_replace = nullptr);

}  // namespace kernelgate
