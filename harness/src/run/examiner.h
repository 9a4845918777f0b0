#pragma once

#include <optional>
#include <string>

#include "adapter/session.h"
#include "judge/judge.h"
#include "run/culprit.h"
#include "run/isolator.h"
#include "run/suite.h"
#include "run/valid_calls.h"
#include "run/verdict.h"

namespace kernelgate {

struct Baseline;

struct ExaminerOptions {
  Allowances allowances;
  /// How many times each case is run, judged and timed. Left out: once, or in a benchmark until
  /// its time is stable.
  std::optional<int> repeat;
  bool benchmark = false;
  /// Where valid calls are looked for before the shipped cases; see ValidCalls.
  const Suite* suite = nullptr;
  const Baseline* baseline = nullptr;  ///< A benchmark times its known failures too.
  SearchHooks hooks;
};

/// Puts cases to one session and judges them. Its functions throw as Session::call() and
/// judge_values() do.
class Examiner {
 public:
  Examiner(Session& session, ExaminerOptions options);

  /// `passed` may be another adapter's passing trial of the case, with no more allowances:
  /// outputs with the same bits are then not judged again.
  Trial examine(const AnalyzedCase& test_case, const NamedTensors& inputs,
                const Trial* passed = nullptr);

  /// Tries the failure that examine() has just given again, which ends the life of its outputs.
  /// Only cases of the options' `suite` can be found to have caused it.
  Isolation isolate(const AnalyzedCase& test_case, const NamedTensors& inputs, const Reply& failed);

  /// For a failure that examine() has given, whose outputs must still be alive, or be copies.
  void name_culprits(const AnalyzedCase& test_case, const NamedTensors& inputs, Trial& trial);

  Session& session() { return session_; }
  JudgeOptions judge_options() const {
    return {options_.allowances, session_.options().max_memory};
  }

 private:
  Trial examine_in(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
                   const Trial* passed);
  Trial call_and_judge(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
                       const Trial* passed, const Repetition& repetition);
  Repetition get_repetition() const;
  /// A model, and a graph that is too deep to judge whole, go back to the session a step at a time.
  Trial judge(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
              Reply reply, const SearchHooks& hooks);
  /// Runs the case as often as the options say. A repeat that does not pass is the result.
  Trial repeat(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
               const Trial* passed);
  /// The first of the case's ops of which the adapter accepts no valid call.
  std::optional<std::string> doubted_op(const AnalyzedCase& test_case);

  Session& session_;
  ExaminerOptions options_;
  ValidCalls valid_calls_;
  Isolator isolator_;
};

}  // namespace kernelgate
