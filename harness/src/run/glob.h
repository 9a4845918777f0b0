#pragma once

#include <string>
#include <string_view>

namespace kernelgate {

/// A shell pattern: `*` (which crosses `/`), `?`, `[…]` and `\`. Any id also matches itself.
bool glob_matches(const std::string& glob, const std::string& id);

/// The glob that matches `text` alone.
std::string escape_glob(std::string_view text);

}  // namespace kernelgate
