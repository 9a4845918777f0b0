#include "cli/output.h"

#include <omp.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>

#include "cli/report_files.h"
#include "cli/run_identity.h"
#include "installation.h"
#include "kernelgate/reports/console.h"
#include "kernelgate/reports/forms.h"
#include "kernelgate/spec/format.h"
#include "process/signals.h"
#include "run/progress.h"

namespace kernelgate {
namespace {

std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "";
}

Machine this_machine() {
  utsname system{};
  uname(&system);
  return {.os = format_text("{} {}", system.sysname, system.release),
          .architecture = system.machine,
          .cpu = cpu_name(),
          .cores = omp_get_num_procs(),
          .memory_bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE)};
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", std::gmtime(&now));
  return text.data();
}

int exit_status(const Report& report) {
  if (caught_signal() != 0) return 128 + caught_signal();
  if (!report.unfinished.empty()) return kExitNotJudged;
  for (const AdapterInfo& adapter : report.adapters) {
    for (const Problem& problem : adapter.problems) {
      if (problem.kind == ProblemKind::Stopped) return kExitNotJudged;
    }
  }
  return gate_holds(report) ? kExitHolds : kExitBroken;
}

}  // namespace

Report start_report(const Invocation& invocation) {
  return {.command = invocation.command,
          .version = std::string(program_version()),
          .suite_version = kSuiteVersion,
          .started = utc_now(),
          .machine = this_machine(),
          .options = invocation.flags,
          .run_id = invocation.run_id};
}

AdapterInfo describe_adapter(const Report& report, const Session& session,
                             const Allowances& allowances) {
  const bool taken =
      std::any_of(report.adapters.begin(), report.adapters.end(),
                  [&](const AdapterInfo& other) { return other.name == session.name(); });
  return {.name = taken ? session.launch().argument : session.name(),
          .version = session.hello().version,
          .composed_ops = session.hello().composed_ops,
          .allowances = allowances.texts(),
          .file_digest = report.shard.count > 1 ? adapter_digest(session.launch()) : "",
          .tolerances = allowances.tolerances};
}

ReportOutput::ReportOutput(OutputOptions options) : options_(std::move(options)) {
  if (!options_.compare.empty()) old_ = {options_.compare, load_report(options_.compare)};
}

int ReportOutput::publish(Report& report) const {
  cancel_exit_timeout();
  if (report.seconds == 0) report.seconds = Seconds(Clock::now() - start_).count();
  report.interrupted |= caught_signal() != 0;
  if (old_) report.comparison = compare_reports(report, *old_);

  // The console comes last, to end with the gate's answer, and comes even if the disk is full.
  std::vector<std::string> errors;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  };
  std::string written;
  for (const ReportFile& file : report_files(options_)) {
    attempt([&] {
      file.write(report);
      written += format_text("Wrote {}\n", printable(file.path));
    });
  }
  const bool colour = is_terminal(STDOUT_FILENO) && std::getenv("NO_COLOR") == nullptr;
  attempt([&] {
    print(written + console_report(report, {.colour = colour, .verbose = options_.verbose}));
  });
  for (const std::string& error : errors) print_problem("error", error);
  return errors.empty() ? exit_status(report) : kExitNotJudged;
}

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  // A reader that has seen enough, such as `head`, is no error.
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && errno != EPIPE) {
    throw InputError(format_text("cannot write to stdout: {}", std::strerror(errno)));
  }
  std::clearerr(stdout);
}

void print_problem(std::string_view label, std::string_view message) {
  std::string text = format_text("{}: ", label);
  for (size_t start = 0; start <= message.size();) {
    const size_t end = std::min(message.find('\n', start), message.size());
    text += (start > 0 ? "  " : "") + printable(message.substr(start, end - start)) + "\n";
    start = end + 1;
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace kernelgate
