#include "cli/speed_flags.h"

#include "kernelgate/spec/format.h"
#include "run/timing.h"

namespace kernelgate {

std::optional<SpeedGateOptions> speed_gate_of(const RunOptions& options, size_t workloads) {
  if (options.against.empty()) return std::nullopt;
  if (options.adapters.adapters.size() > 1) {
    throw InputError("--against compares one --adapter with another; run it once for each");
  }
  if (!options.baselines_to_write.empty()) {
    throw InputError(
        "a baseline records wrong results, not slow ones: write it without --against, and then "
        "give it as --baseline");
  }
  if (options.repeat.value_or(1) > kMaxBatchRuns) {
    throw InputError(
        format_text("with --against, --repeat gives the runs of one turn, which are at most {}",
                    kMaxBatchRuns));
  }
  const int rounds = options.rounds.value_or(kDefaultMostRounds);
  if (rounds < fewest_rounds(workloads)) {
    throw InputError(
        format_text("--rounds {}: this gate could never fail, since it takes {} rounds to be sure "
                    "of a slowdown in this selection",
                    rounds, fewest_rounds(workloads)));
  }
  return SpeedGateOptions{options.max_slowdown, options.require_decided, workloads, rounds,
                          options.repeat};
}

void name_sides(Subject& candidate, Subject& old) {
  candidate.name = candidate.session->name();
  old.name = old.session->name();
  if (old.name == candidate.name) old.name += " (old)";
}

std::string with_speed_flags(ShellCommand command, const RunOptions& options) {
  command.flag("--against", options.against);
  command.flag("--max-slowdown", format_number(options.max_slowdown));
  if (options.rounds) command.flag("--rounds", std::to_string(*options.rounds));
  return command.text() + (options.require_decided ? " --require-decided" : "");
}

}  // namespace kernelgate
