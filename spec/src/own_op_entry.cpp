#include "own_op_entry.h"

#include <algorithm>
#include <set>

#include "kernelgate/spec/body.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

using Values = std::vector<Body::Value>;

/// Writes one call of an own op into a body, and with it the own ops that it calls.
class CallWriter {
 public:
  CallWriter(const OwnOp& op, Body& body, const Values& inputs, std::string caller)
      : op_(op), body_(body), caller_(std::move(caller)) {
    for (size_t k = 0; k < inputs.size(); ++k) values_.emplace(op.inputs[k], inputs[k]);
    for (const auto& [name, source] : op.constants) values_.emplace(name, body.constant(source));
  }

  Values write() {
    for (size_t index = 0; index < op_.steps.size(); ++index) {
      const Step& step = op_.steps[index];
      const std::string place = format_text("{}{}: steps[{}]: ", caller_, op_.name, index);
      const Values outputs =
          step.own_op ? CallWriter(*step.own_op, body_, operands(step, place), place).write()
                      : apply(step, place);
      for (size_t k = 0; k < outputs.size(); ++k) values_.emplace(step.outputs[k], outputs[k]);
    }
    Values outputs;
    for (const std::string& name : op_.outputs) outputs.push_back(values_.at(name));
    return outputs;
  }

 private:
  Values apply(const Step& step, const std::string& place) {
    const Values inputs = operands(step, place);
    try {
      return body_.apply_all(step.op, inputs, step.attrs, place);
    } catch (const OpError& error) {
      throw OpError(error.kind, blamed(step, error), place + error.what());
    }
  }

  /// The body's name for the operand at fault.
  static std::string blamed(const Step& step, const OpError& error) {
    for (size_t k = 0; k < step.inputs.size(); ++k) {
      if (op_of(step).input_name(k) == error.argument) return step.inputs[k];
    }
    return {};
  }

  Values operands(const Step& step, const std::string& place) {
    Values inputs;
    for (const std::string& name : step.inputs) {
      inputs.push_back(values_.contains(name) ? values_.at(name) : number(name, step, place));
    }
    return inputs;
  }

  Body::Value number(const std::string& name, const Step& step, const std::string& place) {
    const Json& written = op_.numbers.at(name);
    const DType dtype = dtype_beside(step);
    if (is_float(dtype)) return body_.number(dtype, written.number());
    try {
      return body_.constant(TensorSource::of(element_attribute(written, dtype)));
    } catch (const InputError& error) {
      throw OpError(ErrorKind::InvalidDType, name,
                    format_text("{}the constant {}: {}", place, Json(name).brief(), error.what()));
    }
  }

  /// That of the step's other data, or else of the op's first input.
  DType dtype_beside(const Step& step) const {
    const std::vector<InputSpec>& specs = op_of(step).inputs;
    for (size_t k = 0; k < step.inputs.size(); ++k) {
      const bool is_data = step.own_op || !specs[std::min(k, specs.size() - 1)].dtypes;
      if (is_data && values_.contains(step.inputs[k])) return values_.at(step.inputs[k]).dtype;
    }
    return values_.at(op_.inputs.front()).dtype;
  }

  const OwnOp& op_;
  Body& body_;
  std::string caller_;
  std::map<std::string_view, Body::Value> values_;
};

bool is_elementwise(const OwnOp& op) {
  std::set<std::string_view> read{op.outputs.front()};
  for (auto step = op.steps.rbegin(); step != op.steps.rend(); ++step) {
    if (!op_of(*step).elementwise) return false;
    if (read.contains(step->outputs.front())) read.insert(step->inputs.begin(), step->inputs.end());
  }
  const auto is_scalar = [](const auto& constant) { return constant.second.type.rank() == 0; };
  const auto is_read = [&](const std::string& name) { return read.contains(name); };
  return op.outputs.size() == 1 && std::ranges::all_of(op.constants, is_scalar) &&
         std::ranges::all_of(op.inputs, is_read);
}

}  // namespace

Op derive_entry(const OwnOp& op) {
  const auto rounds = [](const Step& step) { return op_of(step).accuracy.rule != Rule::Exact; };
  const auto compares = [](const Step& step) { return op_of(step).accuracy.nan_by_comparing; };
  const auto may_be_view = [](const Step& step) { return op_of(step).may_be_view; };
  const bool exact = op.numbers.empty() && std::ranges::none_of(op.steps, rounds);
  Op entry{.name = op.name,
           .family = "own",
           .dtypes = kAllDTypes,
           .inputs = {{op.inputs.front()}},
           .accuracy = {.rule = exact ? Rule::Exact : Rule::Derived,
                        .nan_by_comparing = std::ranges::any_of(op.steps, compares)},
           .output_count = static_cast<int>(op.outputs.size()),
           .elementwise = is_elementwise(op),
           .may_be_view = std::ranges::any_of(op.steps, may_be_view)};
  // Only the body can say which dtypes go together.
  for (size_t k = 1; k < op.inputs.size(); ++k) entry.inputs.push_back({op.inputs[k], kAllDTypes});
  entry.body = [&op](Body& body) {
    Values inputs;
    for (size_t k = 0; k < op.inputs.size(); ++k) inputs.push_back(body.input(k));
    for (const Body::Value& output : CallWriter(op, body, inputs, {}).write()) body.give(output);
  };
  return entry;
}

}  // namespace kernelgate
