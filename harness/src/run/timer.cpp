#include "run/timer.h"

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/random.h"
#include "run/least_time.h"

namespace kernelgate {
namespace {

constexpr int64_t kLongWatchMs = 500;

}  // namespace

Batch draw_batch(const AnalyzedCase& test_case, const NamedTensors& own_inputs, int64_t runs,
                 uint64_t seed) {
  // Each request brings its inputs anew, so each needs a warm-up.
  Batch batch{.runs = runs, .inputs = draw_inputs(test_case, own_inputs, 1 + runs, seed)};
  if (runs > 1) batch.other = static_cast<int64_t>(random_below(random_bits(seed, 1), runs - 1));
  return batch;
}

Timer::Timer(Session& session, AnalyzedCase test_case, TimerOptions options)
    : session_(session), case_(std::move(test_case)), options_(std::move(options)) {
  case_.expect.clear();
}

std::vector<int64_t> Timer::run(const Batch& batch) {
  if (!takes_batches(session_)) return run_singly(batch);
  Reply reply = session_.call(case_, batch.inputs.tensors,
                              {1, batch.runs, batch.inputs.starts, batch.other, options_.watch_ms});
  unjudged_.emplace_back(batch.runs, reply);
  if (batch.other) {
    reply.outputs = std::move(reply.also_outputs);
    reply.later_outputs.clear();
    unjudged_.emplace_back(1 + *batch.other, reply);
  }
  return reply.times_ns;
}

/// A request for each run. The adapter's own warm-up would show it the inputs, so there is none.
std::vector<int64_t> Timer::run_singly(const Batch& batch) {
  std::vector<int64_t> times;
  for (int64_t run = 0; run < batch.runs; ++run) {
    const NamedTensors inputs = batch.inputs.of_run(case_, run);
    const bool is_judged = run == batch.runs - 1 || run == batch.other;
    Reply reply = session_.call(case_, inputs, {.watch_ms = is_judged ? options_.watch_ms : 0});
    times.insert(times.end(), reply.times_ns.begin(), reply.times_ns.end());
    const bool is_sound = reply.is_sound() && !why_impossible(case_, inputs, reply);
    if (is_sound && !is_judged) continue;
    reply.copy_outputs();
    unjudged_.emplace_back(run, std::move(reply));
    if (!is_sound) break;
  }
  return times;
}

std::optional<Trial> Timer::judge(const Batch& batch) {
  for (const auto& [run, reply] : std::exchange(unjudged_, {})) {
    std::optional<Trial> failure = judge_run(batch.inputs.of_run(case_, run), reply);
    if (!failure) continue;
    // They belong to inputs that are not the case's.
    failure->reply.outputs.clear();
    failure->reply.also_outputs.clear();
    failure->reply.later_outputs.clear();
    return failure;
  }
  return std::nullopt;
}

std::optional<Trial> Timer::judge_run(const NamedTensors& inputs, const Reply& reply) {
  Result result = options_.judges_values || !reply.is_sound()
                      ? judge_reply(case_, inputs, reply, options_.judge)
                      : blank_result(case_);
  if (result.verdict == Verdict::Pass || result.verdict == Verdict::Inconclusive) {
    const std::optional<std::string> impossible = why_impossible(case_, inputs, reply);
    has_judged_ |= options_.judges_values && result.verdict == Verdict::Pass &&
                   result.expectation == Expectation::Values;
    if (!impossible) return std::nullopt;
    set_fault(result, Fault::Timing, *impossible);
    result.diagnosis = "the clock stops before the work is done, or the work precedes its start";
  }
  look_for_late_work(session_, case_, inputs, result);
  if (result.fault != Fault::Timing) {
    result.message = "once its inputs had changed: " + result.message;
  }
  if (is_wrong_values(result.fault)) {
    result.diagnosis = format_text(
        "it was right on the case's own inputs, so it may keep a result or an input from an "
        "earlier call; only a constant input may be cached{}{}",
        result.diagnosis.empty() ? "" : ". Or: ", result.diagnosis);
  }
  return Trial{std::move(result), reply};
}

bool takes_batches(const Session& session) {
  return session.hello().features.contains("changing_inputs");
}

void look_for_late_work(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
                        Result& result) {
  if (!is_wrong_values(result.fault) || !takes_batches(session)) return;
  const Reply reply = session.call(test_case, inputs, {.watch_ms = kLongWatchMs});
  for (const ReportedFault& reported : reply.faults) {
    if (reported.fault != Fault::Timing) continue;
    set_fault(result, Fault::Timing, reported.message);
    result.diagnosis.clear();
  }
}

}  // namespace kernelgate
