#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "kernelgate/spec/json.h"

namespace kernelgate {

// In the order of their enums.
inline constexpr std::array<std::string_view, 4> kPassings{"tensor", "plain", "constant",
                                                           "strided"};
inline constexpr std::array<std::string_view, 3> kSpellings{"function", "method", "ranked"};

/// How a message about a case begins.
inline std::string case_origin(const std::filesystem::path& file, std::string_view id) {
  return file.string() + ": case " + Json(id).dump();
}

}  // namespace kernelgate
