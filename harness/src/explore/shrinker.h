#pragma once

#include <functional>

#include "judge/judge.h"
#include "process/child_process.h"

namespace kernelgate {

/// Holds the simplest case so far that shows a fault, and tries simpler ones.
class Shrinker {
 public:
  /// `test_case` has literal inputs. `fails` is asked of valid candidates alone, which are frozen.
  Shrinker(Case test_case, JudgeOptions options, std::function<bool(const Case&)> fails);

  /// Simplifies until nothing more helps, or its time is spent.
  Case run();

  const Case& current() const { return current_; }
  /// Applies `change` to a copy of the current case, and keeps that if it is valid and fails.
  bool attempt(const std::function<void(Case&)>& change);
  bool exhausted() const;

 private:
  std::optional<Case> completed(Case candidate) const;

  Case current_;
  JudgeOptions options_;
  std::function<bool(const Case&)> fails_;
  int64_t successes_ = 0;
  Clock::time_point deadline_;
};

// The ways to simplify. Each change that they attempt makes the case strictly simpler.
void simplify_graph(Shrinker& shrinker);
void simplify_dtypes(Shrinker& shrinker);
void simplify_shapes(Shrinker& shrinker);
void simplify_attributes(Shrinker& shrinker);
void simplify_values(Shrinker& shrinker);

}  // namespace kernelgate
