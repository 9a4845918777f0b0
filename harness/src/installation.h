#pragma once

#include <filesystem>
#include <string_view>

namespace kernelgate {

/// Where the files that ship with the program lie.
struct Installation {
  std::filesystem::path cases;
  std::filesystem::path adapters;
  std::filesystem::path plugins;
  std::filesystem::path host;
};

/// Beside the executable if it is installed; otherwise in the source and build trees.
const Installation& installation();

std::string_view program_version();

}  // namespace kernelgate
