// What tells the shards of one run from those that another left behind.
#pragma once

#include <string>

#include "adapter/launch.h"

namespace kernelgate {

/// The CI run's own id, or the Slurm array's. Empty if there is neither.
std::string default_run_id();

/// Of the adapter's file, or of the programs and adapter files that an `exec:` command names.
/// Empty if there is none on this machine, and for a built-in adapter.
std::string adapter_digest(const AdapterLaunch& launch);

}  // namespace kernelgate
