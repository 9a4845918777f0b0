#include "run/glob.h"

#include <fnmatch.h>

namespace kernelgate {

bool glob_matches(const std::string& glob, const std::string& id) {
  return glob == id || fnmatch(glob.c_str(), id.c_str(), 0) == 0;
}

std::string escape_glob(std::string_view text) {
  std::string glob;
  for (const char c : text) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') glob += '\\';
    glob += c;
  }
  return glob;
}

}  // namespace kernelgate
