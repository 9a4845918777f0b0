// A report as text for a terminal or a log. Control characters in users' text are spelt out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernelgate/reports/report.h"

namespace kernelgate {

struct ConsoleOptions {
  bool colour = false;
  /// Every failure in full, known ones too, and why cases are unsupported. Otherwise a flood is
  /// cut to a few for each adapter and op.
  bool verbose = false;
};

/// Failures; sweeps, findings, timings and changes where there are any; a line for each adapter;
/// and last whether the gate holds, what broke it and what to do.
std::string console_report(const Report& report, const ConsoleOptions& options = {});

/// One result in full: what, where, how far off, the likely cause, how to see it again.
std::string console_result(const Result& result, const ConsoleOptions& options = {});

struct Progress {
  std::string_view label;  ///< The adapter or case in hand.
  uint64_t done = 0;
  uint64_t total = 0;
  uint64_t failures = 0;
  double seconds = 0;  ///< So far.
};

/// Redraws the current line of a terminal `columns` wide. Print kEraseLine before anything else.
std::string progress_line(const Progress& progress, int columns);
inline constexpr std::string_view kEraseLine = "\r\x1b[K";
/// The same as a line of its own, without escape sequences.
std::string format_progress_log_line(const Progress& progress);

/// `text` on one line, with control characters and bytes that are not UTF-8 as escapes: `\x1b`.
std::string printable(std::string_view text);

/// `text` as one word of a shell command, quoted only where it must be, and itself printable.
std::string shell_word(std::string_view text);

}  // namespace kernelgate
