#include "run/isolator.h"

namespace kernelgate {
namespace {

// An op's first failures are always looked into, and more of them while that has cost little.
constexpr int kFailuresPerOp = 2;
constexpr Seconds kRetryTimePerOp{1};
constexpr Seconds kSearchTimePerOp{5};

/// A race that spoils one call in 20 goes unseen for so many once in 28,000 times.
constexpr int kMaxRepeats = 200;
constexpr Seconds kRepeatTime{3};
constexpr Seconds kReplayTime{3};

/// That race spoils three calls in a row once in 8,000 times.
bool keeps_failing(Session& session, const Isolator::Attempt& fails) {
  for (int repeat = 0; repeat < 3; ++repeat) {
    if (!fails(session)) return false;
  }
  return true;
}

}  // namespace

bool Isolator::Budget::is_spent(Seconds limit) const {
  return count >= kFailuresPerOp && time >= limit;
}

void Isolator::remember(const AnalyzedCase& test_case, Seconds time, bool first_of_process) {
  if (first_of_process) {
    history_.clear();
    history_time_ = {};
  }
  // Whatever they took, the case that may have failed and the one before it are kept.
  for (; history_.size() > 1 && history_time_ > kReplayTime; history_.pop_front()) {
    history_time_ -= history_.front().time;
  }
  history_.push_back({&test_case, time});
  history_time_ += time;
}

Isolation Isolator::isolate(const AnalyzedCase& test_case, bool first_of_process,
                            const Attempt& fails) {
  OpRecord& op = ops_[test_case.graph.steps.back().op];
  try {
    // Outside the budget, so that what the process goes through does not depend on the clock.
    const bool survived = session_.is_running();
    const bool persists = survived && keeps_failing(session_, fails);
    const bool went_away = survived && !persists;
    if (first_of_process) return went_away ? Isolation::Intermittent : Isolation::StandsAlone;
    if (!went_away && op.retries.is_spent(kRetryTimePerOp)) return Isolation::NotTried;

    const Clock::time_point start = Clock::now();
    std::optional<Session> fresh;
    start_fresh(fresh);
    if (fails(*fresh)) {
      if (went_away) return Isolation::Intermittent;
      op.retries = {op.retries.count + 1, op.retries.time + (Clock::now() - start)};
      return Isolation::StandsAlone;
    }
    session_.stop();
    if (op.searches.is_spent(kSearchTimePerOp)) {
      return persists ? Isolation::DependsOnEarlierCases : op.last_found;
    }
    op.last_found = search(*fresh, test_case, persists, fails);
    op.searches = {op.searches.count + 1, op.searches.time + (Clock::now() - start)};
    return op.last_found;
  } catch (const AdapterDidNotStart&) {
    return Isolation::NotTried;  // The failure still counts, and the next case ends the run.
  }
}

void Isolator::start_fresh(std::optional<Session>& fresh) {
  // A second process leaves the history of the first the same, whichever failures are retried.
  try {
    fresh.emplace(session_.launch(), session_.options());
  } catch (const AdapterDidNotStart&) {
    session_.stop();  // Its device may admit one process at a time.
    fresh.emplace(session_.launch(), session_.options());
  }
}

/// For a case that has just passed in `fresh`. Only evidence lays the blame on earlier cases.
Isolation Isolator::search(Session& fresh, const AnalyzedCase& test_case, bool persists,
                           const Attempt& fails) {
  const Clock::time_point deadline = deadline_after(kRepeatTime);
  for (int repeat = 0; repeat < kMaxRepeats && Clock::now() < deadline; ++repeat) {
    if (!fails(fresh)) continue;
    // A case that spoils its own process fails from then on.
    const bool spoilt = fresh.is_running() && keeps_failing(fresh, fails);
    return spoilt ? Isolation::DependsOnEarlierCases : Isolation::Intermittent;
  }
  if (persists) return Isolation::DependsOnEarlierCases;
  for (int replay = 0; replay < 2; ++replay) {
    if (!fails_after_history(fresh, test_case, fails)) return Isolation::Intermittent;
  }
  return Isolation::DependsOnEarlierCases;
}

bool Isolator::fails_after_history(Session& fresh, const AnalyzedCase& test_case,
                                   const Attempt& fails) {
  fresh.stop();
  for (const PastCase& past : history_) {
    if (past.test_case == &test_case) break;
    fresh.call(*past.test_case, materialize_inputs(*past.test_case), {.calls = kDefaultCallCount});
  }
  return fails(fresh);
}

}  // namespace kernelgate
