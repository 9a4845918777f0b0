#pragma once

#include <string>
#include <vector>

namespace kernelgate {

/// A few globs that together match all of `ids` and none of `others`, sorted. A wildcard stands
/// for whole words of an id, and is used only where it gathers at least three.
std::vector<std::string> cover_with_globs(const std::vector<std::string>& ids,
                                          const std::vector<const std::string*>& others);

}  // namespace kernelgate
