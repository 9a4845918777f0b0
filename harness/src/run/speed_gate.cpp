#include "run/speed_gate.h"

#include <algorithm>
#include <array>
#include <bit>

#include "kernelgate/reports/console.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"
#include "process/signals.h"
#include "run/evidence.h"
#include "run/text_hash.h"
#include "run/timer.h"
#include "run/timing.h"

namespace kernelgate {
namespace {

constexpr size_t kNew = 0;
constexpr size_t kOld = 1;
template <typename T>
using Both = std::array<T, 2>;

/// Enough to judge a kernel on changing inputs, and to size its first turn.
constexpr int kRunsBeforeTurns = 2;
/// The least that has the SDKs copy outputs as the clock stops. A longer one would part the turns.
constexpr int64_t kTurnWatchMs = 1;

/// A workload that both sides have a time for.
struct Contest {
  size_t index = 0;  ///< Among the cases.
  Slowdown slowdown;
  Both<std::vector<int64_t>> times;
  unsigned pairs = 0;  ///< Of turns, so far.
  bool is_open = true;
};

/// Where the first rounds leave it unclear, each further one measures for longer.
int pairs_in_round(int round) { return round < 8 ? 1 : round < 24 ? 3 : 5; }

/// ABBA BAAB…, the Thue–Morse sequence: it cancels a drift, and has no period that a noisy
/// neighbour could share.
Both<size_t> order_of_pair(unsigned pair) {
  return std::popcount(pair) % 2 == 0 ? Both<size_t>{kNew, kOld} : Both<size_t>{kOld, kNew};
}

double median_ns(const std::vector<int64_t>& times) {
  return static_cast<double>(
      std::max<int64_t>(summarize_times(times).value_or(Timing{}).median, 1));
}

std::string why_untimed(const std::string& adapter, const Result& result) {
  if (result.verdict == Verdict::Unsupported) return adapter + " does not support it";
  if (result.verdict == Verdict::Pass) return adapter + " gives no time for it";
  return format_text("its verdict on {} is {}", adapter, name_of(result.verdict));
}

class SpeedGate {
 public:
  SpeedGate(Subject& candidate, Subject& old, const CaseList& cases, const SpeedGateOptions& gate,
            const RunnerOptions& options)
      : subjects_{&candidate, &old}, cases_(cases), gate_(gate), options_(options) {}

  bool run() && {
    const bool complete = judge_cases() && take_rounds();
    for (const Contest& contest : contests_) {
      if (contest.is_open) leave_uncompared(contest.index, "the run ended early");
    }
    for (std::optional<Result>& result : subjects_[kOld]->results) {
      if (!result) continue;
      result->standing.reset();
      result->reason.clear();
      if (falls_short(result->verdict)) result->standing = Standing::Against;
    }
    return complete;
  }

 private:
  Result& result_of(size_t side, size_t index) { return subjects_[side]->results[index].value(); }

  bool judge_cases() {
    ProgressMeter progress(2 * cases_.size());
    const RunnerOptions lenient{.retry = false, .rerun = options_.rerun};
    for (const size_t side : {kNew, kOld}) {
      subjects_[side]->examiner.repeat = kRunsBeforeTurns;
      if (!run_in_turns({subjects_[side], 1}, cases_, 1, side == kNew ? options_ : lenient,
                        progress)) {
        return false;
      }
    }
    for (size_t index = 0; index < cases_.size(); ++index) enter(index);
    return true;
  }

  void enter(size_t index) {
    if (!cases_[index]->expects_values() ||
        (result_of(kNew, index).verdict == Verdict::Unsupported &&
         result_of(kOld, index).verdict == Verdict::Unsupported)) {
      return;
    }
    for (const size_t side : {kNew, kOld}) {
      const Result& result = result_of(side, index);
      if (!result.time) return leave_uncompared(index, why_untimed(subjects_[side]->name, result));
    }
    contests_.push_back({index, Slowdown(gate_.max_slowdown, gate_.workloads, gate_.most_rounds)});
  }

