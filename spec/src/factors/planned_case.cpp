#include <algorithm>

#include "factors/plan_values.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

std::string shape_word(const Shape& shape) {
  return shape.empty() ? "scalar" : join_text(shape, "x");
}

/// Lists as `1x2`, and a minus sign as `m`.
std::string attribute_word(const Json& value) {
  if (value.is_string()) return value.string();
  if (value.is_array() && value.array().empty()) return "none";
  std::string word = value.dump();
  std::erase_if(word, [](char c) { return c == '[' || c == ']' || c == '"'; });
  std::replace(word.begin(), word.end(), ',', 'x');
  std::replace(word.begin(), word.end(), '-', 'm');
  return word;
}

std::string planned_id(const Plan& plan) {
  const Op& op = *plan.op;
  const Traits& traits = plan.traits;
  const DType dtype = plan.inputs[op.data_input()].dtype;
  std::vector<std::string> words;
  if (traits.gradient) words.emplace_back("gradient");
  if (op.variadic) words.push_back(format_text("{}-inputs", plan.inputs.size()));
  words.push_back(shape_word(plan.inputs[0].shape));
  if (plan.inputs.size() > 1) words.push_back("by-" + shape_word(plan.inputs[1].shape));
  for (const AttributeSpec& attribute : op.attributes) {
    const Json* value = plan.attrs.find(attribute.name);
    if (value == nullptr || (attribute.fallback && *value == *attribute.fallback)) continue;
    words.emplace_back(attribute.name);
    if (attribute.kind != AttributeKind::Boolean && attribute.kind != AttributeKind::Element)
      words.push_back(attribute_word(*value));
  }
  if (traits.view) words.push_back(view_name(plan.call(), traits));
  if (traits.constant) words.emplace_back("constant");
  if (!traits.specials.empty()) {
    words.emplace_back(special_name(traits.specials[0]));
    words.emplace_back(placement_name(traits.placement));
  } else if (plan.drawn_pattern != Pattern::Full && traits.pattern != Pattern::Full) {
    words.emplace_back(pattern_name(traits.pattern.value_or(plan.drawn_pattern)));
  }
  words.emplace_back(dtype_name(dtype));
  std::string name = join_text(words, "-");
  std::replace(name.begin(), name.end(), '_', '-');
  return format_text("{}/{}", op.name, name);
}

std::string_view kind_tag(const Plan& plan) {
  if (plan.stretched) return "long";
  if (plan.traits.view) return "view";
  return plan.traits.specials.empty() ? "covering" : "special";
}

}  // namespace

Case planned_case(const Plan& plan) {
  const Op& op = *plan.op;
  const Traits& traits = plan.traits;
  Case test_case{.id = planned_id(plan),
                 .tags = {std::string(op.family), std::string(kind_tag(plan))}};
  Step step{.op = std::string(op.name), .attrs = plan.attrs};
  Gradient gradient{"y", "dy", {}};
  for (size_t position = 0; position < plan.operands.size(); ++position) {
    std::string name =
        format_text("{}{}", op.input_name(position), op.variadic ? std::to_string(position) : "");
    step.inputs.push_back(name);
    if (!plan.view_step.op.empty() && traits.viewed == position) {
      Step& view = test_case.graph.steps.emplace_back(plan.view_step);
      view.outputs = {name};
      name = "base";
      view.inputs = {name};
    }
    test_case.inputs.push_back({.name = name, .tensor = planned_input(plan, position)});
    const InputSpec& input = op.inputs[std::min(position, op.inputs.size() - 1)];
    if (input.differentiable && is_float(plan.inputs[position].dtype))
      gradient.wrt.emplace_back(name, "d" + name);
  }
  for (int output = 0; output < op.output_count; ++output)
    step.outputs.push_back(output == 0 ? "y" : format_text("y{}", output));
  test_case.graph.steps.push_back(std::move(step));

  if (traits.constant) test_case.inputs.back().as = Passing::Constant;
  if (traits.gradient) {
    test_case.inputs.push_back({.name = "dy", .tensor = planned_upstream(plan)});
    test_case.graph.gradient = std::move(gradient);
  }
  if (traits.view == View::Strided) test_case.inputs[traits.viewed].as = Passing::Strided;
  return test_case;
}

}  // namespace kernelgate
