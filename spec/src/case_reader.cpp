#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "case_analysis.h"
#include "case_names.h"
#include "kernelgate/spec/format.h"
#include "steps.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

/// A plug-in's host maps each input apart, and a process has only so many mappings.
constexpr size_t kMaxInputs = 12288;

Input read_input(const std::string& name, const JsonField& field, const fs::path& folder) {
  field.allow_keys({"dtype", "shape", "data", "npy", "generate", "as", "value"});
  Input input{.name = name};
  if (const auto value = field.find("value")) {
    if (field.json().object().size() > 1) {
      field.fail(
          R"("value" is no tensor and takes no other key; a tensor's elements are its "data")");
    }
    input.value = value->json();
    return input;
  }
  input.tensor = read_tensor_source(field, folder);
  if (const auto as = field.find("as"))
    input.as = static_cast<Passing>(as->choice("form", kPassings));
  return input;
}

Gradient read_gradient(const JsonField& field, const Case& test_case, ValueNames& scope) {
  field.allow_keys({"of", "upstream", "wrt"});
  const auto use_input = [&](const JsonField& place, const std::string& name) {
    const Input* input = test_case.find_input(scope.use(place, name));
    if (input == nullptr || !input->tensor || !kFloats.contains(input->tensor->type.dtype)) {
      place.fail(Json(name).brief() + " must be an input with a float dtype of 16 bits or more");
    }
    return name;
  };
  const JsonField of = field.at("of");
  const JsonField upstream = field.at("upstream");
  Gradient gradient{scope.use(of, of.string()), use_input(upstream, upstream.string()), {}};
  if (test_case.find_input(gradient.of) != nullptr) of.fail("it must be a step's output");
  for (const auto& [input, name] : field.at("wrt").members()) {
    gradient.wrt.emplace_back(use_input(name, input), name.string());
    scope.define(name, name.string());
  }
  if (gradient.wrt.empty()) field.at("wrt").fail("it must name at least one input");
  return gradient;
}

void read_expect(const JsonField& field, const ValueNames& scope, Case& test_case) {
  for (const auto& [name, value] : field.members()) {
    value.allow_keys({"dtype", "shape", "data", "npy", "generate"});
    if (test_case.find_input(scope.use(value, name)) != nullptr) {
      value.fail("this is an input, so expecting it would check nothing");
    }
    test_case.expect.emplace_back(name, read_tensor_source(value, test_case.file.parent_path()));
  }
  if (test_case.expect.empty()) {
    field.fail("it is empty, and would check nothing; leave it out to be judged by the reference");
  }
}

void read_outputs(const JsonField& field, const ValueNames& scope, Case& test_case) {
  std::unordered_set<std::string_view> left;
  for (const Step& step : test_case.graph.steps)
    left.insert(step.outputs.begin(), step.outputs.end());
  for (const JsonField& output : field.items()) {
    test_case.outputs.push_back(scope.use(output, output.string()));
    if (left.erase(output.string()) == 0)
      output.fail("it must be a step's output, and be given once");
  }
  if (test_case.outputs.empty())
    field.fail("it is empty; leave it out for the last step's outputs");
}

ExpectedError read_expected_error(const JsonField& field, const Graph& graph) {
  static constexpr std::array<std::string_view, 4> kKinds{"not_a_tensor", "invalid_dtype",
                                                          "invalid_shape", "invalid_attribute"};
  field.allow_keys({"kind", "argument"});
  ExpectedError error{static_cast<ErrorKind>(field.at("kind").choice("kind", kKinds)), {}};
  if (const auto argument = field.find("argument")) {
    std::vector<std::string_view> names;
    for (const Step& step : graph.steps) {
      for (const InputSpec& input : op_of(step).inputs) names.push_back(input.name);
      for (const AttributeSpec& attribute : op_of(step).attributes) names.push_back(attribute.name);
    }
    error.argument = names[argument->choice("argument", names)];
  }
  return error;
}

Tolerance read_tolerance(const JsonField& field) {
  field.allow_keys({"ulp", "abs", "rel"});
  const auto amount = [&](std::string_view key) -> std::optional<double> {
    const auto value = field.find(key);
    if (!value) return std::nullopt;
    if (!std::isfinite(value->number()) || value->number() < 0) {
      value->fail("expected a finite number that is not negative");
    }
    return value->number();
  };
  if (amount("ulp").has_value() == (amount("abs") || amount("rel"))) {
    field.fail(R"(give either "ulp", or "abs" and "rel")");
  }
  return {amount("ulp"), amount("abs").value_or(0), amount("rel").value_or(0)};
}

void read_expectation(const JsonField& field, const ValueNames& scope, Case& test_case) {
  const auto expect = field.find("expect");
  const auto error = field.find("expect_error");
  const auto unspecified = field.find("unspecified");
  if (int{expect.has_value()} + int{error.has_value()} + int{unspecified.has_value()} > 1) {
    field.fail(R"(a case has at most one of "expect", "expect_error" and "unspecified")");
  }
  if (expect && !test_case.outputs.empty())
    expect->fail(R"(it names the outputs, so leave out "outputs")");
  if (expect) read_expect(*expect, scope, test_case);
  if (error) test_case.expect_error = read_expected_error(*error, test_case.graph);
  if (unspecified) test_case.unspecified = unspecified->string();
  if (const auto tolerance = field.find("tolerance"))
    test_case.tolerance = read_tolerance(*tolerance);
  if (const auto checks = field.find("checks")) {
    static constexpr std::array<std::string_view, 1> kChecks{"no_leak"};
    for (const JsonField& check : checks->items())
      test_case.no_leak = check.choice("check", kChecks) == 0;
  }
}

