#include "adapter/hello.h"

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json_field.h"

namespace kernelgate {
namespace {

/// What a case that needs each of kCaseFeatures does.
constexpr std::array<std::string_view, kCaseFeatures.size()> kFeatureUses{
    "asks for a gradient", "passes a plain value", "passes a strided view", "checks for leaks"};

std::array<bool, kCaseFeatures.size()> feature_mask(const Case& test_case) {
  bool plain = false;
  bool strided = false;
  for (const Input& input : test_case.inputs) {
    plain |= input.as == Passing::Plain || !input.tensor;
    strided |= input.as == Passing::Strided;
  }
  return {test_case.graph.gradient.has_value(), plain, strided, test_case.no_leak};
}

DTypeSet declared_dtypes(const JsonField& op) {
  const auto listed = op.find("dtypes");
  if (!listed) return kUsualDTypes;
  DTypeSet dtypes;
  for (const std::string& name : listed->strings()) {
    // A newer adapter may know more dtypes.
    if (const auto dtype = find_dtype(name)) dtypes.insert(*dtype);
  }
  return dtypes;
}

}  // namespace

Hello read_hello(const Json& header) {
  const JsonField root(header, "its handshake");
  const std::string_view type = root.at("type").string();
  if (type == "unavailable") throw InputError(root.at("message").string());
  if (type != "hello") root.at("type").fail(R"(expected "hello")");
  if (const int64_t protocol = root.at("protocol").integer(); protocol != kProtocolVersion) {
    throw InputError(format_text("it speaks protocol {}, and this kernelgate only protocol {}",
                                 protocol, kProtocolVersion));
  }
  Hello hello{.name = root.at("name").string()};
  if (const auto version = root.find("version")) hello.version = version->string();
  for (const auto& [name, op] : root.at("ops").members()) {
    if (name == "*") {
      hello.body_dtypes = declared_dtypes(op);
      continue;
    }
    hello.ops[name] = declared_dtypes(op);
    if (op.find("composed")) hello.composed_ops.push_back(name);
  }
  if (const auto features = root.find("features")) {
    for (std::string& feature : features->strings()) hello.features.insert(std::move(feature));
  }
  if (const auto limit = root.find("restart_after")) hello.restart_after = limit->integer();
  return hello;
}

std::vector<std::string_view> features_needed(const Case& test_case) {
  const auto mask = feature_mask(test_case);
  std::vector<std::string_view> features;
  for (size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) features.push_back(kCaseFeatures[i]);
  }
  return features;
}

std::optional<std::string> why_unsupported(const Hello& hello, const AnalyzedCase& test_case) {
  for (size_t i = 0; i < test_case.graph.steps.size(); ++i) {
    const std::string& op = test_case.graph.steps[i].op;
    std::optional<DTypeSet> declared =
        test_case.graph.steps[i].own_op ? hello.body_dtypes : std::nullopt;
    if (const auto named = hello.ops.find(op); named != hello.ops.end()) declared = named->second;
    if (!declared) return "the adapter does not declare " + op;
    const CaseAnalysis::StepTypes& types = test_case.analysis.steps[i];
    DTypeSet needed = types.newer_dtypes();
    if (types.first_input) needed.insert(*types.first_input);
    if (const DTypeSet lacking = needed - *declared; !lacking.empty()) {
      return format_text("the adapter does not declare {} for {}", op,
                         dtype_name(lacking.list().front()));
    }
  }
  const auto mask = feature_mask(test_case);
  for (size_t i = 0; i < mask.size(); ++i) {
    if (mask[i] && !hello.features.contains(kCaseFeatures[i])) {
      return format_text(R"(the case {}, and the adapter does not declare "{}")", kFeatureUses[i],
                         kCaseFeatures[i]);
    }
  }
  return std::nullopt;
}

}  // namespace kernelgate
