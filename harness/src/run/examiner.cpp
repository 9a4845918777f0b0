#include "run/examiner.h"

#include <algorithm>

#include "kernelgate/spec/format.h"
#include "run/benchmark.h"
#include "run/least_time.h"
#include "run/timing.h"

namespace kernelgate {
namespace {

bool same_outputs(const NamedTensors& a, const NamedTensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    return x.first == y.first && same_bits(x.second, y.second);
  });
}

bool is_among(const AnalyzedCase& test_case, const Suite* suite) {
  return suite != nullptr && std::less_equal<>()(suite->data(), &test_case) &&
         std::less<>()(&test_case, suite->data() + suite->size());
}

void discredit(Result& result, const std::string& op, const Acceptance& acceptance) {
  if (acceptance.answer == Acceptance::Answer::Unsupported) {
    result.verdict = Verdict::Unsupported;
    result.message =
        format_text("the adapter supports no valid call of {}, so a rejection shows nothing", op);
  } else {
    result.verdict = Verdict::Fail;
    result.fault = Fault::UnexpectedError;
    result.message = format_text("the call was rejected, but so is every valid call of {} ({})", op,
                                 acceptance.example);
  }
}

}  // namespace

Examiner::Examiner(Session& session, ExaminerOptions options)
    : session_(session),
      options_(std::move(options)),
      valid_calls_(options_.suite),
      isolator_(session) {}

Trial Examiner::examine(const AnalyzedCase& test_case, const NamedTensors& inputs,
                        const Trial* passed) {
  const Clock::time_point start = Clock::now();
  Trial trial = examine_in(session_, test_case, inputs, passed);
  if (is_among(test_case, options_.suite) && !why_unsupported(session_.hello(), test_case)) {
    isolator_.remember(test_case, Clock::now() - start, trial.reply.first_of_process);
  }
  return trial;
}

Trial Examiner::examine_in(Session& session, const AnalyzedCase& test_case,
                           const NamedTensors& inputs, const Trial* passed) {
  // Asked first, since an invalid call may leave the process unfit for valid ones.
  const std::optional<std::string> doubted = doubted_op(test_case);
  Trial trial = options_.benchmark && test_case.expects_values()
                    ? benchmark(session, test_case, inputs,
                                {judge_options(), options_.repeat, options_.baseline})
                    : repeat(session, test_case, inputs, passed);
  if (test_case.expects_values() && trial.reply.kind == ReplyKind::Result) {
    valid_calls_.note_accepted(test_case);
  }
  Result& result = trial.result;
  if (doubted && result.verdict == Verdict::Pass && trial.reply.kind == ReplyKind::Rejected) {
    discredit(result, *doubted, valid_calls_.ask(session_, *doubted));
  }
  apply_left_out(result);
  result.adapter = session_.name();
  result.log = trial.reply.log;
  return trial;
}

Trial Examiner::call_and_judge(Session& session, const AnalyzedCase& test_case,
                               const NamedTensors& inputs, const Trial* passed,
                               const Repetition& repetition) {
  Reply reply = session.call(test_case, inputs, repetition);
  const bool known_right = passed != nullptr && test_case.expects_values() && reply.is_sound() &&
                           reply.later_outputs.empty() &&
                           same_outputs(reply.outputs, passed->reply.outputs);
  if (known_right) return {passed->result, std::move(reply)};
  return judge(session, test_case, inputs, std::move(reply), options_.hooks);
}

Trial Examiner::judge(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
                      Reply reply, const SearchHooks& hooks) {
  const JudgeOptions options = judge_options();
  const PartRunner runner(session, options, hooks, get_repetition());
  if (test_case.is_model() && reply.is_sound()) {
    return judge_model(runner, test_case, inputs, std::move(reply));
  }
  Trial trial{judge_reply(test_case, inputs, reply, options), std::move(reply)};
  if (!is_failure(trial.result.verdict) && !test_case.graph.gradient &&
      may_search_steps(test_case, trial.result)) {
    search_steps(runner, test_case, inputs, trial);
  }
  return trial;
}

void Examiner::name_culprits(const AnalyzedCase& test_case, const NamedTensors& inputs,
                             Trial& trial) {
  if (!may_search_steps(test_case, trial.result)) return;
  const JudgeOptions options = judge_options();
  search_steps({session_, options, options_.hooks, get_repetition()}, test_case, inputs, trial);
}

Repetition Examiner::get_repetition() const {
  return {.calls = std::max<int64_t>(kDefaultCallCount, options_.repeat.value_or(1))};
}

Trial Examiner::repeat(Session& session, const AnalyzedCase& test_case, const NamedTensors& inputs,
                       const Trial* passed) {
  Trial trial = call_and_judge(session, test_case, inputs, passed, get_repetition());
  std::vector<int64_t> times = trial.reply.times_ns;
  // A benchmark's times get quoted, so only values that were judged right have one.
  bool timed = !options_.benchmark && !why_impossible(test_case, inputs, trial.reply);
  for (int run = 1; run < options_.repeat.value_or(1) && trial.result.verdict == Verdict::Pass;
       ++run) {
    if (run == 1) trial.reply.copy_outputs();
    Trial again = call_and_judge(session, test_case, inputs, &trial, {});
    if (again.result.verdict != Verdict::Pass) {
      again.reply.first_of_process = trial.reply.first_of_process;
      trial = std::move(again);
      break;
    }
    timed = timed && !why_impossible(test_case, inputs, again.reply);
    times.insert(times.end(), again.reply.times_ns.begin(), again.reply.times_ns.end());
  }
  trial.result.bytes = static_cast<int64_t>(total_bytes(inputs) + total_bytes(trial.reply.outputs));
  timed = timed && trial.result.fault != Fault::Timing;
  trial.result.time = timed ? summarize_times(std::move(times)) : std::nullopt;
  return trial;
}

std::optional<std::string> Examiner::doubted_op(const AnalyzedCase& test_case) {
  if (test_case.expects_values() || why_unsupported(session_.hello(), test_case)) {
    return std::nullopt;
  }
  for (const std::string& op : test_case.ops()) {
    if (valid_calls_.ask(session_, op).answer != Acceptance::Answer::Accepts) return op;
  }
  return std::nullopt;
}

Isolation Examiner::isolate(const AnalyzedCase& test_case, const NamedTensors& inputs,
                            const Reply& failed) {
  // Judging and explaining a failure costs more than the call, so the same one is not judged again.
  NamedTensors wrong;
  const bool by_values = failed.is_sound() && failed.later_outputs.empty() &&
                         test_case.expects_values() && !options_.benchmark && !options_.repeat;
  for (const auto& [name, output] : failed.outputs) {
    if (by_values) wrong.emplace(name, output.copy());
  }
  return isolator_.isolate(test_case, failed.first_of_process, [&](Session& session) {
    if (!by_values) {
      return is_failure(examine_in(session, test_case, inputs, nullptr).result.verdict);
    }
    Reply reply = session.call(test_case, inputs, get_repetition());
    if (reply.kind == ReplyKind::Result && same_outputs(reply.outputs, wrong)) return true;
    return is_failure(judge(session, test_case, inputs, std::move(reply), {}).result.verdict);
  });
}

}  // namespace kernelgate
