#include "installation.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

Installation locate() {
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path share = bin.parent_path() / "share/kernelgate";
  const bool installed = fs::is_directory(share);
  const fs::path data = installed ? share : fs::path(KERNELGATE_SOURCE_DIR);
  return {.cases = data / "cases",
          .adapters = data / "adapters",
          .plugins = installed ? bin.parent_path() / "lib/kernelgate/plugins" : bin / "plugins",
          .host = bin / "kernelgate-host"};
}

}  // namespace

const Installation& installation() {
  static const Installation found = locate();
  return found;
}

std::string_view program_version() { return KERNELGATE_VERSION; }

}  // namespace kernelgate
