// Each returns the exit status, and throws InputError where nothing can be judged.
#pragma once

#include "cli/options.h"

namespace kernelgate {

/// `run` and `bench`.
int run_command(const Invocation& invocation, const RunOptions& options);
/// `explore` and `shrink`.
int explore_command(const Invocation& invocation, const ExploreOptions& options);
int sweep_command(const Invocation& invocation, const SweepOptions& options);
int report_command(const Invocation& invocation, const std::vector<std::string>& files,
                   const OutputOptions& output);
int check_command(const std::vector<std::string>& paths, uint64_t max_memory);
int list_command(const ListOptions& options);

}  // namespace kernelgate
