#include "speed_summary.h"

#include <algorithm>
#include <map>

#include "kernelgate/spec/format.h"
#include "text.h"

namespace kernelgate {
namespace {

std::string speed_detail(const SpeedCheck& check) {
  if (!check.ratio) return check.why_not;
  return format_text("{} the time of {}; over the limit of {:g}× in {} of {}",
                     format_ratio(*check.ratio), check.against, check.max_slowdown,
                     check.rounds_over, counted(check.rounds, "round", "rounds"));
}

}  // namespace

std::string speed_in_words(const SpeedCheck& check) {
  return format_text("{}: {}", outcome_in_words(check.outcome), speed_detail(check));
}

std::string_view outcome_in_words(SpeedOutcome outcome) {
  constexpr std::string_view kWords[] = {"slower", "too noisy to tell", "not compared",
                                         "within the limit"};
  return kWords[static_cast<size_t>(outcome)];
}

std::vector<SpeedSummary> speed_summaries(const Report& report) {
  std::vector<SpeedSummary> summaries;
  for (const Result& result : report.results) {
    if (!result.speed) continue;
    const SpeedCheck& check = *result.speed;
    auto summary = std::find_if(summaries.begin(), summaries.end(), [&](const SpeedSummary& each) {
      return each.adapter == result.adapter && each.against == check.against &&
             each.max_slowdown == check.max_slowdown;
    });
    if (summary == summaries.end()) {
      summary = summaries.insert(summary, {result.adapter, check.against, check.max_slowdown});
    }
    if (check.outcome == SpeedOutcome::Within) {
      ++summary->within;
    } else {
      summary->doubts.push_back({&result, check.outcome, speed_detail(check)});
    }
  }
  const auto rank = [](const SpeedDoubt& doubt) {
    return std::pair(doubt.outcome, -doubt.result->speed.value().ratio.value_or(0));
  };
  for (SpeedSummary& summary : summaries) {
    std::stable_sort(summary.doubts.begin(), summary.doubts.end(),
                     [&](const SpeedDoubt& a, const SpeedDoubt& b) { return rank(a) < rank(b); });
  }
  return summaries;
}

std::string speed_counts(const SpeedSummary& summary) {
  std::map<SpeedOutcome, uint64_t> counts{{SpeedOutcome::Within, summary.within}};
  for (const SpeedDoubt& doubt : summary.doubts) ++counts[doubt.outcome];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [outcome, count] : counts) {
    parts.push_back(format_text("{} {}", grouped(count), outcome_in_words(outcome)));
  }
  return format_text("{} of {:g}×", join_text(parts), summary.max_slowdown);
}

}  // namespace kernelgate
