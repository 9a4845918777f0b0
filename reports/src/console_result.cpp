// One result, one sweep, one line of progress.

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "console_parts.h"
#include "kernelgate/spec/format.h"
#include "summary.h"
#include "sweep_summary.h"
#include "text.h"

namespace kernelgate {
namespace {

constexpr size_t kLineBytes = 400;
constexpr size_t kMessageLines = 8;
constexpr size_t kLogLines = 6;
constexpr size_t kRanges = 8;
constexpr size_t kListedRuns = 4;

std::string line(std::string_view label, std::string_view text) {
  return format_text("  {}{}\n", label, printable(clipped(text, kLineBytes)));
}

std::string_view heading_of(const Result& result) {
  if (result.standing == Standing::NowPasses) return "NOW PASSES";
  constexpr std::string_view kHeadings[] = {"PASS",    "FAIL",        "CRASH",
                                            "TIMEOUT", "UNSUPPORTED", "INCONCLUSIVE"};
  return kHeadings[static_cast<size_t>(result.verdict)];
}

std::string_view standing_note(Standing standing) {
  constexpr std::string_view kNotes[] = {"regression",
                                         "claimed by the baseline",
                                         "a known failure in the baseline",
                                         "known failure",
                                         "flaky",
                                         "advisory: newer than the baseline",
                                         "outside the baseline's scope",
                                         "drawn by explore",
                                         "the adapter of --against"};
  return kNotes[static_cast<size_t>(standing)];
}

std::string message_lines(std::string_view message, const ConsoleOptions& options) {
  std::string out;
  const std::vector<std::string_view> lines = split_lines(message);
  const size_t shown = options.verbose ? lines.size() : std::min(lines.size(), kMessageLines);
  for (size_t i = 0; i < shown; ++i) {
    // CI servers obey a line that starts with one of these, however far it is indented.
    const std::string_view start =
        lines[i].substr(std::min(lines[i].find_first_not_of(' '), lines[i].size()));
    out += line(start.starts_with("::") || start.starts_with("##") ? "| " : "", lines[i]);
  }
  if (shown < lines.size())
    out += line("… ", counted(lines.size() - shown, "more line", "more lines"));
  return out;
}

std::string log_lines(std::string_view log, const ConsoleOptions& options) {
  const std::vector<std::string_view> lines = split_lines(log);
  if (lines.empty()) return "";
  const size_t shown = options.verbose ? lines.size() : std::min(lines.size(), kLogLines);
  std::string out = shown < lines.size() ? "  its output ended:\n" : "  its output:\n";
  for (size_t i = lines.size() - shown; i < lines.size(); ++i) out += line("  | ", lines[i]);
  return out;
}

/// Never clipped, since half a command may do something else.
std::string rerun_line(std::string_view command, const ConsoleOptions& options) {
  if (command.empty()) return "";
  return format_text("  {} {}\n", paint("rerun:", Ink::Faint, options), printable(command));
}

std::string_view isolation_line(Isolation isolation) {
  switch (isolation) {
    case Isolation::DependsOnEarlierCases:
      return "  depends on earlier cases: alone in a fresh process, it does not fail this way\n";
    case Isolation::Intermittent:
      return "  intermittent: it comes and goes on the same inputs, as a race does\n";
    case Isolation::NotTried:
    case Isolation::StandsAlone:
      break;
  }
  return "";
}

std::string noise_in_words(double ratio) {
  if (ratio == 0) return "no error beyond the result's own rounding";
  return format_text("the error is {} times what honest rounding gives", two_digits(ratio));
}

std::string resolution_in_words(double resolution) {
  if (resolution == 0) return "any error would fail";
  if (resolution >= 1) {
    return format_text("only an error of {} times the result would fail", two_digits(resolution));
  }
  if (resolution < 1e-4) return format_text("a relative error of {:.2g} would fail", resolution);
  return format_text("an error of {}% would fail", two_digits(100 * resolution));
}

std::string bit_pattern(DType dtype, uint32_t bits) {
  return format_text("0x{:0{}x}", bits, 2 * element_size(dtype));
}

std::string range_in_words(DType dtype, uint32_t first, uint32_t last) {
  return format_text("from {} to {} ({} to {})", pattern_value(dtype, first),
                     pattern_value(dtype, last), bit_pattern(dtype, first),
                     bit_pattern(dtype, last));
}

std::string range_lines(std::string_view label, const std::vector<std::string>& ranges,
                        const ConsoleOptions& options) {
  std::string out;
  const size_t shown = options.verbose ? ranges.size() : std::min(ranges.size(), kRanges);
  for (size_t i = 0; i < shown; ++i) out += line(label, ranges[i]);
  if (shown < ranges.size())
    out += line("… ", counted(ranges.size() - shown, "more range", "more ranges"));
  return out;
}

std::string sweep_ranges(const Sweep& sweep, const ConsoleOptions& options) {
  std::vector<std::string> failing;
  failing.reserve(sweep.failing_ranges.size());
  for (const FailingRange& range : sweep.failing_ranges) {
    const uint64_t checked = checked_in(sweep, range);
    failing.push_back(format_text("{}{} {}", grouped(range.failures),
                                  range.failures < checked ? " of " + grouped(checked) : "",
                                  range_in_words(sweep.dtype, range.first, range.last)));
  }
  std::vector<std::string> unchecked;
  unchecked.reserve(sweep.unchecked_ranges.size());
  for (const UncheckedRange& range : sweep.unchecked_ranges) {
    unchecked.push_back(format_text("{} {}", grouped(patterns_in(sweep, range)),
                                    range_in_words(sweep.dtype, range.first, range.last)));
  }
  return range_lines("failing: ", failing, options) +
         range_lines("unchecked: ", unchecked, options);
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return format_text("{}:{:02}", whole / 60, whole % 60);
}

std::string format_progress(const Progress& progress) {
  constexpr size_t kBar = 20;
  const double share =
      progress.total == 0
          ? 0
          : std::min(1.0, static_cast<double>(progress.done) / static_cast<double>(progress.total));
  std::string text =
      format_text("[{:<{}}] {}/{}", std::string(static_cast<size_t>(share * kBar), '='), kBar,
                  grouped(progress.done), grouped(progress.total));
  if (progress.failures > 0) text += format_text("  {} failed", grouped(progress.failures));
  text += "  " + clock_time(progress.seconds);
  if (progress.seconds >= 2 && share >= 0.01) {
    text += format_text(", {} left", clock_time(progress.seconds * (1 - share) / share));
  }
  return text + "  " + printable(progress.label);
}

}  // namespace

std::string paint(std::string_view text, Ink ink, const ConsoleOptions& options) {
  if (!options.colour) return std::string(text);
  return format_text("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text);
}

std::string console_heading(const Result& result, const ConsoleOptions& options) {
  const bool passed = result.verdict == Verdict::Pass;
  const Ink ink = breaks_gate(result) ? Ink::Red : passed ? Ink::Green : Ink::Yellow;
  std::string out =
      format_text("{}  {}  [{}]", paint(heading_of(result), ink, options),
                  paint(printable(clipped(result.case_id, kLineBytes)), Ink::Bold, options),
                  printable(clipped(result.adapter, kLineBytes)));
  if (result.standing) out += format_text("  ({})", standing_note(*result.standing));
  return out + '\n';
}

std::string console_precision(const Result& result) {
  std::vector<std::string> parts;
  if (result.noise_ratio) parts.push_back(noise_in_words(*result.noise_ratio));
  if (result.resolution) parts.push_back(resolution_in_words(*result.resolution));
  return parts.empty() ? "" : line("", join_text(parts, "; "));
}

std::string console_steps(const Result& result) {
  const auto names = [](std::string_view label, const std::vector<std::string>& list) {
    return list.empty() ? "" : line(label, join_text(list));
  };
  std::string out;
  if (!result.culprit.empty()) {
    out = names(format_text("wrong by {} ({} of {} steps): ",
                            result.culprit.size() == 1 ? "itself" : "themselves",
                            grouped(result.culprit.size()), grouped(result.steps.size())),
                result.culprit);
  } else if (!result.steps.empty() && std::ranges::all_of(result.steps, [](const StepFigure& step) {
               return step.verdict == Verdict::Pass;
             })) {
    out = line("", format_text("each of {} is right by itself",
                               counted(result.steps.size(), "step", "steps")));
  }
  out += names(result.failing_run_is_minimal
                   ? "these fail together, and pass without the first or the last: "
                   : "these fail together, and fewer of them may too: ",
               result.failing_run);
  const auto add_lines = [&](std::string_view label, const auto& items, const auto& format_item) {
    for (const auto& item : items | std::views::take(kListedRuns))
      out += line(label, format_item(item));
    if (items.size() > kListedRuns)
      out += line("… ", counted(items.size() - kListedRuns, "more run", "more runs"));
  };
  add_lines("so do these: ", result.other_failing_runs, [](auto& run) { return join_text(run); });
  add_lines("not verified: ", result.unverified_runs, std::identity());
  return out + (result.left_out.empty() ? "" : line("", format_left_out(result)));
}

std::string console_result(const Result& result, const ConsoleOptions& options) {
  std::string out = console_heading(result, options) + message_lines(result.message, options);
  // The messages of a loss of precision and of an inconclusive case give their own figures.
  if (options.verbose || result.fault == Fault::Value) out += console_precision(result);
  out += console_steps(result);
  if (!result.diagnosis.empty()) out += line("likely cause: ", result.diagnosis);
  if (result.tolerance)
    out += line("a tolerance would admit it: ", tolerance_text(*result.tolerance));
  out += isolation_line(result.isolation);
  if (!result.reason.empty()) out += line(reason_label(result), result.reason);
  return out + log_lines(result.log, options) + rerun_line(result.rerun, options);
}

std::string console_sweep(const Sweep& sweep, const ConsoleOptions& options) {
  constexpr std::string_view kHeadings[] = {"FAIL", "UNFINISHED", "PASS"};
  const SweepStatus status = sweep_status(sweep);
  const bool passed = status == SweepStatus::Pass;
  std::string out = format_text(
      "{}  {}  [{}]\n  {} checked",
      paint(kHeadings[static_cast<size_t>(status)], passed ? Ink::Green : Ink::Red, options),
      paint("sweep of " + printable(sweep_name(sweep)), Ink::Bold, options),
      printable(sweep.adapter), counted(sweep.checked, "bit pattern", "bit patterns"));
  if (sweep.every > 1) out += format_text(" (one in {})", grouped(sweep.every));
  out += format_text(", {} failed", grouped(sweep.failures));
  if (sweep.unjudged > 0) out += format_text(", {} unjudged", grouped(sweep.unjudged));
  if (const uint64_t unchecked = unchecked_patterns(sweep); unchecked > 0) {
    out += format_text("; {} unchecked", grouped(unchecked));
  }
  out += '\n';
  if (!sweep.stopped.empty()) out += line("stopped: ", sweep.stopped);
  if (const auto& worst = sweep.worst) {
    std::string text = format_text("{} at {} ({}): expected {}, got {}",
                                   std::isfinite(worst->ulp) ? format_text("{:.4g} ULP", worst->ulp)
                                                             : "a different kind of value",
                                   worst->input, bit_pattern(sweep.dtype, worst->bits),
                                   worst->expected, worst->actual);
    if (sweep.allowed_ulp) text += format_text("; allowed {:g} ULP", *sweep.allowed_ulp);
    out += line("worst: ", text);
  }
  out += sweep_ranges(sweep, options);
  if (!sweep.diagnosis.empty()) out += line("likely cause: ", sweep.diagnosis);
  return passed ? out : out + rerun_line(sweep.rerun, options);
}

std::string progress_line(const Progress& progress, int columns) {
  // No character is wider than its bytes, and a line that wraps could not be redrawn.
  return std::string(kEraseLine) + clipped(format_progress(progress), std::max(columns - 2, 0));
}

std::string format_progress_log_line(const Progress& progress) {
  return clipped(format_progress(progress), kLineBytes) + '\n';
}

}  // namespace kernelgate
