#pragma once

#include "kernelgate/spec/interruption.h"

namespace kernelgate {

/// From here on SIGINT, SIGTERM and SIGHUP make waits and verification throw Interrupted, so that
/// the results so far can be written, and a closed pipe is an error like any other. A second
/// signal ends the process at once, and so does a timeout of 2 s after the first.
void catch_signals();

/// For work that must finish after a signal, such as writing the reports.
void cancel_exit_timeout();

/// The signal that was caught, or 0.
int caught_signal();

}  // namespace kernelgate
