#pragma once

#include <optional>
#include <string>

#include "judge/evidence.h"

namespace kernelgate {

struct Diagnosis {
  std::string cause;                   ///< Empty: the mismatches fit no pattern.
  std::optional<Allowance> allowance;  ///< The one that is made for that cause.
};

Diagnosis diagnose(const Evidence& evidence);

std::string format_diagnosis(const Diagnosis& diagnosis);

}  // namespace kernelgate
