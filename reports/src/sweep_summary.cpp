#include "sweep_summary.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/tensor.h"
#include "text.h"

namespace kernelgate {

SweepStatus sweep_status(const Sweep& sweep) {
  if (sweep.failures > 0) return SweepStatus::Fail;
  return sweep.unchecked_ranges.empty() ? SweepStatus::Pass : SweepStatus::Unfinished;
}

std::string_view sweep_status_name(const Sweep& sweep) {
  constexpr std::string_view kNames[] = {"fail", "unfinished", "pass"};
  return kNames[static_cast<size_t>(sweep_status(sweep))];
}

std::string sweep_name(const Sweep& sweep) {
  std::string name = format_text("{} {}", sweep.op, dtype_name(sweep.dtype));
  if (!sweep.attrs.is_object()) return name;
  std::vector<std::string> attrs;
  attrs.reserve(sweep.attrs.object().size());
  for (const auto& [key, value] : sweep.attrs.object()) {
    attrs.push_back(format_text("{} {}", key, value.is_string() ? value.string() : value.dump()));
  }
  return format_text("{} ({})", name, join_text(attrs));
}

bool same_sweep(const Sweep& a, const Sweep& b) {
  return std::tie(a.adapter, a.every) == std::tie(b.adapter, b.every) &&
         sweep_name(a) == sweep_name(b);
}

std::string sweep_outcome(const Sweep& sweep) {
  std::vector<std::string> parts;
  if (sweep.failures > 0) {
    parts.push_back(format_text("{} of {} fail", grouped(sweep.failures), grouped(sweep.checked)));
  }
  if (const uint64_t unchecked = unchecked_patterns(sweep); unchecked > 0) {
    parts.push_back(format_text("unfinished, with {} of {} unchecked", grouped(unchecked),
                                grouped(sweep.checked + unchecked)));
  }
  return parts.empty() ? format_text("none of {} fails", grouped(sweep.checked))
                       : join_text(parts, "; ");
}

uint64_t patterns_in(const Sweep& sweep, const UncheckedRange& range) {
  if (range.last < range.first) return 0;
  return (range.last - range.first) / std::max<uint64_t>(sweep.every, 1) + 1;
}

uint64_t unchecked_patterns(const Sweep& sweep) {
  uint64_t count = 0;
  for (const UncheckedRange& range : sweep.unchecked_ranges) count += patterns_in(sweep, range);
  return count;
}

uint64_t checked_in(const Sweep& sweep, const FailingRange& range) {
  uint64_t count = patterns_in(sweep, {range.first, range.last});
  for (const UncheckedRange& gap : sweep.unchecked_ranges) {
    count -= patterns_in(sweep, {std::max(gap.first, range.first), std::min(gap.last, range.last)});
  }
  return count;
}

std::string pattern_value(DType dtype, uint32_t bits) {
  Tensor element(dtype, {});
  const uint64_t little_endian = bits;
  std::memcpy(element.bytes(), &little_endian, element.byte_size());
  return format_element(element, 0);
}

}  // namespace kernelgate
