#include "adapter/request.h"

#include <array>

#include "kernelgate/codec/frame.h"
#include "kernelgate/spec/own_op.h"

namespace kernelgate {
namespace {

constexpr std::array<char, 64> kPadding{};

Json scalar_json(const Tensor& element) {
  const auto part = [&](int index) { return static_cast<double>(element.part(index)); };
  if (element.dtype() == DType::Bool) return part(0) != 0;
  if (is_integer(element.dtype()) && element_size(element.dtype()) == 8)
    return format_element(element, 0);
  if (element.dtype() == DType::Complex64) return Json::Array{part(0), part(1)};
  if (is_integer(element.dtype())) return static_cast<int64_t>(part(0));
  return part(0);
}

Json attributes_json(const Step& step, const CaseAnalysis::StepTypes& types) {
  Json attrs = types.attrs;
  const DType dtype = types.data.value_or(DType::Float32);
  for (const AttributeSpec& attribute : op_of(step).attributes) {
    const Json* value = attrs.find(attribute.name);
    if (attribute.kind != AttributeKind::Element || value == nullptr) continue;
    try {
      Json scalar = scalar_json(element_attribute(*value, dtype));
      attrs.set(attribute.name,
                Json::Object{{"dtype", dtype_name(dtype)}, {"scalar", std::move(scalar)}});
    } catch (const InputError&) {
      continue;  // An invalid attribute reaches the library as written.
    }
  }
  return attrs;
}

Json steps_json(const AnalyzedCase& test_case) {
  Json::Array steps;
  for (size_t i = 0; i < test_case.graph.steps.size(); ++i) {
    const Step& step = test_case.graph.steps[i];
    Json& entry = steps.emplace_back();
    entry.set("op", step.op);
    entry.set("inputs", Json::array_of(step.inputs));
    entry.set("outputs", Json::array_of(step.outputs));
    entry.set("attrs", attributes_json(step, test_case.analysis.steps[i]));
    if (step.call != Spelling::Function) entry.set("call", spelling_name(step.call));
  }
  return steps;
}

Json run_offsets(const std::vector<int64_t>& starts, uint64_t offset, DType dtype) {
  Json::Array offsets;
  for (const int64_t start : starts) offsets.emplace_back(offset + start * element_size(dtype));
  return offsets;
}

Json gradient_json(const Gradient& gradient) {
  return Json::Object{{"of", gradient.of},
                      {"upstream", gradient.upstream},
                      {"wrt", Json::Object(gradient.wrt.begin(), gradient.wrt.end())}};
}

}  // namespace

std::vector<std::string_view> Request::pieces() const {
  std::vector<std::string_view> all{head};
  all.insert(all.end(), payload.begin(), payload.end());
  return all;
}

Request encode_request(int64_t id, const AnalyzedCase& test_case, const NamedTensors& inputs,
                       const Repetition& repetition, const std::optional<SharedLayout>& shared) {
  Request request;
  uint64_t payload_bytes = 0;
  Json::Array descriptions;
  for (const Input& input : test_case.inputs) {
    Json& entry = descriptions.emplace_back();
    entry.set("name", input.name);
    if (!input.tensor) {
      entry.set("value", input.value);
      continue;
    }
    const Tensor& tensor = inputs.at(input.name);
    entry.set("dtype", dtype_name(tensor.dtype()));
    const auto starts = repetition.starts.find(input.name);
    const bool changes = starts != repetition.starts.end();
    entry.set("shape", Json::array_of(changes ? input.tensor->type.shape : tensor.shape()));
    if (input.as != Passing::Tensor) entry.set("as", passing_name(input.as));
    const bool is_shared = shared && shared->offsets.contains(input.name);
    const uint64_t offset =
        is_shared ? shared->offsets.at(input.name) : aligned_offset(payload_bytes);
    entry.set("offset", offset);
    if (changes) entry.set("run_offsets", run_offsets(starts->second, offset, tensor.dtype()));
    if (is_shared) {
      entry.set("shared", true);
      if (!changes && shared->spaced.contains(input.name)) entry.set("spaced", true);
      continue;
    }
    request.payload.emplace_back(kPadding.data(), offset - payload_bytes);
    request.payload.emplace_back(tensor.data<char>(), tensor.byte_size());
    payload_bytes = offset + tensor.byte_size();
  }

  Json header;
  header.set("type", "run");
  header.set("id", id);
  header.set("case", test_case.id);
  header.set("inputs", std::move(descriptions));
  header.set("steps", steps_json(test_case));
  OwnOps own;
  collect_own_ops(test_case.graph.steps, own);
  if (!own.empty()) header.set("ops", own_ops_json(own, "/"));
  if (test_case.graph.gradient) header.set("gradient", gradient_json(*test_case.graph.gradient));
  header.set("outputs", Json::array_of(test_case.output_names()));
  header.set("warmup", repetition.warmup);
  header.set("runs", repetition.runs);
  if (repetition.also_return) header.set("also_return", *repetition.also_return);
  if (repetition.watch_ms > 0) header.set("watch_ms", repetition.watch_ms);
  if (repetition.calls > 1) header.set("calls", repetition.calls);
  header.set("check_leak", test_case.no_leak);
  if (shared) header.set("shared", Json::Object{{"size", shared->size}, {"free", shared->free}});

  const std::string text = header.dump();
  request.head = codec::frame_prefix(text.size(), payload_bytes) + text;
  return request;
}

}  // namespace kernelgate
