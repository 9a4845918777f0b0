#include "run/failing_runs.h"

#include <algorithm>

#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

// Windows overlap by half, so they contain any fusion of half as many steps.
constexpr size_t kShortWindow = 16;
/// Contains a transformer's attention from its projections on.
constexpr size_t kLongWindow = 64;
constexpr size_t kWindowGrowth = kLongWindow / kShortWindow;

size_t hash_tensor(const Tensor& tensor) {
  return std::hash<std::string_view>()({tensor.data<char>(), tensor.byte_size()}) ^
         std::hash<std::string>()(format_type(tensor.type()));
}

enum class Outcome { Right, Wrong, Unverified };

class RunSearch {
 public:
  RunSearch(PartRunner& runner, const AnalyzedCase& whole, const NamedTensors& inputs,
            const StepEvidence& evidence, Result& result)
      : runner_(runner),
        whole_(whole),
        inputs_(inputs),
        evidence_(evidence),
        result_(result),
        is_excluded_(evidence.is_wrong),
        step_count_(whole.graph.steps.size()) {}

  void run() {
    const bool whole_fails = has_wrong_outputs(result_) && result_.culprit.empty();
    // Depth dilutes the error of one fusion, so even a graph that passes has its long windows run.
    size_t length = result_.verdict == Verdict::Pass ? kLongWindow : kShortWindow;
    const auto is_unexplained = [&] { return whole_fails && result_.failing_run.empty(); };
    for (size_t covered = 1; covered < step_count_ && (length <= kLongWindow || is_unexplained());
         covered = std::exchange(length, length * kWindowGrowth)) {
      scan(length, covered);
    }
    if (is_unexplained()) shorten(start_walk(), step_count_);
  }

 private:
  GraphWalk start_walk() const { return {runner_.session(), whole_, inputs_}; }

  /// Segments of up to `covered` steps have been verified whole.
  void scan(size_t length, size_t covered) {
    GraphWalk walk = start_walk();
    for (size_t first = 0; first < step_count_;) {
      const size_t last =
          std::find(is_excluded_.begin() + first, is_excluded_.end(), true) - is_excluded_.begin();
      const size_t count = std::min(length, last - first);
      size_t next = first + count == last ? last + 1 : first + length / 2;
      if (count > covered && count < step_count_) {
        if (runner_.is_exhausted()) return;
        walk.advance(first - walk.position());
        const Outcome outcome = verify_run(walk.ahead(count));
        // The remaining restarts are kept for windows of another length.
        if (has_lost_process_) return;
        if (outcome == Outcome::Wrong) next = shorten(walk, count);
      }
      first = next;
    }
  }

  Trial call_and_verify(const GraphPart& run) {
    Reply reply = runner_.call(run);
    has_lost_process_ = reply.kind == ReplyKind::Crash || reply.kind == ReplyKind::Timeout;
    if (evidence_.matches(run.test_case, reply)) return {{}, std::move(reply)};
    const JudgeOptions& options = runner_.options();
    Result result = verify_by_intervals(run.test_case, run.inputs, reply, options);
    return {complete_by_sampling(std::move(result), run.test_case, run.inputs, reply, options),
            std::move(reply)};
  }

  Outcome verify_run(const GraphPart& run) {
    if (runner_.is_exhausted()) return Outcome::Unverified;
    Trial trial = call_and_verify(run);
    if (trial.result.verdict == Verdict::Pass) return Outcome::Right;
    if (has_wrong_outputs(trial.result)) {
      trial.reply.copy_outputs();
      last_failure_ = std::move(trial);
      return Outcome::Wrong;
    }
    result_.unverified_runs.push_back(
        format_text("{}: {}", format_step_range(run.test_case.graph), trial.result.message));
    return Outcome::Unverified;
  }

  /// Bisects a failing run, records it, and returns the index after its last step.
  size_t shorten(GraphWalk start, size_t length) {
    const bool is_whole = length == step_count_;
    if (is_whole) last_failure_.reset();
    bool is_minimal = false;
    for (size_t cut = length / 2; cut > 0;) {
      if (cut >= length) {
        cut /= 2;
        continue;
      }
      const Outcome head = verify_run(start.ahead(length - cut));
      Outcome tail = Outcome::Unverified;
      if (head != Outcome::Wrong && !runner_.is_exhausted()) {
        GraphWalk later = start;
        later.advance(cut);
        tail = verify_run(later.ahead(length - cut));
        if (tail == Outcome::Wrong) start = std::move(later);
      }
      is_minimal = cut == 1 && head == Outcome::Right && tail == Outcome::Right;
      if (head == Outcome::Wrong || tail == Outcome::Wrong) {
        length -= cut;
      } else {
        cut /= 2;
      }
    }
    record_run(start.ahead(length), is_minimal);
    std::fill_n(is_excluded_.begin() + start.position(), length, true);
    return start.position() + length;
  }

  void record_run(const GraphPart& run, bool is_minimal) {
    if (last_failure_) {
      runner_.report_wrong_part(run, last_failure_->reply);
      if (!is_failure(result_.verdict)) copy_verdict(last_failure_->result, result_);
    }
    std::vector<std::string> names;
    for (const Step& step : run.test_case.graph.steps) {
      if (names.empty() || names.back() != step_name(step)) names.push_back(step_name(step));
    }
    if (result_.failing_run.empty()) {
      result_.failing_run = std::move(names);
      result_.failing_run_is_minimal = is_minimal;
    } else {
      result_.other_failing_runs.push_back(std::move(names));
    }
  }

  PartRunner& runner_;
  const AnalyzedCase& whole_;
  const NamedTensors& inputs_;
  const StepEvidence& evidence_;
  Result& result_;
  std::vector<bool> is_excluded_;  ///< Steps that are wrong alone, or in a failing run.
  size_t step_count_;
  std::optional<Trial> last_failure_;
  bool has_lost_process_ = false;  ///< In the last call.
};

}  // namespace

void StepEvidence::add_outputs(const NamedTensors& outputs) {
  for (const auto& [name, output] : outputs) output_hashes[name] = hash_tensor(output);
}

bool StepEvidence::matches(const AnalyzedCase& graph, const Reply& reply) const {
  const auto has_same_bits = [&](const std::string& name) {
    return reply.outputs.contains(name) && output_hashes.contains(name) &&
           hash_tensor(reply.outputs.at(name)) == output_hashes.at(name);
  };
  return reply.is_sound() && reply.later_outputs.empty() &&
         std::ranges::all_of(graph.output_names(), has_same_bits);
}

void find_failing_runs(PartRunner& runner, const AnalyzedCase& whole, const NamedTensors& inputs,
                       const StepEvidence& evidence, Result& result) {
  RunSearch(runner, whole, inputs, evidence, result).run();
}

std::string format_step_range(const Graph& graph) {
  const std::string& first = step_name(graph.steps.front());
  const std::string& last = step_name(graph.steps.back());
  return first == last ? first : format_text("{} to {}", first, last);
}

}  // namespace kernelgate
