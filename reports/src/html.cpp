// The data that page/data.js reads. A result is cut in three, so that what many results share is
// stored once: what it says of its case, its outcome, and its measurements.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>
#include <unordered_map>

#include "accuracy_table.h"
#include "json_writer.h"
#include "kernelgate/reports/forms.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "page.h"
#include "summary.h"
#include "sweep_summary.h"
#include "timings_json.h"

namespace kernelgate {
namespace {

/// The items of a JSON array, each once.
class Pool {
 public:
  size_t add(const Json& value) {
    const auto [entry, added] = positions_.try_emplace(value.dump(), positions_.size());
    if (added) items_ += (items_.empty() ? "" : ",\n") + entry->first;
    return entry->second;
  }
  const std::string& items() const { return items_; }

 private:
  std::unordered_map<std::string, size_t> positions_;
  std::string items_;
};

bool describes_case(std::string_view key) {
  constexpr std::string_view kKeys[] = {"case",  "source",      "ops",       "dtype",    "since",
                                        "bytes", "expectation", "judged_by", "gradient", "draw"};
  return std::find(std::begin(kKeys), std::end(kKeys), key) != std::end(kKeys);
}

bool is_measurement(std::string_view key) {
  return key == "bound_used" || key == "noise_ratio" || key == "resolution" || key == "accuracy" ||
         key == "time_ns";
}

/// To the three digits that the page shows.
Json shortened(std::optional<double> value) {
  return value ? Json(std::strtod(format_text("{:.3g}", *value).c_str(), nullptr)) : Json();
}

Json row_of(const Result& result, Pool& cases, Pool& outcomes, Pool& definitions) {
  Json::Object about;
  Json::Object outcome;
  Json json = result_json(result);
  for (Json::Member& member : json.object()) {
    if (is_measurement(member.first)) continue;
    // As text, because JavaScript would round an int64.
    if (member.first == "definition") member.second = definitions.add(member.second.pretty(2));
    (describes_case(member.first) ? about : outcome).push_back(std::move(member));
  }
  const std::vector<std::string_view> counts = counted_as(result);
  outcome.emplace_back("status", status_of(result));
  outcome.emplace_back("counted_as", Json::Array(counts.begin(), counts.end()));
  Json::Array row{cases.add(std::move(about)),
                  outcomes.add(std::move(outcome)),
                  result.bound_used ? Json(std::ceil(*result.bound_used * 1e4) / 1e4) : Json(),
                  shortened(result.noise_ratio),
                  shortened(result.resolution),
                  shortened(result.accuracy ? result.accuracy->ulp : std::nullopt)};
  if (const auto& time = result.time) {
    for (const int64_t value :
         {time->median, time->min, time->lower_quartile, time->upper_quartile, time->runs}) {
      row.emplace_back(value);
    }
  }
  return row;
}

Json totals_json(const Report& report) {
  std::map<std::string_view, uint64_t> totals;
  for (const Result& result : report.results) {
    for (const std::string_view name : counted_as(result)) ++totals[name];
  }
  Json::Object members;
  for (const auto& [name, count] : totals) members.emplace_back(name, count);
  return members;
}

/// The page names a result by its row.
Json row_numbers(const Report& report, const std::vector<const Result*>& results) {
  Json::Array rows;
  rows.reserve(results.size());
  for (const Result* result : results) rows.emplace_back(result - report.results.data());
  return rows;
}

/// For each of the gate's breaks, the results that are to blame.
Json blame_json(const Report& report) {
  Json::Array blame;
  for (const GateBreak& broken : gate_breaks(report)) {
    blame.emplace_back(
        Json::Object{{"rows", row_numbers(report, broken.results)},
                     {"examples", row_numbers(report, varied_sample(broken.results, 3))}});
  }
  return blame;
}

Json accuracy_cell_json(const Report& report, const AccuracyCell& cell) {
  if (cell.cases == 0) return {};
  Json json = Json::Object{{"cases", cell.cases}};
  if (cell.figure) {
    json.set("figure", *cell.figure);
    json.set("worst", cell.worst - report.results.data());
  }
  if (cell.best) json.set("best", true);
  if (cell.failures.empty()) return json;
  const auto breaking = std::find_if(cell.failures.begin(), cell.failures.end(),
                                     [](const Result* result) { return breaks_gate(*result); });
  json.set("failures", row_numbers(report, cell.failures));
  json.set("status", status_of(breaking == cell.failures.end() ? *cell.failures[0] : **breaking));
  return json;
}

Json accuracy_json(const Report& report) {
  constexpr std::string_view kUnits[] = {"ulp", "noise_ratio", "bound_used", "exact"};
  Json::Array rows;
  for (const AccuracyRow& row : accuracy_table(report)) {
    Json::Array cells;
    cells.reserve(row.cells.size());
    for (const AccuracyCell& cell : row.cells) cells.push_back(accuracy_cell_json(report, cell));
    rows.emplace_back(Json::Object{{"op", row.op},
                                   {"dtype", dtype_name(row.dtype)},
                                   {"gradient", row.gradient},
                                   {"unit", kUnits[static_cast<size_t>(row.unit)]},
                                   {"shared_cases", row.shared_cases},
                                   {"cells", std::move(cells)}});
  }
  return rows;
}

/// The report's ops with their families, in the catalogue's order.
Json op_families(const Report& report) {
  std::set<std::string> ops;
  for (const Result& result : report.results) ops.insert(result.ops.begin(), result.ops.end());
  Json::Array families;
  for (const Op& op : catalogue()) {
    if (ops.erase(std::string(op.name)) > 0) families.emplace_back(Json::Array{op.name, op.family});
  }
  for (const std::string& op : ops) families.emplace_back(Json::Array{op, "other"});
  return families;
}

/// For each sweep, the values at both ends of each failing range, and then each unchecked one.
Json range_values(const Report& report) {
  Json::Array sweeps;
  for (const Sweep& sweep : report.sweeps) {
    Json::Array ranges;
    const auto add = [&](const auto& range) {
      ranges.emplace_back(Json::Array{pattern_value(sweep.dtype, range.first),
                                      pattern_value(sweep.dtype, range.last)});
    };
    for (const FailingRange& range : sweep.failing_ranges) add(range);
    for (const UncheckedRange& range : sweep.unchecked_ranges) add(range);
    sweeps.emplace_back(std::move(ranges));
  }
  return sweeps;
}

/// With no `<` left, nothing in the data can end its script element.
void append_in_script(std::string& page, std::initializer_list<std::string_view> pieces) {
  for (std::string_view json : pieces) {
    for (size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
      page.append(json.substr(0, at)).append("\\u003c");
      json.remove_prefix(at + 1);
    }
    page += json;
  }
}

}  // namespace

std::string html_report(const Report& report) {
  Pool cases;
  Pool outcomes;
  Pool definitions;
  std::string rows;
  for (const Result& result : report.results) {
    if (!rows.empty()) rows += ",\n";
    row_of(result, cases, outcomes, definitions).dump_to(rows);
  }
  Json head = report_head_json(report);
  Json::Array seeds;
  for (const uint64_t seed : report.seeds) seeds.emplace_back(std::to_string(seed));
  head.set("seeds", std::move(seeds));

  const Json summaries = Json::Object{{"totals", totals_json(report)},
                                      {"blame", blame_json(report)},
                                      {"accuracy", accuracy_json(report)},
                                      {"timings", timings_json(report)}};

  std::string page(kPageBeforeData);
  append_in_script(
      page, {"{\"report\":", head.dump(), ",\n\"summaries\":", summaries.dump(), ",\n\"families\":",
             op_families(report).dump(), ",\n\"range_values\":", range_values(report).dump(),
             ",\n\"cases\":[", cases.items(), "],\n\"outcomes\":[", outcomes.items(),
             "],\n\"definitions\":[", definitions.items(), "],\n\"rows\":[", rows, "]}"});
  page += kPageAfterData;
  return page;
}

}  // namespace kernelgate
