#include "run/least_time.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

// Each is several times what the best hardware does. Rates are in bytes a nanosecond, or GB/s.
constexpr double kCoreCacheRate = 1000;
constexpr double kCoreCacheBytes = 2 << 20;
constexpr double kCoreMemoryRate = 200;
constexpr double kDeviceRate = 50'000;
/// To hand work to other cores or to a device, and to hear back.
constexpr double kHandOverNs = 1000;

bool may_be_view(const Step& step) { return op_of(step).may_be_view; }

/// Indices, masks, strides and bodies can skip elements, and an exact reduction can stop early.
bool reads_every_float(const Op& op) {
  const auto is_data = [](const InputSpec& input) { return !input.dtypes; };
  const auto is_stride = [](const AttributeSpec& each) { return each.name == "strides"; };
  return (op.elementwise || (op.accuracy.rule != Rule::Exact && !op.body)) &&
         std::all_of(op.inputs.begin(), op.inputs.end(), is_data) &&
         std::none_of(op.attributes.begin(), op.attributes.end(), is_stride);
}

bool holds_same_bytes(const Tensor& a, const Tensor& b) {
  return a.byte_size() == b.byte_size() && std::memcmp(a.bytes(), b.bytes(), a.byte_size()) == 0;
}

/// The values that a compiler cannot work out beforehand.
std::set<std::string> fed_values(const Case& test_case) {
  std::set<std::string> fed;
  for (const Input& input : test_case.inputs) {
    if (input.as != Passing::Constant) fed.insert(input.name);
  }
  const auto is_fed = [&](const std::string& name) { return fed.contains(name); };
  for (const Step& step : test_case.graph.steps) {
    if (std::any_of(step.inputs.begin(), step.inputs.end(), is_fed)) {
      fed.insert(step.outputs.begin(), step.outputs.end());
    }
  }
  return fed;
}

uint64_t unavoidable_bytes(const Case& test_case, const NamedTensors& inputs,
                           const NamedTensors& outputs) {
  const std::vector<Step>& steps = test_case.graph.steps;
  if (std::any_of(steps.begin(), steps.end(), may_be_view)) return 0;
  const std::set<std::string> fed = fed_values(test_case);
  uint64_t bytes = 0;
  for (const auto& [name, output] : outputs) {
    const auto equals_it = [&tensor = output](const auto& input) {
      return holds_same_bytes(input.second, tensor);
    };
    if (!fed.contains(name) || output.size() == 0) continue;
    if (std::none_of(inputs.begin(), inputs.end(), equals_it)) bytes += output.byte_size();
  }
  const Step& step = steps.front();
  if (bytes == 0 || steps.size() > 1 || !reads_every_float(op_of(step))) return bytes;
  for (const auto& [name, input] : inputs) {
    const bool is_taken = std::count(step.inputs.begin(), step.inputs.end(), name) > 0;
    if (is_taken && fed.contains(name) && is_inexact(input.dtype())) bytes += input.byte_size();
  }
  return bytes;
}

}  // namespace

int64_t least_time_ns(uint64_t bytes, std::optional<int64_t> cpus) {
  const auto size = static_cast<double>(bytes);
  double least = std::min(size / kCoreCacheRate, kHandOverNs + size / kDeviceRate);
  if (cpus) {
    const double share = size / static_cast<double>(*cpus);
    const double cached = std::min(share, kCoreCacheBytes);
    least = std::max(least, cached / kCoreCacheRate + (share - cached) / kCoreMemoryRate);
  }
  return static_cast<int64_t>(least);
}

std::optional<std::string> why_impossible(const AnalyzedCase& test_case, const NamedTensors& inputs,
                                          const Reply& reply) {
  if (reply.times_ns.empty()) return std::nullopt;
  const int64_t time = *std::min_element(reply.times_ns.begin(), reply.times_ns.end());
  // Most times are plausible even for every byte, which is far quicker to count.
  if (time >= least_time_ns(total_bytes(inputs) + total_bytes(reply.outputs), reply.cpus)) {
    return std::nullopt;
  }
  const uint64_t bytes = unavoidable_bytes(test_case, inputs, reply.outputs);
  const int64_t least = least_time_ns(bytes, reply.cpus);
  if (time >= least) return std::nullopt;
  return format_text("a run took {} ns, but {} could move its {} bytes in less than {} ns", time,
                     reply.cpus ? format_text("no {}-core machine", *reply.cpus) : "no hardware",
                     bytes, least);
}

uint64_t total_bytes(const NamedTensors& tensors) {
  uint64_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += tensor.byte_size();
  return bytes;
}

}  // namespace kernelgate
