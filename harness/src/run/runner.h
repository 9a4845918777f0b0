// Puts many cases to several adapters.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gate/baseline.h"
#include "run/examiner.h"
#include "run/progress.h"

namespace kernelgate {

/// One adapter of a run.
struct Subject {
  std::string name;  ///< Distinct within the run.
  std::unique_ptr<Session> session;
  ExaminerOptions examiner;
  std::optional<Baseline> baseline;
  bool is_speed_gated = false;  ///< By `--against`.

  std::vector<std::optional<Result>> results;  ///< For each case of the run, once it is judged.
  std::optional<std::string> stopped;          ///< The error that ended the run.
  std::string write_error;  ///< Why a failure could not be saved, which ended the run too.
};

struct RunnerOptions {
  int jobs = 1;
  bool fail_fast = false;
  bool retry = true;
  std::filesystem::path save;  ///< Empty: failures are not saved.
  /// The command that shows a failure again.
  std::function<std::string(const Subject&, const Case&, const Result&)> rerun;
};

/// Fills in the subjects' results, making each case's inputs once for all of them. Returns false
/// if it ended early: for a signal, for `fail_fast`, or because a subject stopped.
bool run_cases(std::span<Subject> subjects, const CaseList& cases, const RunnerOptions& options,
               ProgressMeter& progress);

/// run_cases() for a benchmark: one subject at a time, and all of them `rounds` times over. A case
/// keeps its first result that is no pass, or else its least median, since noise only adds time.
bool run_in_turns(std::span<Subject> subjects, const CaseList& cases, int rounds,
                  const RunnerOptions& options, ProgressMeter& progress);

}  // namespace kernelgate
