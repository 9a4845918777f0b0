#pragma once

namespace kernelgate {

/// Does what the arguments say, and returns the exit status.
int run_command_line(int argc, char** argv);

}  // namespace kernelgate
