#include "explore/findings.h"

#include <algorithm>

#include "explore/draft.h"
#include "explore/needs.h"
#include "explore/shrinker.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/npy.h"
#include "run/case_digest.h"
#include "run/evidence.h"
#include "run/staged_files.h"

namespace kernelgate {
namespace {

/// After so many failures that look alike have shrunk to one finding, more are only counted.
constexpr ptrdiff_t kShrinksToTrust = 3;
/// A race seldom spoils so many calls in a row.
constexpr int kCallsToTrust = 3;
constexpr Seconds kRaceSearchTime{3};
constexpr int64_t kLongestLiteral = 4096;

bool fails_alike(const Result& a, const Result& b) {
  // Smaller tensors have tighter bounds, so a loss of precision may shrink to a wrong value.
  return a.verdict == b.verdict &&
         (a.fault == b.fault || (is_wrong_values(a.fault) && is_wrong_values(b.fault)));
}

Case with_literal_inputs(Case test_case) {
  for (Input& input : test_case.inputs) {
    if (input.tensor) input.tensor = TensorSource::of(materialize(*input.tensor));
  }
  return test_case;
}

/// Long tensors go to .npy files beside `file`, as do those that were in other files.
void write_reproduction(const std::filesystem::path& file, std::vector<Case> cases,
                        const std::string& id_suffix) {
  int count = 0;
  const auto move_out = [&](TensorSource& source) {
    if (source.type.size() <= kLongestLiteral &&
        !std::holds_alternative<std::filesystem::path>(source.content))
      return;
    const auto path = file.parent_path() / format_text("{}-{}.npy", file.stem().string(), ++count);
    write_npy(path, materialize(source));
    source.content = path;
  };
  for (Case& test_case : cases) {
    test_case.id += id_suffix;
    test_case.tags.clear();  // Some would keep it out of a plain run.
    for (Input& input : test_case.inputs) {
      if (input.tensor) move_out(*input.tensor);
    }
    for (auto& [name, source] : test_case.expect) move_out(source);
  }
  write_cases(file, cases);
}

}  // namespace

Result Findings::run(const Case& test_case) {
  return examiner_.examine(AnalyzedCase(test_case), materialize_inputs(test_case)).result;
}

Result Findings::run_afresh(const std::vector<Case>& cases) {
  examiner_.session().stop();
  Result result;
  for (const Case& test_case : cases) result = run(test_case);
  return result;
}

/// The earlier cases of the process, halved while the case still fails after them.
std::vector<Case> Findings::needed_history(const Case& test_case, const Result& failure,
                                           int64_t first) {
  const auto followed_by_case = [&](int64_t from, int64_t to) {
    std::vector<Case> cases;
    for (int64_t number = from; number < to; ++number) cases.push_back(recall_(number));
    cases.push_back(test_case);
    return cases;
  };
  int64_t last = next_ - 1;
  while (last - first > 1) {
    const int64_t middle = first + (last - first) / 2;
    if (fails_alike(run_afresh(followed_by_case(middle, last)), failure)) {
      first = middle;
    } else if (fails_alike(run_afresh(followed_by_case(first, middle)), failure)) {
      last = middle;
    } else {
      break;
    }
  }
  return followed_by_case(first, last);
}

bool Findings::keeps_failing(const Case& test_case, const Result& failure, int times) {
  for (int call = 0; call < times; ++call) {
    if (!fails_alike(run(test_case), failure)) return false;
  }
  return true;
}

bool Findings::fails_now_and_then(const Case& test_case, const Result& failure) {
  const Clock::time_point start = Clock::now();
  for (int call = 0; call < kRepeatsForRace && Clock::now() - start < kRaceSearchTime; ++call) {
    // A case that spoils its own process fails from then on.
    if (fails_alike(run(test_case), failure))
      return !keeps_failing(test_case, failure, kCallsToTrust);
  }
  return false;
}

std::optional<Findings::Reproduction> Findings::shrink(const Case& test_case,
                                                       const Result& failure) {
  const auto fails = [&](const Case& candidate) { return fails_alike(run(candidate), failure); };
  const Case shrunk = Shrinker(test_case, examiner_.judge_options(), fails).run();
  // A candidate may have failed only because of those before it.
  Reproduction alone{{shrunk}, run_afresh({shrunk})};
  if (!fails_alike(alone.result, failure)) return std::nullopt;
  alone.result.isolation = Isolation::StandsAlone;
  return alone;
}

Findings::Reproduction Findings::reproduce(const Case& test_case, const Result& failure,
                                           int64_t first_of_process) {
  const auto unshrunk = [&](std::vector<Case> cases, Isolation isolation) {
    Reproduction reproduction{std::move(cases), failure};
    reproduction.result.isolation = isolation;
    return reproduction;
  };
  if (!fails_alike(run_afresh({test_case}), failure)) {
    if (!fails_now_and_then(test_case, failure)) {
      std::vector<Case> history = needed_history(test_case, failure, first_of_process);
      if (fails_alike(run_afresh(history), failure)) {
        return unshrunk(std::move(history), Isolation::DependsOnEarlierCases);
      }
    }
    return unshrunk({test_case}, Isolation::Intermittent);
  }
  if (failure.verdict == Verdict::Fail && !keeps_failing(test_case, failure, kCallsToTrust) &&
      fails_now_and_then(test_case, failure)) {
    return unshrunk({test_case}, Isolation::Intermittent);
  }
  return shrink(test_case, failure).value_or(unshrunk({test_case}, Isolation::StandsAlone));
}

size_t Findings::file(Reproduction& reproduction) {
  const Case& failing = reproduction.cases.back();
  const Isolation isolation = reproduction.result.isolation;
  const std::string group =
      isolation == Isolation::StandsAlone
          ? group_of(failing, reproduction.result)
          : format_text(
                "{}: fails only {}", join_text(failing.ops(), " then "),
                isolation == Isolation::Intermittent ? "now and then" : "after other cases");
  for (size_t i = 0; i < findings_.size(); ++i) {
    if (findings_[i].group == group) return i;
  }
  const std::string name = safe_file_name(failing.id);
  const auto stage = [&](const std::filesystem::path& folder, const std::string& number) {
    const std::string suffix = options_.suffix + number;
    write_reproduction(folder / (name + suffix + ".json"), reproduction.cases, suffix);
  };
  const std::filesystem::path path =
      options_.folder / (name + options_.suffix + add_files(options_.folder, stage) + ".json");
  filed_.push_back({failing, isolation});
  findings_.push_back({examiner_.session().name(), group, 0, failing.id, path.string()});
  return findings_.size() - 1;
}

std::optional<size_t> Findings::explain(const std::vector<size_t>& suspects, Case& test_case,
                                        Result& failure) {
  if (!test_case.expects_values()) return std::nullopt;
  for (const size_t suspect : suspects) {
    if (filed_[suspect].isolation != Isolation::StandsAlone) continue;
    std::optional<Case> plainer = without_needed_values(test_case, filed_[suspect].failing);
    if (plainer) plainer = frozen(std::move(*plainer), examiner_.judge_options());
    if (!plainer) continue;
    Result result = run(*plainer);
    if (!is_failure(result.verdict)) return suspect;
    test_case = std::move(*plainer);
    failure = std::move(result);
  }
  return std::nullopt;
}

size_t Findings::finding_of(Case test_case, Result& result) {
  std::vector<size_t>& earlier = led_to_[group_of(test_case, result) + result.diagnosis];
  Result failure = result;
  if (const std::optional<size_t> known = explain(earlier, test_case, failure)) return *known;
  if (!earlier.empty() &&
      std::count(earlier.begin(), earlier.end(), earlier.back()) >= kShrinksToTrust) {
    return earlier.back();
  }
  // Where all so far have stood alone, a fresh process before shrinking is seldom worth its time.
  const bool steady = !filed_.empty() && std::all_of(filed_.begin(), filed_.end(), [](auto& each) {
    return each.isolation == Isolation::StandsAlone;
  });
  std::optional<Reproduction> reproduction;
  if (steady && failure.verdict == Verdict::Fail &&
      keeps_failing(test_case, failure, kCallsToTrust)) {
    reproduction = shrink(test_case, failure);
  }
  if (!reproduction) reproduction = reproduce(test_case, failure, first_of_process_);
  first_of_process_ = next_;
  earlier.push_back(file(*reproduction));
  if (findings_[earlier.back()].repeats == 0) {
    result = reproduction->result;
    result.definition = brief_definition(reproduction->cases.back());
  }
  return earlier.back();
}

Result Findings::examine_next() {
  const Case test_case = with_literal_inputs(recall_(next_++));
  Result result = run(test_case);
  if (falls_short(result.verdict)) result.definition = brief_definition(test_case);
  if (is_failure(result.verdict)) {
    const size_t index = finding_of(test_case, result);
    Finding& finding = findings_[index];
    ++finding.repeats;
    finding.cases.push_back(test_case.id);
    result.rerun = rerun_(finding.file, filed_[index].isolation);
  }
  if (options_.drawn) result.draw = format_text("{:016x}", case_digest(test_case));
  return result;
}

}  // namespace kernelgate
