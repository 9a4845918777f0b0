// How wrong a known failure's values are, so that it cannot get much worse unseen.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "kernelgate/reports/result.h"

namespace kernelgate {

/// Neither figure tells one kind of garbage from another, since unset memory differs in every run.
struct HowWrong {
  int64_t elements = 0;
  /// The middle relative error among the worst elements. Left out: they are plainly wrong.
  std::optional<double> error;

  bool operator==(const HowWrong&) const = default;
};

/// Of a result with mismatches.
HowWrong how_wrong(const Result& result);

/// By a margin that leaves room for other vector widths and thread counts.
bool is_much_worse(const Result& result, const HowWrong& recorded);

/// What a baseline should hold for the result: `recorded` unless that is far from it, and nothing
/// if it cannot get much worse. `recounts` are the wrong elements of further calls.
std::optional<HowWrong> record_for(const Result& result, std::span<const int64_t> recounts,
                                   const HowWrong* recorded, bool one_output);

/// `3 elements off by 0.002 of the value`
std::string in_words(const HowWrong& wrong);

}  // namespace kernelgate
