// Small reports for the tests to start from.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "kernelgate/reports/report.h"
#include "kernelgate/spec/error.h"

namespace kernelgate {

/// The op is what comes before the id's slash.
inline Result result_of(const std::string& id, Verdict verdict,
                        const std::string& adapter = "mylib") {
  Result result{
      .case_id = id, .ops = {id.substr(0, id.find('/'))}, .adapter = adapter, .verdict = verdict};
  if (verdict == Verdict::Fail) result.fault = Fault::Value;
  return result;
}

inline Report report_of(std::vector<Result> results) {
  Report report{
      .command = "run", .version = "1.0.0", .selection = "abc", .results = std::move(results)};
  for (const Result& result : report.results) {
    const auto is_its = [&](const AdapterInfo& adapter) { return adapter.name == result.adapter; };
    if (std::none_of(report.adapters.begin(), report.adapters.end(), is_its)) {
      report.adapters.push_back({.name = result.adapter, .version = "2.0"});
    }
  }
  return report;
}

/// The message of the InputError that `action` throws.
template <typename Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(nothing was refused)";
}

}  // namespace kernelgate
