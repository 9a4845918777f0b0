#include "steps.h"

#include <algorithm>

#include "case_names.h"
#include "kernelgate/spec/case.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

Json read_attributes(const JsonField& field, const Op& op) {
  const auto attrs = field.find("attrs");
  if (attrs) {
    std::vector<std::string_view> names;
    names.reserve(op.attributes.size());
    for (const AttributeSpec& attribute : op.attributes) names.push_back(attribute.name);
    attrs->allow_keys(names);
  }
  for (const AttributeSpec& attribute : op.attributes) {
    if (!attribute.fallback && (!attrs || attrs->json().find(attribute.name) == nullptr)) {
      field.fail(format_text(R"({} needs the attribute "{}")", op.name, attribute.name));
    }
  }
  return attrs ? attrs->json() : Json::Object{};
}

Step step_of_op(const JsonField& name, const OwnOpLookup& own) {
  Step step{.op = name.string()};
  if (std::binary_search(own.names.begin(), own.names.end(), step.op)) {
    step.own_op = own.get(name);
  } else if (find_op(step.op) == nullptr) {
    std::vector<std::string_view> known = own.names;
    for (const Op& op : catalogue()) known.push_back(op.name);
    name.fail(unknown_name("op", step.op, known));
  }
  return step;
}

Step read_step(const JsonField& field, const OwnOpLookup& own, ValueNames& scope) {
  field.allow_keys({"op", "inputs", "attrs", "outputs", "call", "name"});
  Step step = step_of_op(field.at("op"), own);
  const Op& op = op_of(step);
  step.attrs = read_attributes(field, op);

  const JsonField inputs = field.at("inputs");
  for (const JsonField& input : inputs.items())
    step.inputs.push_back(scope.use(input, input.string()));
  if (!op.takes(step.inputs.size())) {
    inputs.fail(
        format_text("{} takes {}, not {}", op.name, input_count_text(op), step.inputs.size()));
  }
  const JsonField outputs = field.at("outputs");
  step.outputs = outputs.strings();
  if (std::ssize(step.outputs) != op.output_count) {
    outputs.fail(format_text("{} gives {} output(s), not {}", op.name, op.output_count,
                             step.outputs.size()));
  }
  for (const std::string& output : step.outputs) scope.define(outputs, output);
  if (const auto call = field.find("call")) {
    step.call = static_cast<Spelling>(call->choice("spelling", kSpellings));
  }
  if (const auto name = field.find("name")) step.name = name->string();
  return step;
}

}  // namespace

void ValueNames::define(const JsonField& field, const std::string& name) {
  if (name.empty()) field.fail("a name cannot be empty");
  if (!names_.insert(name).second)
    field.fail("the name " + Json(name).brief() + " is defined twice");
}

std::string ValueNames::use(const JsonField& field, const std::string& name) const {
  if (names_.contains(name)) return name;
  const std::vector<std::string_view> known(names_.begin(), names_.end());
  field.fail("undefined: " + unknown_name("name", name, known));
}

std::vector<Step> read_steps(const JsonField& field, const OwnOpLookup& own, ValueNames& scope) {
  const std::vector<JsonField> items = field.items();
  if (items.empty()) field.fail("there must be at least one step");
  if (items.size() > kMaxSteps) {
    field.fail(format_text("{} steps are over the limit of {}", items.size(), kMaxSteps));
  }
  std::vector<Step> steps;
  steps.reserve(items.size());
  for (const JsonField& item : items) steps.push_back(read_step(item, own, scope));
  if (const size_t length = written_out_length(steps); length > kMaxWrittenOutSteps) {
    field.fail(format_text("with the file's ops written out, {} steps are over the limit of {}",
                           length, kMaxWrittenOutSteps));
  }
  return steps;
}

size_t written_out_length(std::span<const Step> steps) {
  size_t length = 0;
  for (const Step& step : steps) length += step.own_op ? step.own_op->length : 1;
  return length;
}

Json steps_json(std::span<const Step> steps) {
  Json::Array items;
  for (const Step& step : steps) {
    Json& json = items.emplace_back();
    if (!step.name.empty()) json.set("name", step.name);
    json.set("op", step.op);
    json.set("inputs", Json::array_of(step.inputs));
    if (!step.attrs.object().empty()) json.set("attrs", step.attrs);
    json.set("outputs", Json::array_of(step.outputs));
    if (step.call != Spelling::Function) json.set("call", spelling_name(step.call));
  }
  return items;
}

}  // namespace kernelgate
