#include "cli/gate_files.h"

#include <algorithm>

#include "cli/output.h"
#include "gate/baseline_file.h"
#include "gate/derive.h"
#include "kernelgate/reports/console.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"
#include "run/progress.h"
#include "run/text_hash.h"

namespace kernelgate {
namespace {

/// The adapter that the baseline names; failing that, where each has one, that in its position.
size_t owner_of(const Baseline& baseline, size_t position, const RunOptions& options) {
  const std::vector<std::string>& adapters = options.adapters.adapters;
  const auto named = std::find(adapters.begin(), adapters.end(), baseline.adapter);
  if (named != adapters.end()) return named - adapters.begin();
  if (options.baselines.size() == adapters.size()) return position;
  throw InputError(
      format_text("{}: cannot tell which adapter this baseline is for; give one --baseline for "
                  "each --adapter, in the same order, or set its \"adapter\" to an --adapter value",
                  options.baselines[position]));
}

/// A file that cannot be read is not replaced: it may hold someone's reasons.
std::optional<Baseline> predecessor_of(const GateFiles& files, const KnownOps& ops) {
  return holds_data(files.path_to_write) ? load_baseline(files.path_to_write, ops) : files.baseline;
}

void require_unshared(const std::vector<GateFiles>& all, const GateFiles& own) {
  for (const GateFiles& other : all) {
    if (&other == &own) continue;
    for (const std::string& path : {other.path, other.path_to_write}) {
      if (path.empty() || !same_file(path, own.path_to_write)) continue;
      throw InputError(
          format_text("--write-baseline {}: that is another adapter's baseline; give "
                      "the files in the order of --adapter",
                      own.path_to_write));
    }
  }
}

/// Runs the failures whose wrongness will be recorded twice more, after other histories than
/// before, so that what comes from unset memory shows that it varies.
void recount(Subject& subject, std::vector<Observation>& observations) {
  std::vector<Observation*> wrong;
  for (Observation& seen : observations) {
    if (seen.result != nullptr &&
        record_for(*seen.result, {}, nullptr, seen.test_case->output_names().size() == 1)) {
      wrong.push_back(&seen);
    }
  }
  Examiner examiner(*subject.session, {.allowances = subject.examiner.allowances});
  constexpr int kRounds = 2;
  ProgressMeter progress(kRounds * wrong.size());
  for (int round = 0; round < kRounds; ++round) {
    for (Observation* seen : wrong) {
      const AnalyzedCase& test_case = *seen->test_case;
      progress.show(test_case.id);
      const Trial trial = examiner.examine(test_case, materialize_inputs(test_case));
      seen->recounts.push_back(how_wrong(trial.result).elements);
      progress.advance(1, 0);
    }
    std::reverse(wrong.begin(), wrong.end());
  }
  subject.session->stop();
}

}  // namespace

std::vector<GateFiles> load_gate_files(const RunOptions& options, const Suite& suite) {
  const KnownOps ops(suite);
  ops.require_ops_of(allowances_of(options.adapters));
  std::vector<GateFiles> all(options.adapters.adapters.size());
  for (size_t i = 0; i < options.baselines.size(); ++i) {
    Baseline baseline = load_baseline(options.baselines[i], ops);
    const size_t owner = owner_of(baseline, i, options);
    if (all[owner].baseline) {
      throw InputError(format_text("{} and {} are both baselines for {}", all[owner].path,
                                   options.baselines[i], options.adapters.adapters[owner]));
    }
    all[owner] = {.path = options.baselines[i], .baseline = std::move(baseline)};
  }
  if (options.baselines_to_write.empty()) return all;

  if (options.baselines_to_write.size() != all.size()) {
    throw InputError("a baseline is for one adapter: give one --write-baseline for each --adapter");
  }
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& path = all[i].path_to_write = options.baselines_to_write[i];
    require_writable(path);
    require_unshared(all, all[i]);
    all[i].predecessor = predecessor_of(all[i], ops);
  }
  return all;
}

void require_own_baseline(const GateFiles& files, const Subject& subject) {
  if (!files.predecessor || !holds_data(files.path_to_write)) return;
  const std::string& owner = files.predecessor->adapter;
  const Session& session = *subject.session;
  if (owner.empty() || owner == session.name() || owner == session.hello().name ||
      owner == session.launch().argument) {
    return;
  }
  throw InputError(
      format_text("--write-baseline {0}: that is the baseline of {1}, not of {2}; to "
                  "take it over, change its \"adapter\" to \"{2}\"",
                  files.path_to_write, owner, session.name()));
}

void write_baseline(GateFiles& files, const RunOptions& options, Subject& subject,
                    const Suite& suite, const CaseList& cases) {
  std::vector<Observation> observations;
  observations.reserve(suite.size());
  for (const AnalyzedCase& test_case : suite) observations.push_back({&test_case, nullptr});
  for (size_t i = 0; i < cases.size(); ++i) {
    if (const auto& result = subject.results[i]) {
      observations[cases[i] - suite.data()].result = &*result;
    }
  }
  recount(subject, observations);
  Baseline baseline;
  bool same = false;
  {
    // A person or another run may have changed the file since the start.
    const FileLock lock(files.path_to_write);
    files.predecessor = predecessor_of(files, KnownOps(suite));
    if (files.predecessor) files.predecessor->set_adapter_version(subject.session->hello().version);
    require_own_baseline(files, subject);
    const Baseline* old = files.predecessor ? &*files.predecessor : nullptr;
    baseline = derive_baseline(observations, subject.session->hello().features, old);
    const bool named = old != nullptr && old->adapter == subject.session->launch().argument;
    baseline.adapter = named ? old->adapter : subject.session->name();
    baseline.allowances =
        allowances_of(options.adapters, old != nullptr ? old->allowances : Allowances{});
    const std::string text = baseline_text(baseline);
    // The file then keeps its layout too.
    same = old != nullptr && holds_data(files.path_to_write) && text == baseline_text(*old);
    if (!same) write_file(files.path_to_write, text);
  }
  const std::vector<std::string> changes =
      list_changes(observations, files.predecessor ? &*files.predecessor : nullptr, baseline);
  std::string text = format_text("{} {}{}\n", same ? "Nothing to change in" : "Wrote",
                                 printable(files.path_to_write), changes.empty() ? "" : ":");
  for (const std::string& line : changes) text += format_text("  {}\n", printable(line));
  print(text);

  if (files.baseline && !same_file(files.path, files.path_to_write)) return;
  files.path = files.path_to_write;
  files.rewritten = true;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (auto& result = subject.results[i]) apply_baseline(baseline, *cases[i], *result);
  }
}

std::string baseline_digest(const GateFiles& files) {
  // Each shard of a rewriting run sees the file as those before it left it.
  if (files.rewritten) return "rewritten";
  return files.baseline ? format_text("{:016x}", text_hash(baseline_text(*files.baseline))) : "";
}

}  // namespace kernelgate
