#include "gate/facts.h"

#include <algorithm>
#include <array>

#include "adapter/hello.h"
#include "kernelgate/spec/factors.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

using MaybeJson = std::optional<Json>;

/// One step of a case.
struct CallSite {
  const AnalyzedCase& test_case;
  const Step& step;
  const CaseAnalysis::StepTypes& types;

  /// Over the inputs and the outputs.
  template <typename Measure>
  int64_t most(const Measure& measure) const {
    int64_t found = 0;
    for (const TensorType& type : types.inputs) found = std::max<int64_t>(found, measure(type));
    for (const TensorType& type : types.outputs) found = std::max<int64_t>(found, measure(type));
    return found;
  }
  const TensorType* data() const {
    const size_t position = op_of(step).data_input();
    return position < types.inputs.size() ? &types.inputs[position] : nullptr;
  }
};

bool names_axes(std::string_view attribute) { return attribute == "axis" || attribute == "axes"; }

const Json* axis_attribute(const CallSite& site) {
  const Json* axis = site.types.attrs.find("axis");
  return axis != nullptr ? axis : site.types.attrs.find("axes");
}

/// Counted from 0, and in order. What is invalid stays as written.
Json normal_axes(const Json& written, bool several, int rank) {
  const auto is_axis = [&](const Json& axis) {
    return axis.is_integer() && axis.integer() >= -rank && axis.integer() < rank;
  };
  if (!several) return is_axis(written) ? Json(positive_axis(written.integer(), rank)) : written;
  const bool valid =
      written.is_null() ||
      (written.is_array() && std::all_of(written.array().begin(), written.array().end(), is_axis));
  if (!valid) return written;
  const std::vector<bool> named = axis_mask(written, rank);
  Json::Array axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (named[axis]) axes.emplace_back(axis);
  }
  return axes;
}

MaybeJson has_negative_axis(const CallSite& site) {
  const Json* written = axis_attribute(site);
  if (written == nullptr) return std::nullopt;
  const auto is_negative = [](const Json& axis) { return axis.is_number() && axis.number() < 0; };
  return written->is_array()
             ? std::any_of(written->array().begin(), written->array().end(), is_negative)
             : is_negative(*written);
}

MaybeJson axis_length(const CallSite& site) {
  const Json* written = axis_attribute(site);
  if (written == nullptr || site.types.outputs.empty()) return std::nullopt;
  const bool several = site.types.attrs.find("axes") != nullptr;
  if (written->is_null() && !several) return std::nullopt;
  const Shape& shape = site.data()->shape;
  const Json axes = normal_axes(several ? *written : Json(Json::Array{*written}), true,
                                static_cast<int>(shape.size()));
  Shape lengths;
  for (const int64_t axis : axes.integers()) {
    if (axis < 0 || axis >= std::ssize(shape)) return std::nullopt;
    lengths.push_back(shape[axis]);
  }
  return element_count(lengths);
}

MaybeJson broadcasts(const CallSite& site) {
  const std::vector<TensorType>& inputs = site.types.inputs;
  return op_of(site.step).elementwise &&
         std::any_of(inputs.begin(), inputs.end(),
                     [&](const TensorType& type) { return type.shape != inputs.front().shape; });
}

MaybeJson has_constant(const CallSite& site) {
  const std::vector<Input>& inputs = site.test_case.inputs;
  return std::any_of(inputs.begin(), inputs.end(),
                     [](const Input& input) { return input.as == Passing::Constant; });
}

constexpr std::array<std::string_view, 3> kExpectations{"values", "error", "unspecified"};

struct StepFact {
  std::string_view name;
  FactKind kind;
  MaybeJson (*read)(const CallSite&);
  bool needs_axis = false;
};

