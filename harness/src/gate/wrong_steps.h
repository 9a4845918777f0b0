// Which steps of a graph's known failure are wrong, so that it hides no other.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "kernelgate/reports/result.h"

namespace kernelgate {

struct WrongSteps {
  std::set<std::string> culprit;
  std::set<std::string> in_failing_runs;
};

WrongSteps get_wrong_steps(const Result& result);

/// What an entry without a record stands for: one fault. That is the culprits of the first one's
/// op, or else the failing runs.
WrongSteps assume_wrong_steps(const Result& result);

/// The culprits that `recorded` lacks, and the steps of each failing run of which it has none: the
/// ends of a run may move with rounding.
std::vector<std::string> find_new_wrong_steps(const Result& result, const WrongSteps& recorded);

}  // namespace kernelgate