  bool take_rounds() {
    ProgressMeter progress(contests_.size());
    const auto is_open = [](const Contest& contest) { return contest.is_open; };
    try {
      for (int round = 0; std::any_of(contests_.begin(), contests_.end(), is_open); ++round) {
        if (!take_round(round, progress)) return false;
      }
      return true;
    } catch (const Interrupted&) {
      return false;
    } catch (const std::exception& error) {
      subjects_[side_in_hand_]->stopped = error.what();
      return false;
    }
  }

  /// A process can be slow for all its life, by where its memory happens to lie. So each round has
  /// processes of its own, and counts once however long it measures.
  bool take_round(int round, ProgressMeter& progress) {
    Both<std::unique_ptr<Session>> sessions;
    for (const size_t side : {kNew, kOld}) {
      side_in_hand_ = (side + round) % 2;
      const Session& model = *subjects_[side_in_hand_]->session;
      sessions[side_in_hand_] = std::make_unique<Session>(model.launch(), model.options());
      sessions[side_in_hand_]->pause();
    }
    for (Contest& contest : contests_) {
      if (!contest.is_open) continue;
      progress.show(format_text("round {}: {}", round + 1, cases_[contest.index]->id));
      measure(contest, sessions, pairs_in_round(round));
      if (contest.is_open && !contest.slowdown.needs_more()) conclude(contest);
      if (contest.is_open) continue;
      const bool breaks = breaks_gate(result_of(kNew, contest.index));
      progress.advance(1, breaks ? 1 : 0);
      if (breaks && options_.fail_fast) return false;
    }
    return true;
  }

  /// Adds a round to the contest, or closes it if a side fails.
  void measure(Contest& contest, const Both<std::unique_ptr<Session>>& sessions, int pairs) {
    const AnalyzedCase& test_case = *cases_[contest.index];
    const NamedTensors inputs = materialize_inputs(test_case);
    const auto timer_of = [&](size_t side) {
      // The old side's values have been judged once, and are not on trial.
      const bool judges_values = side == kNew && !time_of(side, contest).known_failure;
      return Timer(*sessions[side], test_case, {judge_options(side), kTurnWatchMs, judges_values});
    };
    Both<Timer> timers{timer_of(kNew), timer_of(kOld)};
    const int64_t runs = gate_.runs.value_or(
        runs_of_turn(std::max(time_of(kNew, contest).median, time_of(kOld, contest).median),
                     result_of(kNew, contest.index).bytes));
    std::vector<double> ratios(pairs);
    for (double& ratio : ratios) {
      const Batch batch =
          draw_batch(test_case, inputs, runs, random_bits(text_hash(test_case.id), contest.pairs));
      Both<std::vector<int64_t>> times;
      for (const size_t side : order_of_pair(contest.pairs++)) {
        side_in_hand_ = side;
        times[side] = timers[side].run(batch);
        sessions[side]->pause();
      }
      // Only now, so that nothing comes between the two turns.
      for (const size_t side : {kNew, kOld}) {
        side_in_hand_ = side;
        std::optional<Trial> failure = timers[side].judge(batch);
        sessions[side]->pause();
        if (failure) return forfeit(contest, side, std::move(*failure));
        contest.times[side].insert(contest.times[side].end(), times[side].begin(),
                                   times[side].end());
      }
      ratio = median_ns(times[kNew]) / median_ns(times[kOld]);
    }
    contest.slowdown.add_round(median_ratio(ratios));
    for (const size_t side : {kNew, kOld}) {
      Timing& time = time_of(side, contest);
      const bool known_failure = time.known_failure;
      time = summarize_times(contest.times[side]).value_or(time);
      time.known_failure = known_failure;
    }
  }

