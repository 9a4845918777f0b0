#include "run/graph_walk.h"

#include <algorithm>

#include "kernelgate/reference/compute.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {

const std::string& step_name(const Step& step) {
  return step.name.empty() ? step.outputs.front() : step.name;
}

GraphWalk::GraphWalk(Session& session, const AnalyzedCase& whole, const NamedTensors& inputs)
    : session_(&session), whole_(&whole), inputs_(&inputs) {
  Links links;
  const std::vector<Step>& steps = whole.graph.steps;
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const std::string& name : steps[index].inputs) links.last_reader[name] = index;
  }
  const std::vector<std::string> outputs = whole.output_names();
  const std::set<std::string_view> returned(outputs.begin(), outputs.end());
  for (const Step& step : steps) {
    for (const std::string& name : step.outputs) {
      if (whole.graph.gradient || returned.contains(name)) links.last_reader[name] = steps.size();
    }
  }
  for (const Input& input : whole.inputs) links.passing[input.name] = input.as;
  links_ = std::make_shared<const Links>(std::move(links));
}

const Tensor& GraphWalk::value(const std::string& name) const {
  const auto made = live_.find(name);
  return made != live_.end() ? made->second : inputs_->at(name);
}

bool GraphWalk::is_read_from(const std::string& name, size_t position) const {
  const auto reader = links_->last_reader.find(name);
  return reader != links_->last_reader.end() && reader->second >= position;
}

Case GraphWalk::part_case(size_t first, size_t last, NamedTensors& inputs) const {
  const std::span steps = std::span(whole_->graph.steps).subspan(first, last - first);
  Case part{.id = format_text("{}/step-{}-{}", whole_->id, first, step_name(steps.front())),
            .source = whole_->source,
            .file = whole_->file};
  if (steps.size() > 1) part.id += "-to-" + step_name(steps.back());
  std::set<std::string_view> made;
  for (const Step& step : steps) {
    for (const std::string& name : step.inputs) {
      if (made.contains(name) || !inputs.emplace(name, value(name)).second) continue;
      const auto given = links_->passing.find(name);
      part.inputs.push_back(
          {.name = name,
           .tensor = TensorSource::of(value(name)),
           .as = given == links_->passing.end() ? Passing::Tensor : given->second});
    }
    for (const std::string& name : step.outputs) {
      made.insert(name);
      if (&step == &steps.back() || is_read_from(name, last)) part.outputs.push_back(name);
    }
    part.graph.steps.push_back(step);
  }
  return part;
}

GraphPart GraphWalk::part(size_t first, size_t last) const {
  NamedTensors inputs;
  Case test_case = part_case(first, last, inputs);
  return {AnalyzedCase(std::move(test_case)), std::move(inputs)};
}

GraphPart GraphWalk::backward(size_t index, const Tensor& upstream,
                              const std::set<std::string>& wrt) const {
  NamedTensors inputs;
  Case test_case = part_case(index, index + 1, inputs);
  test_case.id += "-gradient";
  const std::string& of = test_case.outputs.front();
  Gradient& gradient = test_case.graph.gradient.emplace(Gradient{of, "gradient of " + of});
  for (Input& input : test_case.inputs) {
    if (!wrt.contains(input.name)) continue;
    gradient.wrt.emplace_back(input.name, "gradient of " + input.name);
    if (input.as == Passing::Constant) input.as = Passing::Tensor;
  }
  inputs.emplace(gradient.upstream, upstream);
  test_case.inputs.push_back({.name = gradient.upstream, .tensor = TensorSource::of(upstream)});
  return {AnalyzedCase(std::move(test_case)), std::move(inputs)};
}

void GraphWalk::pass(const GraphPart& part, const Reply& reply) {
  const Step& step = whole_->graph.steps[position_++];
  const std::vector<TensorType>& types = part.test_case.analysis.steps.front().outputs;
  std::vector<Tensor> outputs;
  for (size_t k = 0; k < types.size(); ++k) {
    const auto given = reply.outputs.find(step.outputs[k]);
    if (given == reply.outputs.end() || given->second.dtype() != types[k].dtype) break;
    if (given->second.shape() != types[k].shape && !op_of(step).dynamic_length) break;
    outputs.push_back(given->second.copy());
  }
  if (outputs.size() < step.outputs.size()) {
    std::vector<Tensor> operands;
    for (const std::string& name : step.inputs) operands.push_back(value(name));
    outputs = reference::compute(op_of(step), operands, step.attrs);
  }
  for (size_t k = 0; k < outputs.size(); ++k) live_.emplace(step.outputs[k], outputs[k]);
  for (const auto* names : {&step.inputs, &step.outputs}) {
    for (const std::string& name : *names) {
      if (!is_read_from(name, position_)) live_.erase(name);
    }
  }
}

void GraphWalk::advance(size_t count) {
  for (; count > 0 && !at_end(); --count) {
    const GraphPart step = ahead(1);
    pass(step, session_->call(step.test_case, step.inputs));
  }
}

}  // namespace kernelgate