constexpr std::array kStepFacts{
    StepFact{"op", FactKind::Word, [](const CallSite& site) -> MaybeJson { return site.step.op; }},
    StepFact{"dtype", FactKind::Word,
             [](const CallSite& site) {
               return site.types.data ? MaybeJson(dtype_name(*site.types.data)) : std::nullopt;
             }},
    StepFact{"expects", FactKind::Word,
             [](const CallSite& site) -> MaybeJson {
               const Case& whole = site.test_case;
               return kExpectations[whole.expects_values() ? 0 : whole.expect_error ? 1 : 2];
             }},
    StepFact{"empty", FactKind::Flag,
             [](const CallSite& site) -> MaybeJson {
               return site.most([](const TensorType& type) { return type.size() == 0; }) > 0;
             }},
    StepFact{"rank", FactKind::Number,
             [](const CallSite& site) -> MaybeJson {
               return site.most([](const TensorType& type) { return type.rank(); });
             }},
    StepFact{"broadcasts", FactKind::Flag, broadcasts},
    StepFact{"constant", FactKind::Flag, has_constant},
    StepFact{"negative_axis", FactKind::Flag, has_negative_axis, true},
    StepFact{"axis_length", FactKind::Number, axis_length, true},
    StepFact{"steps", FactKind::Number,
             [](const CallSite& site) -> MaybeJson { return site.test_case.graph.steps.size(); }},
    StepFact{"elements", FactKind::Number,
             [](const CallSite& site) -> MaybeJson {
               return site.most([](const TensorType& type) { return type.size(); });
             }},
};

constexpr std::array<std::pair<std::string_view, bool DataSummary::*>, 6> kDataFlags{{
    {"has_nan", &DataSummary::has_nan},
    {"has_infinity", &DataSummary::has_infinity},
    {"has_subnormal", &DataSummary::has_subnormal},
    {"has_negative_zero", &DataSummary::has_negative_zero},
    {"has_zero", &DataSummary::has_zero},
    {"has_negative", &DataSummary::has_negative},
}};
constexpr std::string_view kMagnitude = "magnitude";
constexpr std::string_view kOutput = "output";

std::vector<std::string_view> words_of_fact(std::string_view name) {
  if (name == "expects") return {kExpectations.begin(), kExpectations.end()};
  std::vector<std::string_view> words;
  if (!name.ends_with("dtype")) return words;
  for (const DTypeRow& row : kDTypeTable) words.push_back(row.name);
  return words;
}

FactKind kind_of_attribute(AttributeKind kind) {
  switch (kind) {
    case AttributeKind::Boolean:
      return FactKind::Flag;
    case AttributeKind::Choice:
    case AttributeKind::DType:
      return FactKind::Word;
    case AttributeKind::Integers:
    case AttributeKind::Reals:
    case AttributeKind::Pairs:
      return FactKind::List;
    case AttributeKind::Integer:
    case AttributeKind::Real:
    case AttributeKind::Element:
      break;
  }
  return FactKind::Number;
}

MaybeJson data_fact(const AnalyzedCase& test_case, std::string_view name) {
  // A case that is only loaded may be too large to make.
  constexpr uint64_t kLargestInputRead = uint64_t{256} << 20;
  for (const Input& input : test_case.inputs) {
    if (input.tensor && input.tensor->type.byte_size() > kLargestInputRead) return std::nullopt;
  }
  for (const auto& [flag, member] : kDataFlags) {
    if (flag == name) return test_case.data().*member;
  }
  return test_case.data().magnitude;
}

/// `x.rank`. Of a repeated input, the first.
MaybeJson tensor_fact(const CallSite& site, std::string_view tensor, std::string_view property) {
  const auto& types = site.types;
  const TensorType* type =
      tensor == kOutput && !types.outputs.empty() ? &types.outputs[0] : nullptr;
  for (size_t i = 0; type == nullptr && i < types.inputs.size(); ++i) {
    const Op& op = op_of(site.step);
    if (i < op.inputs.size() && op.inputs[i].name == tensor) type = &types.inputs[i];
  }
  if (type == nullptr) return std::nullopt;
  if (property == "dtype") return dtype_name(type->dtype);
  if (property == "rank") return type->rank();
  if (property == "elements") return type->size();
  return Json::array_of(type->shape);
}

