// What one case came to on one adapter.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernelgate/reports/speed.h"
#include "kernelgate/spec/allowance.h"
#include "kernelgate/spec/json.h"
#include "kernelgate/spec/tensor.h"

namespace kernelgate {

enum class Verdict {
  Pass,
  Fail,
  Crash,
  Timeout,
  Unsupported,
  Inconclusive  ///< The case could not tell right from plainly wrong.
};

enum class Fault {
  Value,
  Shape,
  DType,
  MissingError,
  WrongError,
  UnexpectedError,
  InputModified,
  OutOfBoundsWrite,
  Leak,
  Precision,  ///< Within the bound, but well beyond what honest rounding gives.
  OutOfBoundsRead,
  Timing,  ///< Work went on after the clock stopped, or no hardware could reach the time.
  Slower   ///< Than the adapter of `bench --against`, by more than the limit.
};

enum class JudgedBy { Case, Reference };

/// What a pass rests on. Only `Values` shows that an adapter can compute anything.
enum class Expectation { Values, Error, Unspecified };

/// What a failure did when it was tried again in a fresh process.
enum class Isolation {
  NotTried,
  StandsAlone,
  DependsOnEarlierCases,
  Intermittent  ///< It comes and goes on the same inputs.
};

/// How a result stands against a baseline. A plain pass inside the scope has no standing.
enum class Standing {
  Regression,          ///< Falls short inside the scope, as no entry says. Breaks the gate.
  ClaimedUnsupported,  ///< Unsupported, though inside the scope. Breaks the gate.
  NowPasses,           ///< A known failure that passed. Breaks the gate.
  KnownFailure,
  Flaky,     ///< Matches a flaky entry, whether it passed or not.
  Advisory,  ///< Newer than the suite version that the baseline pins.
  OutOfScope,
  Drawn,   ///< An inconclusive case that `explore` drew, for which no one is to blame.
  Against  ///< Falls short on the adapter of `bench --against`, which is not the one on trial.
};

struct Mismatch {
  Shape index;
  std::string expected;  ///< As format_element() gives it, so that int64 and -0 stay exact.
  std::string actual;
  double error = 0;  ///< Infinite where there is no distance: a NaN, an infinity, a zero's sign.
  double bound = 0;
};

/// Where the mismatches lie. The tensor is seen as a matrix (its last axis across, the others
/// down) and cut into cells.
struct MismatchMap {
  int rows = 0;
  int columns = 0;
  int64_t cell_height = 1;
  int64_t cell_width = 1;
  std::vector<int64_t> counts;  ///< Row-major.
};

/// One output with wrong values.
struct OutputMismatches {
  std::string name;
  TensorType type;
  int64_t count = 0;
  std::vector<Mismatch> worst;  ///< A few, the worst first.
  MismatchMap map;
};

/// How far the right outputs of one op lie from their true, unrounded values.
struct MeasuredAccuracy {
  std::optional<double> ulp;  ///< The largest error. Left out where the op sums, and so may cancel.
  double noise_ratio = 0;     ///< Against honest rounding with no allowance.
};

/// A step of a graph, judged by itself on the inputs that the back end had. Neighbouring steps of
/// one name count as one.
struct StepFigure {
  std::string name;
  std::string op;
  Verdict verdict = Verdict::Pass;
  std::optional<double> noise_ratio;
};

struct Result {
  std::string case_id;
  std::string source;
  std::vector<std::string> ops;
  std::optional<DType> dtype;
  int since = 1;
  /// A digest of a case that `explore` drew, whose id another run may give to another case.
  std::string draw;
  bool gradient = false;  ///< The case takes gradients.
  std::string adapter;

  Verdict verdict = Verdict::Pass;
  std::optional<Fault> fault;
  std::string message;
  std::string diagnosis;                 ///< The likely cause, where the mismatches fit a pattern.
  std::optional<OpTolerance> tolerance;  ///< One that would admit the failure.
  JudgedBy judged_by = JudgedBy::Reference;
  Expectation expectation = Expectation::Values;
  Isolation isolation = Isolation::NotTried;

  std::optional<Standing> standing;
  std::string reason;       ///< The baseline's, where one of its entries names this case.
  bool much_worse = false;  ///< Than the baseline records. `reason` then begins with how much.

  std::optional<double> bound_used;   ///< The largest error as a share of its radius.
  std::optional<double> noise_ratio;  ///< The error over what honest rounding gives.
  /// The least relative error of the whole output that would have failed.
  std::optional<double> resolution;
  std::optional<MeasuredAccuracy> accuracy;  ///< Of the gradients alone, in a case that takes them.
  int64_t unjudged = 0;                      ///< Elements with no right answer.
  std::vector<OutputMismatches> mismatches;

  // For a graph that was also judged a step at a time.
  std::vector<StepFigure> steps;
  std::vector<std::string> culprit;      ///< The steps that are wrong by themselves.
  std::vector<std::string> failing_run;  ///< Neighbours that are right alone and fail together.
  bool failing_run_is_minimal = false;   ///< It passes without its first step, or its last.
  std::vector<std::vector<std::string>> other_failing_runs;
  std::vector<std::string> unverified_runs;  ///< Steps and runs that gave no evidence, with why.
  std::vector<std::string> left_out;         ///< What the case says that it does not judge.

  std::optional<Timing> time;
  int64_t bytes = 0;     ///< Of the inputs and outputs together.
  bool benched = false;  ///< Marks the results of `bench` once they are merged with others.
  /// Where it was timed, in a merge of several machines: 0, or from 1 among `other_machines`.
  std::optional<int> machine;
  std::optional<SpeedCheck> speed;

  // Kept for results that fall short. The log is also kept where anything was printed.
  std::string log;
  std::string rerun;  ///< A shell command.
  Json definition;    ///< The case, with long data cut short.
};

/// A fail, a crash or a timeout.
constexpr bool is_failure(Verdict verdict) {
  return verdict == Verdict::Fail || verdict == Verdict::Crash || verdict == Verdict::Timeout;
}

/// A failure, or inconclusive.
constexpr bool falls_short(Verdict verdict) {
  return is_failure(verdict) || verdict == Verdict::Inconclusive;
}

/// The faults that come with `mismatches`.
constexpr bool is_wrong_values(std::optional<Fault> fault) {
  return fault == Fault::Value || fault == Fault::Precision;
}

/// It passed, or would have but for its speed.
bool passed_but_for_speed(const Result& result);

/// Whether it shows that the adapter can compute: its values, or those of a step, were right.
bool has_verified_values(const Result& result);

/// By its standing; with none, any result that falls short does.
bool breaks_gate(const Result& result);

}  // namespace kernelgate
