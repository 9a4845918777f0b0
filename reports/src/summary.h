// What every form says of a report as a whole. The texts here are not yet escaped.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "counts.h"
#include "kernelgate/reports/report.h"

namespace kernelgate {

/// The command line's and the adapter's own, each once.
std::vector<std::string> allowances_of(const Report& report, const AdapterInfo& adapter);

/// One reason why the gate does not hold.
struct GateBreak {
  std::string adapter;  ///< Empty: the run as a whole.
  std::string what;
  std::string advice;
  std::vector<const Result*> results;  ///< Empty where no single result is to blame.
  const Sweep* sweep = nullptr;
};

std::vector<GateBreak> gate_breaks(const Report& report);

/// So that a list gives advice once, after the last break that it is for.
inline bool next_shares_advice(const std::vector<GateBreak>& breaks, size_t index) {
  return index + 1 < breaks.size() && breaks[index + 1].advice == breaks[index].advice;
}

/// `a, b, c and 4 more`
std::string some_case_ids(const std::vector<const Result*>& results);

/// At most `most` of `results`, in their order, spread over as many adapters and ops as can be.
std::vector<const Result*> varied_sample(const std::vector<const Result*>& results, size_t most);

/// `2 nodes are left out: a, b`
std::string format_left_out(const Result& result);

/// `2 broke, 1 fixed`
std::string change_counts(const Comparison& comparison);

/// What goes before a result's `reason`, lest the baseline's words be taken for this run's.
inline std::string_view reason_label(const Result& result) {
  return result.much_worse ? "against the baseline: " : "recorded earlier, in the baseline: ";
}

}  // namespace kernelgate
