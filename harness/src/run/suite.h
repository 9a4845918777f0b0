// Loading cases, and choosing among them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzed_case.h"
#include "kernelgate/reports/report.h"

namespace kernelgate {

using Suite = std::vector<AnalyzedCase>;
using CaseList = std::vector<const AnalyzedCase*>;

inline constexpr std::string_view kBenchTag = "bench";
inline constexpr std::string_view kHugeTag = "huge";
inline constexpr std::string_view kModelTag = "model";
/// Model shapes that take long. Asking for kModelTag asks for them too.
inline constexpr std::string_view kHeavyTag = "heavy-model";
/// Cases with these tags are selected only where the tag is asked for.
inline constexpr std::array kTagsOnRequest{kHugeTag, kBenchTag, kHeavyTag};

bool runs_on_request(const Case& test_case);

/// A case is selected if, for each list that is not empty, it matches one of its values.
struct Selection {
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::vector<std::string> tags;
  std::vector<std::string> filters;
  /// Leaves out the cases that later versions added.
  std::optional<int> suite_version;
  /// Those of kTagsOnRequest that need not be asked for.
  std::vector<std::string_view> admitted_tags;
};

/// With no paths, the shipped cases. Throws InputError.
Suite load_suite(std::span<const std::string> paths);

/// In the suite's order, but newer cases last: what they do to a process cannot then break a gate
/// that is pinned to an older version. Throws InputError if nothing is selected, and says why.
CaseList select_cases(const Suite& suite, const Selection& selection);

/// `I/N`. Throws InputError.
Shard parse_shard(std::string_view text);

/// Every Nth case by suite version and id, so that neither the order of files nor newer cases
/// change a case's shard.
CaseList shard_of(const CaseList& cases, Shard shard);

/// The same for the same ids in any order. For a shard, the cases' definitions and .npy files
/// must be the same too.
std::string fingerprint(const CaseList& cases, Shard shard);

}  // namespace kernelgate
