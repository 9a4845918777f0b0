#include "cli/coverage_listing.h"

#include <algorithm>
#include <array>

#include "kernelgate/spec/coverage.h"
#include "kernelgate/spec/format.h"
#include "run/progress.h"

namespace kernelgate {
namespace {

constexpr std::array<std::string_view, 3> kCombinationKinds{"pairs", "triples", "further"};

Json coverage_json(const Op& op, const Coverage& coverage) {
  Json json = Json::Object{{"op", op.name}, {"cases", coverage.case_count()}};
  for (size_t kind = 0; kind < kCombinationKinds.size(); ++kind) {
    const Coverage::Tally tally = coverage.tally(static_cast<Coverage::Kind>(kind));
    json.set(kCombinationKinds[kind],
             Json::Object{{"covered", tally.covered}, {"wanted", tally.wanted}});
  }
  Json factors = Json::Object{};
  for (const Coverage::FactorTally& factor : coverage.factors()) {
    Json::Object levels;
    for (size_t i = 0; i < factor.levels.size(); ++i)
      levels.emplace_back(factor.levels[i].name, factor.cases[i]);
    std::sort(levels.begin(), levels.end(), [](auto& a, auto& b) { return a.first < b.first; });
    if (!levels.empty()) factors.set(factor.name, std::move(levels));
  }
  json.set("factors", std::move(factors));
  json.set("missing", Json::array_of(coverage.missing()));
  return json;
}

/// One line for all of `ops` together.
std::string coverage_line(std::string_view name, std::span<const Json> ops) {
  int64_t cases = 0;
  for (const Json& op : ops) cases += op.at("cases").integer();
  std::string line = format_text("{:<22}{:>6}", name, cases);
  for (const std::string_view kind : kCombinationKinds) {
    Coverage::Tally tally;
    for (const Json& op : ops) {
      tally.covered += op.at(kind).at("covered").integer();
      tally.wanted += op.at(kind).at("wanted").integer();
    }
    line += format_text(
        "{:>17}", tally.wanted == 0 ? "-" : format_text("{}/{}", tally.covered, tally.wanted));
  }
  return line + '\n';
}

std::string coverage_detail(const Json& op) {
  constexpr size_t kMostShown = 20;
  std::string text = format_text("\n{}: the cases at each level\n", op.at("op").string());
  for (const auto& [factor, levels] : op.at("factors").object()) {
    text += format_text("  {:<18}", factor);
    for (const auto& [level, cases] : levels.object())
      text += format_text(" {} ({})", level, cases.integer());
    text += '\n';
  }
  const Json::Array& missing = op.at("missing").array();
  for (size_t i = 0; i < std::min(missing.size(), kMostShown); ++i)
    text += format_text("  missing: {}\n", missing[i].string());
  if (missing.size() > kMostShown)
    text += format_text("  and {} more, which --json lists\n", missing.size() - kMostShown);
  return text;
}

}  // namespace

std::string coverage_listing(const ListOptions& options) {
  const Suite suite = load_suite(options.paths);
  const CaseList cases = select_cases(suite, options.selection);
  const std::vector<std::string>& named = options.selection.ops;
  Json::Array ops;
  {
    ProgressMeter progress(named.empty() ? catalogue().size() : named.size());
    for (const Op& op : catalogue()) {
      if (!named.empty() && std::count(named.begin(), named.end(), op.name) == 0) continue;
      progress.show(std::string(op.name));
      Coverage coverage(op);
      for (const AnalyzedCase* test_case : cases) coverage.add(*test_case);
      ops.push_back(coverage_json(op, coverage));
      progress.advance(1, 0);
    }
  }
  if (options.json) return Json(std::move(ops)).pretty(1) + '\n';

  std::string text = format_text("{:<22}{:>6}", "op", "cases");
  for (const std::string_view kind : kCombinationKinds) text += format_text("{:>17}", kind);
  text += '\n';
  for (const Json& op : ops) text += coverage_line(op.at("op").string(), {&op, 1});
  if (ops.size() > 1) text += coverage_line("all", ops);
  for (size_t i = 0; i < ops.size() && !named.empty(); ++i) text += coverage_detail(ops[i]);
  return text;
}

}  // namespace kernelgate
