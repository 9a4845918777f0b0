#include "run/benchmark.h"

#include "gate/baseline.h"
#include "kernelgate/spec/random.h"
#include "run/least_time.h"
#include "run/text_hash.h"
#include "run/timer.h"
#include "run/timing.h"

namespace kernelgate {
namespace {

/// Only wrong outputs leave a time that means something, and a process that is fit to go on.
bool is_known_to_be_wrong(const AnalyzedCase& test_case, const Trial& trial,
                          const Baseline* baseline) {
  if (baseline == nullptr || !falls_short(trial.result.verdict) || !trial.reply.is_sound() ||
      trial.result.fault == Fault::Timing) {
    return false;
  }
  Result result = trial.result;
  apply_baseline(*baseline, test_case, result);
  return result.standing == Standing::KnownFailure || result.standing == Standing::Flaky;
}

}  // namespace

Trial benchmark(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
                const BenchmarkOptions& options) {
  TimerOptions timer_options{.judge = options.judge};
  const Clock::time_point start = Clock::now();
  Reply reply = session.call(test_case, inputs,
                             {.watch_ms = timer_options.watch_ms, .calls = kDefaultCallCount});
  const std::chrono::nanoseconds round_trip = Clock::now() - start;
  Trial first{judge_reply(test_case, inputs, reply, options.judge), std::move(reply)};
  Result& result = first.result;
  const uint64_t bytes = total_bytes(inputs) + total_bytes(first.reply.outputs);
  result.bytes = static_cast<int64_t>(bytes);
  first.reply.copy_outputs();
  look_for_late_work(session, test_case, inputs, result);
  const bool known_failure = is_known_to_be_wrong(test_case, first, options.baseline);
  if ((result.verdict != Verdict::Pass && !known_failure) ||
      result.expectation != Expectation::Values || first.reply.times_ns.empty()) {
    return first;
  }
  if (test_case.analysis.unjudgeable_step || test_case.analysis.refusal) {
    if (!known_failure) {
      result.message = "not timed, as its result could not be judged on other inputs";
    }
    return first;
  }

  timer_options.judges_values = !known_failure;
  Timer timer(session, test_case, timer_options);
  const int64_t first_ns = first.reply.times_ns.front();
  TimingPlan plan(
      first_ns,
      takes_batches(session) ? run_overhead_ns(result.bytes) : round_trip.count() - first_ns,
      options.runs);
  std::vector<int64_t> times;
  uint64_t seed = random_bits(options.seed, text_hash(test_case.id));
  while (const std::optional<int64_t> runs = plan.next(times)) {
    seed = random_bits(seed, 0);
    const Batch batch = draw_batch(test_case, inputs, *runs, seed);
    const std::vector<int64_t> more = timer.run(batch);
    if (std::optional<Trial> failure = timer.judge(batch)) {
      if (known_failure) return first;
      failure->reply.first_of_process = first.reply.first_of_process;
      return std::move(*failure);
    }
    if (more.empty()) break;
    times.insert(times.end(), more.begin(), more.end());
  }
  if (!known_failure && !timer.has_judged()) {
    result.message = "not timed, as other inputs could not tell right from wrong";
    return first;
  }
  result.time = summarize_times(std::move(times));
  if (!result.time) return first;
  result.time->known_failure = known_failure;
  // It was a view, or a copy that was left out, so it has no rate.
  if (result.time->median < least_time_ns(bytes, first.reply.cpus)) result.bytes = 0;
  return first;
}

}  // namespace kernelgate