  void forfeit(Contest& contest, size_t side, Trial failure) {
    contest.is_open = false;
    const Subject& subject = *subjects_[side];
    Result& result = result_of(side, contest.index);
    result = std::move(failure.result);
    result.adapter = subject.name;
    result.log = failure.reply.log;
    if (subject.baseline) apply_baseline(*subject.baseline, *cases_[contest.index], result);
    keep_evidence(side, contest.index);
    leave_uncompared(contest.index, why_untimed(subject.name, result));
  }

  void conclude(Contest& contest) {
    contest.is_open = false;
    Result& result = result_of(kNew, contest.index);
    SpeedCheck& check = result.speed.emplace(contest.slowdown.check());
    check.against = subjects_[kOld]->name;
    const bool is_slower = check.outcome == SpeedOutcome::Slower;
    if (!is_slower && !(check.outcome == SpeedOutcome::Undecided && gate_.require_decided)) return;

    const std::string known = result.verdict == Verdict::Pass
                                  ? ""
                                  : "\nits values are a known failure: " + result.message;
    result.verdict = is_slower ? Verdict::Fail : Verdict::Inconclusive;
    result.fault = is_slower ? std::optional(Fault::Slower) : std::nullopt;
    result.message = speed_in_words(check) + known;
    result.diagnosis.clear();
    result.mismatches.clear();
    // A baseline knows wrong results and no slow ones. Its scope still holds.
    if (subjects_[kNew]->baseline && result.standing != Standing::Advisory &&
        result.standing != Standing::OutOfScope) {
      result.standing = Standing::Regression;
    }
    keep_evidence(kNew, contest.index);
  }

  void keep_evidence(size_t side, size_t index) {
    const Subject& subject = *subjects_[side];
    const AnalyzedCase& test_case = *cases_[index];
    Result& result = result_of(side, index);
    result.rerun = options_.rerun(subject, test_case, result);
    result.definition = brief_definition(test_case);
    if (side == kOld || options_.save.empty() || !is_failure(result.verdict)) return;
    save_failure(options_.save / safe_file_name(subject.name), test_case,
                 materialize_inputs(test_case), {}, judge_options(side), subject.examiner.suite);
  }

  void leave_uncompared(size_t index, std::string why) {
    result_of(kNew, index).speed = SpeedCheck{.against = subjects_[kOld]->name,
                                              .max_slowdown = gate_.max_slowdown,
                                              .why_not = std::move(why)};
  }

  Timing& time_of(size_t side, const Contest& contest) {
    return result_of(side, contest.index).time.value();
  }

  JudgeOptions judge_options(size_t side) const {
    return Examiner(*subjects_[side]->session, subjects_[side]->examiner).judge_options();
  }

  Both<Subject*> subjects_;
  const CaseList& cases_;
  const SpeedGateOptions& gate_;
  const RunnerOptions& options_;
  std::vector<Contest> contests_;
  size_t side_in_hand_ = kNew;  ///< To blame if something throws.
};

}  // namespace

bool run_speed_gate(Subject& candidate, Subject& old, const CaseList& cases,
                    const SpeedGateOptions& gate, const RunnerOptions& options) {
  return SpeedGate(candidate, old, cases, gate, options).run();
}

bool compared_something(const Subject& candidate, const Subject& old, const CaseList& selected,
                        const CaseList& cases) {
  const auto was_compared = [](const std::optional<Result>& result) {
    return result && result->speed && result->speed->outcome != SpeedOutcome::NotCompared;
  };
  const auto both_declare = [&](const AnalyzedCase* test_case) {
    return test_case->expects_values() &&
           !why_unsupported(candidate.session->hello(), *test_case) &&
           !why_unsupported(old.session->hello(), *test_case);
  };
  return std::any_of(candidate.results.begin(), candidate.results.end(), was_compared) ||
         (std::none_of(cases.begin(), cases.end(), both_declare) &&
          std::any_of(selected.begin(), selected.end(), both_declare));
}

}  // namespace kernelgate
