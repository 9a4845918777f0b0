#include "run/suite.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <set>
#include <tuple>

#include "installation.h"
#include "kernelgate/spec/format.h"
#include "known_ops.h"
#include "run/case_digest.h"
#include "run/glob.h"
#include "run/text_hash.h"

namespace kernelgate {
namespace {

template <typename Values, typename Predicate>
bool empty_or_any(const Values& values, const Predicate& predicate) {
  return values.empty() || std::any_of(values.begin(), values.end(), predicate);
}

template <typename Values, typename Value>
bool contains(const Values& values, const Value& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

bool matches(const AnalyzedCase& test_case, const Selection& selection,
             const std::vector<DType>& dtypes) {
  return test_case.since <= selection.suite_version.value_or(test_case.since) &&
         empty_or_any(selection.ops, [&](auto& op) { return contains(test_case.ops(), op); }) &&
         empty_or_any(dtypes, [&](DType dtype) { return test_case.analysis.dtype() == dtype; }) &&
         empty_or_any(selection.tags, [&](auto& tag) { return test_case.has_tag(tag); }) &&
         empty_or_any(selection.filters,
                      [&](auto& glob) { return glob_matches(glob, test_case.id); });
}

/// The tag that would have to be asked for.
std::optional<std::string_view> withheld_by(const Case& test_case, const Selection& selection) {
  for (const std::string_view tag : kTagsOnRequest) {
    if (tag == kHeavyTag && contains(selection.tags, kModelTag)) continue;
    if (test_case.has_tag(tag) && !contains(selection.tags, tag) &&
        !contains(selection.admitted_tags, tag)) {
      return tag;
    }
  }
  return std::nullopt;
}

std::string why_empty(const Suite& suite, const Selection& selection) {
  if (suite.empty()) return "the paths hold no cases";
  std::set<std::string_view> tags;
  for (const Case& test_case : suite) tags.insert(test_case.tags.begin(), test_case.tags.end());
  for (const std::string& tag : selection.tags) {
    if (!tags.contains(tag)) return unknown_name("tag", tag, std::vector(tags.begin(), tags.end()));
  }
  return format_text("none of the {} cases matches (`kernelgate list cases` shows them)",
                     suite.size());
}

std::optional<int> parse_count(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 1) return std::nullopt;
  return value;
}

}  // namespace

bool runs_on_request(const Case& test_case) { return withheld_by(test_case, {}).has_value(); }

Suite load_suite(std::span<const std::string> paths) {
  std::vector<std::filesystem::path> files(paths.begin(), paths.end());
  if (files.empty()) files.push_back(installation().cases);
  std::vector<Case> cases = load_cases(files);
  Suite suite;
  suite.reserve(cases.size());
  for (Case& test_case : cases) suite.emplace_back(std::move(test_case));
  return suite;
}

CaseList select_cases(const Suite& suite, const Selection& selection) {
  const KnownOps known_ops(suite);
  for (const std::string& op : selection.ops) known_ops.get(op);
  std::vector<DType> dtypes(selection.dtypes.size());
  std::transform(selection.dtypes.begin(), selection.dtypes.end(), dtypes.begin(), parse_dtype);

  CaseList selected;
  std::optional<std::string_view> missing_tag;
  for (const AnalyzedCase& test_case : suite) {
    if (!matches(test_case, selection, dtypes)) continue;
    if (const auto tag = withheld_by(test_case, selection)) {
      missing_tag = tag;
    } else {
      selected.push_back(&test_case);
    }
  }
  if (selected.empty()) {
    throw InputError("no cases are selected: " +
                     (missing_tag
                          ? format_text("those that match run only with --tag {}", *missing_tag)
                          : why_empty(suite, selection)));
  }
  std::stable_sort(selected.begin(), selected.end(),
                   [](const Case* a, const Case* b) { return a->since < b->since; });
  return selected;
}

Shard parse_shard(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    const auto index = parse_count(text.substr(0, slash));
    const auto count = parse_count(text.substr(slash + 1));
    if (index && count && *index <= *count) return {*index, *count};
  }
  throw InputError(format_text("--shard {}: expected I/N with I from 1 to N, such as 1/4", text));
}

CaseList shard_of(const CaseList& cases, Shard shard) {
  if (shard.count == 1) return cases;
  std::vector<size_t> order(cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::tie(cases[a]->since, cases[a]->id) < std::tie(cases[b]->since, cases[b]->id);
  });
  CaseList part(cases.size(), nullptr);
  for (size_t rank = shard.index - 1; rank < order.size(); rank += shard.count) {
    part[order[rank]] = cases[order[rank]];
  }
  std::erase(part, nullptr);
  return part;
}

std::string fingerprint(const CaseList& cases, Shard shard) {
  uint64_t sum = 0;
  for (const Case* test_case : cases) {
    sum += shard.count == 1 ? text_hash(test_case->id) : case_digest(*test_case);
  }
  return format_text("{:016x}", sum);
}

}  // namespace kernelgate
