// Writes what is derived from the catalogue: docs/ops.md, the ops' part of the case schema, and
// spec/signatures.json. With --check it writes nothing, and fails if one is out of date.

#include <algorithm>
#include <fstream>
#include <iterator>
#include <print>

#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

constexpr std::string_view kIntroduction = R"(# Ops

This page is written from the catalogue in `spec/src/ops` by `cmake --build build --target describe`.

Semantics follow TensorFlow and TensorFlow.js; where they are silent, IEEE 754 and then NumPy.

- Inputs come before the semicolon, and attributes after it with their defaults.
- There is no dtype promotion: data inputs share one dtype, and so does the output unless stated.
  Index inputs are int32 or int64. `value`, `alpha`, `min` and `max` take the data's dtype.
- "floats" are float16, bfloat16, float32 and float64. A result past the range of a
  [float8](narrow.md) is unspecified.
- Negative axes count from the end. Integer arithmetic wraps. Binary ops, comparisons and `select`
  broadcast as in NumPy.
- *Unspecified* marks where the major libraries differ on purpose, so that no answer is a fault.
  Gradients at kinks and ties are unspecified too.
- [Accuracy](accuracy.md) defines the rules. Integer and bool results are exact under all of them.
)";

std::string signature(const Op& op) {
  std::string inputs;
  for (const InputSpec& input : op.inputs) {
    const std::string name = format_text("{}{}", inputs.empty() ? "" : ", ", input.name);
    inputs += input.optional ? format_text("[{}]", name) : name;
  }
  std::vector<std::string> attributes;
  attributes.reserve(op.attributes.size());
  for (const AttributeSpec& attribute : op.attributes) {
    attributes.push_back(std::string(attribute.name) +
                         (attribute.fallback ? "=" + attribute.fallback->dump() : ""));
  }
  return format_text("{}({}{}{}{})", op.name, inputs, op.variadic ? "…" : "",
                     attributes.empty() ? "" : "; ", join_text(attributes));
}

std::string dtype_words(DTypeSet dtypes) {
  if (dtypes == kAllDTypes) return "all";
  std::vector<std::string_view> words;
  for (const DType dtype : dtypes.list()) {
    const bool all_floats = is_float(dtype) && (dtypes | kFloats) == dtypes;
    const bool all_integers = is_integer(dtype) && (dtypes | kIntegers) == dtypes;
    const std::string_view word = kFloat8s.contains(dtype) ? "float8"
                                  : all_floats             ? "floats"
                                  : all_integers           ? "ints"
                                                           : dtype_name(dtype);
    if (!std::ranges::contains(words, word)) words.push_back(word);
  }
  return join_text(words);
}

std::string rule_words(const Accuracy& accuracy) {
  if (accuracy.rule == Rule::Ulp) return format_text("{:g} ULP", accuracy.ulps);
  std::string words(rule_name(accuracy.rule));
  if (accuracy.ulps > 0) words += format_text(" + {:g} ULP", accuracy.ulps);
  if (accuracy.zero_sign_free && accuracy.rule != Rule::Sum) words += ", either zero";
  return words;
}

std::string ops_page() {
  std::vector<std::string_view> families;
  for (const Op& op : catalogue()) {
    if (std::count(families.begin(), families.end(), op.family) == 0) families.push_back(op.family);
  }
  std::string page(kIntroduction);
  for (const std::string_view family : families) {
    page += format_text(
        "\n## {}\n\n| Op | Dtypes | Meaning | Rule | Gradient |\n|---|---|---|---|---|\n", family);
    for (const Op& op : catalogue()) {
      if (op.family != family) continue;
      page += format_text("| `{}` | {} | {} | {} | {} |\n", signature(op), dtype_words(op.dtypes),
                          op.meaning, rule_words(op.accuracy), op.differentiable ? "yes" : "no");
    }
  }
  return page;
}

/// Attributes' values are left open, because a case that expects an error holds invalid ones.
Json op_schema(const Op& op) {
  Json::Object properties;
  for (const AttributeSpec& attribute : op.attributes) {
    Json property = Json::Object{};
    if (attribute.fallback) property.set("default", *attribute.fallback);
    if (!attribute.choices.empty()) property.set("examples", Json::array_of(attribute.choices));
    properties.emplace_back(attribute.name, property);
  }
  const auto with = [](std::string_view key, Json value) {
    return Json::Object{{"properties", Json::Object{{std::string(key), std::move(value)}}}};
  };
  return Json::Object{{"if", with("op", Json::Object{{"const", op.name}})},
                      {"then", with("attrs", Json::Object{{"additionalProperties", false},
                                                          {"properties", properties}})}};
}

std::string with_ops(Json schema) {
  Json::Array names;
  Json::Array rules;
  for (const Op& op : catalogue()) {
    names.emplace_back(op.name);
    rules.push_back(op_schema(op));
  }
  Json definitions = schema.at("$defs");
  definitions.set("built_in", Json::Object{{"enum", names}});
  definitions.set("op", Json::Object{{"allOf", rules}});
  schema.set("$defs", definitions);
  return schema.pretty(4) + "\n";
}

/// For the tools in other languages. An input that states no dtypes is data.
Json signature_json(const Op& op) {
  const auto names = [](DTypeSet dtypes) {
    Json::Array list;
    for (const DType dtype : dtypes.list()) list.emplace_back(dtype_name(dtype));
    return list;
  };
  Json::Array inputs;
  for (const InputSpec& input : op.inputs) {
    Json entry = Json::Object{{"name", input.name}};
    if (input.dtypes) entry.set("dtypes", names(*input.dtypes));
    inputs.push_back(std::move(entry));
  }
  Json::Array elements;
  for (const AttributeSpec& attribute : op.attributes) {
    if (attribute.kind == AttributeKind::Element) elements.emplace_back(attribute.name);
  }
  Json json = Json::Object{{"inputs", std::move(inputs)}, {"dtypes", names(op.dtypes)}};
  if (op.variadic) json.set("variadic", true);
  if (!elements.empty()) json.set("element_attributes", std::move(elements));
  return json;
}

std::string signatures_text() {
  Json::Object ops;
  for (const Op& op : catalogue()) ops.emplace_back(op.name, signature_json(op));
  return Json(std::move(ops)).pretty(1) + "\n";
}

bool holds(const std::filesystem::path& path, const std::string& text) {
  std::ifstream file(path);
  if (std::string(std::istreambuf_iterator(file), {}) == text) return true;
  std::print(stderr, "{} is out of date: build the target `describe`\n", path.string());
  return false;
}

int describe(const std::filesystem::path& root, bool check) {
  const auto schema_path = root / "spec/schemas/cases.schema.json";
  const std::vector<std::pair<std::filesystem::path, std::string>> files{
      {schema_path, with_ops(read_json_file(schema_path))},
      {root / "docs/ops.md", ops_page()},
      {root / "spec/signatures.json", signatures_text()}};
  for (const auto& [path, text] : files) {
    if (!check) write_file(path, text);
    if (!holds(path, text)) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace kernelgate

int main(int argc, char** argv) try {
  return kernelgate::describe(KERNELGATE_SOURCE_DIR,
                              argc > 1 && std::string_view(argv[1]) == "--check");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
