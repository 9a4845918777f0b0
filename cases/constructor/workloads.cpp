#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "listed.h"
#include "run/suite.h"

namespace kernelgate {
namespace {

struct Workload {
  std::string_view op;
  std::string_view what;
  std::vector<Shape> shapes;
  Json::Object attrs = {};
  DType dtype = DType::Float32;
};

Case case_of(const Workload& workload, std::string_view tag) {
  const Op& op = get_op(workload.op);
  Case test_case{
      .id = format_text("{}/bench-{}-{}", op.name, workload.what, dtype_name(workload.dtype)),
      .tags = {std::string(kBenchTag), std::string(tag)}};
  Step step{.op = std::string(op.name), .attrs = workload.attrs, .outputs = {"y"}};
  if (op.output_count > 1) step.outputs.emplace_back("y1");
  for (const Shape& shape : workload.shapes) {
    const size_t position = step.inputs.size();
    const Json recipe =
        Json::Object{{"kind", "uniform"}, {"low", -3}, {"high", 3}, {"seed", position}};
    // The weights, which a library may lay out beforehand.
    const Passing passing = position > 0 && tag == "model-shape" ? Passing::Constant : Passing{};
    test_case.inputs.push_back({.name = step.inputs.emplace_back(op.input_name(position)),
                                .tensor = TensorSource{{workload.dtype, shape}, Recipe{recipe}},
                                .as = passing});
  }
  test_case.graph.steps = {step};
  return test_case;
}

std::vector<Workload> model_shapes() {
  using List = Json::Array;
  const auto around = [](int64_t margin) {
    return List{List{margin, margin}, List{margin, margin}};
  };
  const Json::Object by_rows{{"transpose_b", true}};
  return {
      {"gelu", "vit-hidden", {{4, 197, 3072}}},
      {"gelu_tanh", "gpt2-hidden", {{512, 3072}}},
      {"silu", "decoder-gate", {{256, 5632}}},
      {"tanh", "pooled-states", {{512, 768}}},
      {"relu", "resnet-stem", {{1, 112, 112, 64}}},
      {"clip", "relu6", {{1, 112, 112, 96}}, {{"min", 0}, {"max", 6}}},
      {"layer_norm", "vit-tokens", {{8, 197, 768}, {768}, {768}}},
      {"softmax", "scores", {{12, 512, 512}}},
      {"softmax", "vocabulary", {{4, 128256}}},
      {"add", "bias", {{512, 3072}, {3072}}},
      {"transpose", "heads", {{1, 512, 32, 128}}, {{"perm", List{0, 2, 1, 3}}}},
      {"transpose", "keys", {{32, 512, 128}}, {{"perm", List{0, 2, 1}}}},
      {"transpose", "planes", {{8, 64, 56, 56}}, {{"perm", List{0, 2, 3, 1}}}},
      {"max_pool2d",
       "resnet-stem",
       {{1, 112, 112, 64}},
       {{"window", List{3, 3}}, {"strides", List{2, 2}}, {"paddings", around(1)}}},
      {"reduce_mean", "global-pool", {{8, 7, 7, 2048}}, {{"axes", List{1, 2}}}},
      {"top_k", "vocabulary", {{4, 128256}}, {{"k", 50}}},
      {"cast", "to-bfloat16", {{512, 4096}}, {{"dtype", "bfloat16"}}},
      {"cast", "to-float32", {{512, 4096}}, {{"dtype", "float32"}}, DType::Float16},
      {"matmul", "decoding", {{1, 4096}, {4096, 4096}}, by_rows},
      {"matmul", "decoding", {{1, 4096}, {4096, 4096}}, by_rows, DType::BFloat16},
      {"matmul", "decoding-by-columns", {{1, 4096}, {4096, 4096}}},
      {"matmul", "decoding-4-tokens", {{4, 4096}, {4096, 4096}}, by_rows},
      {"conv2d",
       "depthwise-3x3",
       {{1, 112, 112, 96}, {3, 3, 1, 96}},
       {{"paddings", around(1)}, {"groups", 96}}},
      {"conv2d",
       "depthwise-5x5",
       {{1, 28, 28, 240}, {5, 5, 1, 240}},
       {{"paddings", around(2)}, {"groups", 240}}},
  };
}

}  // namespace

std::vector<Case> workload_cases() {
  std::vector<Case> cases;
  for (const Workload& workload : model_shapes()) cases.push_back(case_of(workload, "model-shape"));
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    cases.push_back(
        case_of({"matmul", "512x512", {{512, 512}, {512, 512}}, {}, dtype}, "contraction"));
  }
  // A library is as precise as the reference only in float64.
  const std::vector<Shape> heads(3, {1, 4, 1024, 64});
  cases.push_back(
      case_of({"attention", "1x4x1024x64-causal", heads, {{"causal", true}}, DType::Float64},
              "contraction"));
  return cases;
}

}  // namespace kernelgate