void require_judgeable(const JsonField& field, const Case& test_case) {
  Flow flow;
  const CaseAnalysis analysis = analyze(test_case, flow);
  KnownValues& values = flow.values;
  if (!test_case.expects_values()) return;
  if (analysis.refusal) {
    const auto& [step, error] = *analysis.refusal;
    field.at("steps").items()[step].fail(
        format_text(R"({} (if that is meant, give the case "{}"))", error.what(),
                    error.kind == ErrorKind::Unspecified ? "unspecified" : "expect_error"));
  }
  if (analysis.unjudgeable_step && !test_case.tolerance && !test_case.is_model()) {
    field.at("steps").items()[*analysis.unjudgeable_step].fail(format_text(
        R"({} is discontinuous and takes a rounded result: it needs exact inputs or a "tolerance", )"
        R"(or steps with a "name", which are judged one by one)",
        flow.jump));
  }
  const auto& gradient = test_case.graph.gradient;
  if (!gradient || !values.contains(gradient->of)) return;
  try {
    require_gradient(flow.graph, [&](const std::string& name) { return values[name].type.dtype; });
  } catch (const OpError& error) {
    field.at("gradient").fail(error.what());
  }
  const KnownValue& of = values[gradient->of];
  const TensorType& upstream = values[gradient->upstream].type;
  if (of.dynamic ? of.type.dtype != upstream.dtype : of.type != upstream) {
    field.at("gradient")
        .at("upstream")
        .fail(format_text("it is {}, but {} is {}", format_type(upstream),
                          Json(gradient->of).brief(), format_type(of.type)));
  }
}

Case read_case(const JsonField& item, const fs::path& file, const OwnOpLookup& own) {
  const Json* id = item.json().find("id");
  const JsonField field = id != nullptr && id->is_string()
                              ? JsonField(item.json(), case_origin(file, id->string()))
                              : item;
  field.allow_keys({"id", "source", "tags", "since", "inputs", "steps", "gradient", "expect",
                    "expect_error", "unspecified", "checks", "tolerance", "outputs", "left_out"});
  Case test_case{.id = field.at("id").string(), .file = file};
  if (test_case.id.empty()) item.at("id").fail("it cannot be empty");
  if (const auto source = field.find("source")) test_case.source = source->string();
  if (const auto tags = field.find("tags")) test_case.tags = tags->strings();
  if (const auto since = field.find("since")) {
    if (since->integer() < 1 || since->integer() > INT32_MAX)
      since->fail("expected a suite version, from 1");
    test_case.since = static_cast<int>(since->integer());
  }

  ValueNames scope;
  const fs::path folder = file.parent_path();
  const auto inputs = field.at("inputs").members();
  if (inputs.size() > kMaxInputs) {
    field.at("inputs").fail(
        format_text("{} inputs are over the limit of {}", inputs.size(), kMaxInputs));
  }
  for (const auto& [name, input] : inputs) {
    scope.define(input, name);
    test_case.inputs.push_back(read_input(name, input, folder));
  }
  test_case.graph.steps = read_steps(field.at("steps"), own, scope);
  if (const auto outputs = field.find("outputs")) read_outputs(*outputs, scope, test_case);
  if (const auto left_out = field.find("left_out")) test_case.left_out = left_out->strings();
  if (const auto gradient = field.find("gradient")) {
    test_case.graph.gradient = read_gradient(*gradient, test_case, scope);
  }
  read_expectation(field, scope, test_case);
  require_judgeable(field, test_case);
  return test_case;
}

void require_distinct_ids(const std::vector<Case>& cases) {
  std::unordered_map<std::string_view, const Case*> seen;
  for (const Case& test_case : cases) {
    const auto [first, is_new] = seen.emplace(test_case.id, &test_case);
    if (!is_new) {
      throw InputError(format_text("{}: duplicate id, first used in {}",
                                   case_origin(test_case.file, test_case.id),
                                   first->second->file.string()));
    }
  }
}

}  // namespace

std::vector<Case> read_cases(const Json& document, const fs::path& file) {
  const JsonField root(document, file.string());
  // A newer format may have new keys, and then its number is the better complaint.
  if (root.find("format")) root.format(kCaseFormat);
  root.allow_keys({"$schema", "format", "ops", "cases"});
  root.format(kCaseFormat);
  const auto definitions = root.find("ops");
  const OwnOps ops = definitions ? read_own_ops(*definitions, file.parent_path()) : OwnOps{};
  OwnOpLookup own{.get = [&](const JsonField& name) { return ops.at(name.string()); }};
  for (const auto& op : ops) own.names.push_back(op.first);
  const std::vector<JsonField> items = root.at("cases").items();
  std::vector<Case> cases;
  cases.reserve(items.size());
  for (const JsonField& item : items) cases.push_back(read_case(item, file, own));
  require_distinct_ids(cases);
  return cases;
}

std::vector<Case> load_cases(std::span<const fs::path> paths) {
  std::vector<Case> cases;
  for (const fs::path& file : case_files(paths)) {
    std::vector<Case> more = read_cases(read_json_file(file), file);
    std::move(more.begin(), more.end(), std::back_inserter(cases));
  }
  require_distinct_ids(cases);
  return cases;
}

}  // namespace kernelgate
