#include <algorithm>
#include <map>
#include <utility>

#include "case_analysis.h"
#include "case_names.h"
#include "kernelgate/spec/body.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

uint64_t saturating_add(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

/// A value, a radius and a spread for each part, and the trials of one that is carried on.
uint64_t estimate_bytes(const TensorType& type, bool with_trials) {
  constexpr uint64_t kTrials = 16;
  const uint64_t real = type.dtype == DType::Float64 ? sizeof(long double) : sizeof(double);
  return (3 * real + (with_trials ? kTrials * real / 2 : 0)) * parts_per_element(type.dtype) *
         type.size();
}

/// The most that the steps' results take at once, at `bytes_of(value)` each. A gradient keeps them
/// all.
template <typename Bytes>
uint64_t peak_bytes(const Graph& graph, const KnownValues& values, const Bytes& bytes_of_value) {
  std::map<std::string_view, size_t> last_reader;
  for (size_t index = 0; index < graph.steps.size(); ++index) {
    for (const std::string& name : graph.steps[index].inputs) last_reader[name] = index;
  }
  std::map<std::string_view, uint64_t> held;
  const auto bytes_of = [&](std::string_view name) -> uint64_t {
    const auto found = values.find(name);
    return found == values.end() ? 0 : bytes_of_value(found->second);
  };
  uint64_t live = 0;
  uint64_t peak = 0;
  for (size_t index = 0; index < graph.steps.size(); ++index) {
    const Step& step = graph.steps[index];
    for (const std::string& name : step.outputs)
      live = saturating_add(live, held[name] = bytes_of(name));
    peak = std::max(peak, live);
    for (const std::string& name : step.inputs) {
      if (!graph.gradient && last_reader[name] == index)
        live -= std::min(live, std::exchange(held[name], 0));
    }
  }
  if (!graph.gradient) return peak;
  for (const auto& pair : graph.gradient->wrt) peak = saturating_add(peak, bytes_of(pair.second));
  return peak;
}

/// The innermost lists of a plain input, which even a tensor with no elements has.
uint64_t list_bytes(const Shape& shape) {
  constexpr uint64_t kBytesPerList = 64;
  uint64_t lists = 1;
  for (size_t axis = 0; axis + 1 < shape.size() && shape[axis] > 0; ++axis) lists *= shape[axis];
  return kBytesPerList * lists;
}

const KnownValue* input_at(const KnownValues& values, const Step& step, size_t position) {
  if (position >= step.inputs.size()) return nullptr;
  const auto found = values.find(step.inputs[position]);
  return found == values.end() ? nullptr : &found->second;
}

CaseAnalysis::StepTypes step_types(const KnownValues& values, const Step& step, const Op& op) {
  CaseAnalysis::StepTypes types;
  if (const auto* first = input_at(values, step, 0)) types.first_input = first->type.dtype;
  if (const auto* data = input_at(values, step, op.data_input())) types.data = data->type.dtype;
  types.attrs = resolve_attributes(op, step.attrs, types.data.value_or(DType::Float32));
  return types;
}

void add_primitive(const Step& step, std::span<const TensorType> outputs, const std::string& place,
                   Flow& flow) {
  const Op& op = op_of(step);
  bool rounded = false;
  bool dynamic = op.dynamic_length;
  for (const std::string& name : step.inputs) {
    rounded |= flow.values.at(name).rounded;
    dynamic |= flow.values.at(name).dynamic;
  }
  const bool is_nan_test =
      (step.op == "equal" || step.op == "not_equal") && step.inputs[0] == step.inputs[1];
  const bool jumps = op.accuracy.discontinuous && !is_nan_test &&
                     !(op.accuracy.continuous_in_floats && is_float(outputs[0].dtype));
  if (rounded && jumps && flow.jump.empty()) flow.jump = place;
  for (size_t i = 0; i < std::min(outputs.size(), step.outputs.size()); ++i) {
    const bool rounds =
        is_inexact(outputs[i].dtype) && (rounded || op.accuracy.rule != Rule::Exact);
    flow.values[step.outputs[i]] = {outputs[i], rounds, dynamic};
  }
  flow.graph.steps.push_back(step);
}

/// `place` names the step in a message.
void add_step(const Step& step, const Call& call, std::span<const TensorType> outputs,
              const std::string& place, Flow& flow) {
  if (!call.op.body) return add_primitive(step, outputs, place, flow);
  const Expansion body = expand(call);
  // No name in a case file is invalid UTF-8.
  const std::string prefix = format_text("\xff{}.", flow.values.size());
  std::map<std::string, std::string> names;
  for (const auto& value : body.types) names[value.first] = prefix + value.first;
  for (size_t k = 0; k < body.inputs.size(); ++k) names[body.inputs[k]] = step.inputs[k];
  for (size_t k = 0; k < body.outputs.size(); ++k) names[body.outputs[k]] = step.outputs[k];
  for (const auto& [name, type] : body.types) {
    flow.values.emplace(names[name], KnownValue{type, body.numbers.contains(name)});
  }
  uint64_t constant_bytes = 0;
  for (const auto& [name, source] : body.constants)
    constant_bytes = saturating_add(constant_bytes, source.type.byte_size());
  flow.constant_bytes = std::max(flow.constant_bytes, constant_bytes);
  const auto rename = [&](std::vector<std::string>& list) {
    std::vector<TensorType> types;
    for (std::string& name : list) {
      types.push_back(body.types.at(name));
      name = names[name];
    }
    return types;
  };
  for (size_t index = 0; index < body.steps.size(); ++index) {
    Step inner = body.steps[index];
    const std::vector<TensorType> inputs = rename(inner.inputs);
    const std::vector<TensorType> results = rename(inner.outputs);
    add_step(inner, {op_of(inner), inputs, inner.attrs}, results,
             step.own_op ? body.places[index] + inner.op : place, flow);
  }
}

void analyze_step(const Case& test_case, size_t index, Flow& flow, CaseAnalysis& analysis) {
  const KnownValues& values = flow.values;
  const Step& step = test_case.graph.steps[index];
  const Op& op = op_of(step);
  analysis.steps.push_back(step_types(values, step, op));

  std::vector<TensorType>& types = analysis.steps.back().inputs;
  bool dynamic = false;
  try {
    for (size_t position = 0; position < step.inputs.size(); ++position) {
      const KnownValue* value = input_at(values, step, position);
      if (value == nullptr) {
        const Input* input = test_case.find_input(step.inputs[position]);
        if (input == nullptr) return;
        // To TensorFlow, a string is a tensor of a dtype that no op here takes.
        const ErrorKind kind =
            input->value.is_string() ? ErrorKind::InvalidDType : ErrorKind::NotATensor;
        const std::string name(op.input_name(position));
        throw OpError(kind, name, format_text("{}: {} is not a numeric tensor", op.name, name));
      }
      types.push_back(value->type);
      dynamic |= value->dynamic;
    }
    CaseAnalysis::StepTypes& known = analysis.steps.back();
    known.outputs = infer(op, types, known.attrs);
    add_step(step, {op, types, known.attrs}, known.outputs, step.op, flow);
    if (!flow.jump.empty() && !analysis.unjudgeable_step) analysis.unjudgeable_step = index;
  } catch (const OpError& error) {
    // With a stand-in length, a refusal may not hold for the real one. The run will tell.
    const bool certain = !dynamic || error.kind == ErrorKind::InvalidDType;
    if (certain && !analysis.refusal) analysis.refusal.emplace(index, error);
  } catch (const InputError& error) {
    throw InputError(format_text("{}: steps[{}]: {}", case_origin(test_case.file, test_case.id),
                                 index, error.what()));
  }
}

uint64_t memory_needed(const Case& test_case, const Flow& flow) {
  const KnownValues& values = flow.values;
  const auto& steps = test_case.graph.steps;
  // The judge takes an elementwise graph a piece at a time.
  const bool in_pieces = std::all_of(steps.begin(), steps.end(),
                                     [](const Step& step) { return op_of(step).elementwise; });
  // A model is judged a step at a time, and whole only if there is room.
  const bool with_trials = flow.graph.steps.size() > 1 && !test_case.is_model();
  uint64_t bytes = peak_bytes(flow.graph, values, [&](const KnownValue& value) {
    const bool estimated = value.rounded && !in_pieces;
    return value.type.byte_size() + (estimated ? estimate_bytes(value.type, with_trials) : 0);
  });
  bytes = saturating_add(bytes, flow.constant_bytes);
  for (const Input& input : test_case.inputs) {
    if (!input.tensor) continue;
    bytes = saturating_add(bytes, input.tensor->type.byte_size());
    if (input.as == Passing::Plain)
      bytes = saturating_add(bytes, list_bytes(input.tensor->type.shape));
  }
  for (const std::string& name : test_case.output_names()) {
    const auto returned = values.find(name);
    if (returned != values.end()) bytes = saturating_add(bytes, returned->second.type.byte_size());
  }
  for (const auto& [name, source] : test_case.expect) {
    bytes = saturating_add(bytes, source.type.byte_size());
  }
  return bytes;
}

std::string format_bytes(uint64_t bytes) {
  const auto count = static_cast<double>(bytes);
  if (count >= 0x1p50) return format_text("{:.1f} PiB", count / 0x1p50);
  if (count >= 0x1p40) return format_text("{:.1f} TiB", count / 0x1p40);
  if (count >= 0x1p30) return format_text("{:.1f} GiB", count / 0x1p30);
  if (count >= 0x1p20) return format_text("{:.1f} MiB", count / 0x1p20);
  return format_text("{} bytes", bytes);
}

}  // namespace

