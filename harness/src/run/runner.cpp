#include "run/runner.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <new>
#include <utility>

#include "process/signals.h"
#include "run/evidence.h"
#include "run/workers.h"

namespace kernelgate {
namespace {

class Runner {
 public:
  Runner(std::span<Subject> subjects, const CaseList& cases, const RunnerOptions& options,
         ProgressMeter& progress)
      : subjects_(subjects), cases_(cases), options_(options), progress_(progress) {}

  /// Takes cases until none is left. The first worker uses the subjects' own sessions.
  void work(int worker) {
    std::deque<Session> sessions;
    std::deque<Examiner> examiners;
    for (Subject& subject : subjects_) {
      guarded(subject, [&] {
        Session& first = *subject.session;
        ExaminerOptions options = subject.examiner;
        options.hooks = search_hooks(subject);
        examiners.emplace_back(
            worker == 0 ? first : sessions.emplace_back(first.launch(), first.options()), options);
      });
    }
    for (size_t index = 0; !ended_ && (index = next_++) < cases_.size();) {
      run_case(index, examiners);
    }
  }

  bool ended_early() const { return ended_; }

 private:
  /// Takes the step unless the run has ended, and ends the run if it throws.
  template <typename Step>
  void guarded(Subject& subject, const Step& step) {
    if (caught_signal() != 0) ended_ = true;
    if (ended_) return;
    try {
      step();
    } catch (const Interrupted&) {
      ended_ = true;
    } catch (const WriteError& error) {
      const std::lock_guard lock(mutex_);
      subject.write_error = error.what();
      ended_ = true;
    } catch (const std::bad_alloc&) {
      stop(subject, "out of memory; a lower --max-memory names the cases that are too large");
    } catch (const std::exception& error) {
      stop(subject, error.what());
    }
  }

  void stop(Subject& subject, const std::string& why) {
    const std::lock_guard lock(mutex_);
    if (!subject.stopped) subject.stopped = why;
    ended_ = true;
  }

  void save(const Subject& subject, const AnalyzedCase& test_case, const NamedTensors& inputs,
            const Reply& reply) const {
    if (options_.save.empty()) return;
    save_failure(options_.save / safe_file_name(subject.name), test_case, inputs, reply,
                 {subject.examiner.allowances, subject.session->options().max_memory},
                 subject.examiner.suite);
  }

  SearchHooks search_hooks(const Subject& subject) {
    return {[this](const GraphPart& part) { progress_.show(part.test_case.id); },
            [this, &subject](const GraphPart& part, const Reply& reply) {
              save(subject, part.test_case, part.inputs, reply);
            }};
  }

  void run_case(size_t index, std::deque<Examiner>& examiners) {
    const AnalyzedCase& test_case = *cases_[index];
    progress_.show(test_case.id);
    std::optional<NamedTensors> inputs;
    const NamedTensors none;
    std::optional<Trial> strict_pass;  // Right under any allowances.
    for (size_t i = 0; i < subjects_.size(); ++i) {
      Subject& subject = subjects_[i];
      guarded(subject, [&] {
        const bool sent = !why_unsupported(examiners[i].session().hello(), test_case);
        if (sent && !inputs) inputs = materialize_inputs(test_case);
        const NamedTensors& given = sent ? *inputs : none;
        Trial trial = examiners[i].examine(test_case, given, strict_pass ? &*strict_pass : nullptr);
        if (!strict_pass && i + 1 < subjects_.size() && trial.result.verdict == Verdict::Pass &&
            subject.examiner.allowances.empty()) {
          strict_pass = trial;
        }
        record(subject, examiners[i], index, given, trial);
      });
    }
  }

  void record(Subject& subject, Examiner& examiner, size_t index, const NamedTensors& inputs,
              Trial& trial) {
    const AnalyzedCase& test_case = *cases_[index];
    trial.result.adapter = subject.name;
    // Kept at once, so that an interrupted retry does not lose it.
    Result& result = subject.results[index].emplace(std::move(trial.result));
    if (subject.baseline) apply_baseline(*subject.baseline, test_case, result);
    const bool fell_short = falls_short(result.verdict);
    const bool breaks = breaks_gate(result);
    progress_.advance(1, breaks ? 1 : 0);
    if (fell_short || breaks) result.rerun = options_.rerun(subject, test_case, result);
    if (fell_short) result.definition = brief_definition(test_case);
    if (is_failure(result.verdict)) {
      // The failing parts of a model are saved, and stand for all of its weights.
      const bool by_parts =
          test_case.is_model() && !(result.culprit.empty() && result.failing_run.empty());
      if (!by_parts) save(subject, test_case, inputs, trial.reply);
      const bool is_news = result.standing != Standing::KnownFailure;
      const bool searches = result.standing != Standing::Flaky &&
                            may_search_steps(test_case, result) &&
                            (is_news || tracks_wrong_steps(*subject.baseline, test_case));
      if (searches) trial.reply.copy_outputs();
      if (is_news && options_.retry && !by_parts) {
        result.isolation = examiner.isolate(test_case, inputs, trial.reply);
        result.rerun = options_.rerun(subject, test_case, result);
      }
      if (searches) {
        trial.result = result;
        examiner.name_culprits(test_case, inputs, trial);
        result = std::move(trial.result);
        if (subject.baseline) apply_baseline(*subject.baseline, test_case, result);
      }
    }
    // What makes a case flaky, such as a stray write, may have spoilt the process for the next.
    if (result.standing == Standing::Flaky) examiner.session().stop();
    if (breaks_gate(result) && options_.fail_fast) ended_ = true;
  }

  std::span<Subject> subjects_;
  const CaseList& cases_;
  const RunnerOptions& options_;
  ProgressMeter& progress_;
  std::atomic<size_t> next_{0};
  std::atomic<bool> ended_{false};
  std::mutex mutex_;
};

bool replaces(const Result& later, const Result& earlier) {
  if (earlier.verdict != Verdict::Pass) return false;
  if (later.verdict != Verdict::Pass) return true;
  return later.time && earlier.time && later.time->median < earlier.time->median;
}

}  // namespace

bool run_cases(std::span<Subject> subjects, const CaseList& cases, const RunnerOptions& options,
               ProgressMeter& progress) {
  for (Subject& subject : subjects) subject.results.resize(cases.size());
  Runner runner(subjects, cases, options, progress);
  const auto workers = static_cast<int>(std::clamp<size_t>(cases.size(), 1, options.jobs));
  run_workers(workers, [&](int worker) { runner.work(worker); });
  return !runner.ended_early();
}

bool run_in_turns(std::span<Subject> subjects, const CaseList& cases, int rounds,
                  const RunnerOptions& options, ProgressMeter& progress) {
  for (int round = 0; round < rounds; ++round) {
    for (Subject& subject : subjects) {
      std::vector<std::optional<Result>> earlier = std::exchange(subject.results, {});
      const bool complete = run_cases({&subject, 1}, cases, options, progress);
      for (size_t i = 0; i < earlier.size(); ++i) {
        std::optional<Result>& later = subject.results[i];
        if (!later || !replaces(*later, *earlier[i])) later = std::move(earlier[i]);
      }
      if (!complete) return false;
      subject.session->stop();
    }
  }
  return true;
}

}  // namespace kernelgate
