// Calls the adapter on parts of a graph, and verifies a graph or a part by every means.
#pragma once

#include <functional>

#include "run/graph_walk.h"

namespace kernelgate {

/// Either may be empty.
struct SearchHooks {
  std::function<void(const GraphPart&)> starting;
  std::function<void(const GraphPart&, const Reply&)> found_wrong;
};

class PartRunner {
 public:
  /// The arguments must outlive it.
  PartRunner(Session& session, const JudgeOptions& options, const SearchHooks& hooks,
             const Repetition& repetition)
      : session_(session), options_(options), hooks_(hooks), repetition_(repetition) {}

  Session& session() const { return session_; }
  const JudgeOptions& options() const { return options_; }
  /// Whether so many calls have crashed or timed out that the search should end.
  bool is_exhausted() const;

  /// Throws as Session::call().
  Reply call(const GraphPart& part);
  void report_wrong_part(const GraphPart& part, const Reply& reply) const;

 private:
  Session& session_;
  const JudgeOptions& options_;
  const SearchHooks& hooks_;
  Repetition repetition_;
  int lost_process_count_ = 0;
};

/// A failure that rests on outputs, and not on an error, a crash or a timeout.
bool has_wrong_outputs(const Result& result);

/// Whether a result that is no failure leaves outputs, or elements of them, unverified.
bool is_incomplete(const Result& result);

/// Replaces the verdict, its explanation and its metrics with those of `source`.
void copy_verdict(const Result& source, Result& target);

/// judge_reply(), where a graph that the reference rejects or has no memory for is inconclusive.
Result verify_by_intervals(const AnalyzedCase& graph, const NamedTensors& inputs,
                           const Reply& reply, const JudgeOptions& options);

/// If `result` is incomplete or coarse, verifies the outputs against the deviation of trial runs.
Result complete_by_sampling(Result result, const AnalyzedCase& graph, const NamedTensors& inputs,
                            const Reply& reply, const JudgeOptions& options);

}  // namespace kernelgate