DTypeSet CaseAnalysis::StepTypes::newer_dtypes() const {
  DTypeSet used;
  for (const auto* types : {&inputs, &outputs}) {
    for (const TensorType& type : *types) used.insert(type.dtype);
  }
  const Json* named = attrs.find("dtype");
  if (named != nullptr && named->is_string())
    used.insert(find_dtype(named->string()).value_or(DType::Bool));
  return used & kNewerDTypes;
}

CaseAnalysis analyze(const Case& test_case, Flow& flow) {
  KnownValues& values = flow.values;
  flow.graph.gradient = test_case.graph.gradient;
  for (const Input& input : test_case.inputs) {
    if (input.tensor) values[input.name].type = input.tensor->type;
  }
  CaseAnalysis analysis;
  for (size_t index = 0; index < test_case.graph.steps.size(); ++index) {
    analyze_step(test_case, index, flow, analysis);
  }
  if (test_case.graph.gradient) {
    for (const auto& [input, name] : test_case.graph.gradient->wrt) {
      if (values.contains(input)) values[name] = {values[input].type, true, false};
    }
  }
  for (const Step& step : flow.graph.steps) analysis.primitives.push_back(&op_of(step));
  analysis.memory = memory_needed(test_case, flow);
  return analysis;
}

CaseAnalysis analyze(const Case& test_case) {
  Flow flow;
  return analyze(test_case, flow);
}

void require_memory(const Case& test_case, const CaseAnalysis& analysis, uint64_t max_memory) {
  if (analysis.memory <= max_memory) return;
  throw InputError(
      format_text("{}: its tensors and the judge's buffers need {} of memory, over the "
                  "--max-memory limit of {}",
                  case_origin(test_case.file, test_case.id), format_bytes(analysis.memory),
                  format_bytes(max_memory)));
}

}  // namespace kernelgate