MaybeJson factor_fact(const CallSite& site, std::string_view name) {
  if (site.types.outputs.empty()) return std::nullopt;  // The call is invalid.
  const Op& op = op_of(site.step);
  for (const Factor& factor : factors_of(op).of_call) {
    if (factor.name != name || factor.fact == Factor::Fact::None) continue;
    const Level level = factor.read({op, site.types.inputs, site.types.attrs});
    if (factor.fact == Factor::Fact::Level) return level.name;
    if (level.size) return *level.size;
  }
  return std::nullopt;
}

MaybeJson plain_fact(const CallSite& site, std::string_view name) {
  for (const StepFact& fact : kStepFacts) {
    if (fact.name == name) return fact.read(site);
  }
  if (std::find(kCaseFeatures.begin(), kCaseFeatures.end(), name) != kCaseFeatures.end()) {
    const std::vector<std::string_view> needed = features_needed(site.test_case);
    return std::find(needed.begin(), needed.end(), name) != needed.end();
  }
  if (is_about_data(name)) return data_fact(site.test_case, name);
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    return tensor_fact(site, name.substr(0, dot), name.substr(dot + 1));
  }
  const Json* attribute = site.types.attrs.find(name);
  return attribute != nullptr ? MaybeJson(*attribute) : factor_fact(site, name);
}

}  // namespace

std::vector<Fact> facts_of(const Op& op) {
  std::vector<Fact> facts;
  const auto add = [&](std::string_view name, FactKind kind) {
    facts.push_back({std::string(name), kind, words_of_fact(name)});
  };
  const auto is_axis = [](const AttributeSpec& attribute) { return names_axes(attribute.name); };
  const bool has_axis = std::any_of(op.attributes.begin(), op.attributes.end(), is_axis);
  for (const StepFact& fact : kStepFacts) {
    if (has_axis || !fact.needs_axis) add(fact.name, fact.kind);
  }
  for (const std::string_view feature : kCaseFeatures) add(feature, FactKind::Flag);
  for (const AttributeSpec& attribute : op.attributes) {
    // The attribute `dtype` goes by the name `output.dtype`.
    if (attribute.kind == AttributeKind::DType) continue;
    facts.push_back(
        {std::string(attribute.name), kind_of_attribute(attribute.kind), attribute.choices});
  }
  for (const Factor& factor : factors_of(op).of_call) {
    const auto is_namesake = [&](const Fact& fact) { return fact.name == factor.name; };
    if (factor.fact == Factor::Fact::None || std::ranges::any_of(facts, is_namesake)) continue;
    add(factor.name, factor.fact == Factor::Fact::Size ? FactKind::Number : FactKind::Word);
  }
  for (const auto& flag : kDataFlags) add(flag.first, FactKind::Flag);
  add(kMagnitude, FactKind::Number);
  const auto add_tensor = [&](std::string_view tensor) {
    add(format_text("{}.dtype", tensor), FactKind::Word);
    add(format_text("{}.rank", tensor), FactKind::Number);
    add(format_text("{}.shape", tensor), FactKind::List);
    add(format_text("{}.elements", tensor), FactKind::Number);
  };
  for (const InputSpec& input : op.inputs) add_tensor(input.name);
  add_tensor(kOutput);
  return facts;
}

std::optional<FactValue> fact_value(const AnalyzedCase& test_case, size_t step,
                                    std::string_view name) {
  const CallSite site{test_case, test_case.graph.steps[step], test_case.analysis.steps[step]};
  MaybeJson json = plain_fact(site, name);
  if (!json) return std::nullopt;
  if (!names_axes(name) || site.data() == nullptr) return FactValue{std::move(*json)};
  const int rank = site.data()->rank();
  return FactValue{normal_axes(*json, name == "axes", rank), rank};
}

bool is_about_data(std::string_view name) {
  return name == kMagnitude || std::any_of(kDataFlags.begin(), kDataFlags.end(),
                                           [&](const auto& flag) { return flag.first == name; });
}

}  // namespace kernelgate
