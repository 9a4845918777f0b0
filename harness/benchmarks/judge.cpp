// How long the judge takes over 16M float32 elements, and over large contractions.
#include "judge/judge.h"

#include <benchmark/benchmark.h>

#include "kernelgate/reference/compute.h"

namespace kernelgate {
namespace {

void judge_repeatedly(benchmark::State& state, const Case& test_case, const NamedTensors& inputs,
                      const NamedTensors& outputs) {
  for ([[maybe_unused]] const auto iteration : state) {
    Result result;
    judge_values(test_case, inputs, outputs, {}, result);
    if (result.verdict != Verdict::Pass) state.SkipWithError(result.message.c_str());
  }
}

/// One call on float32 inputs of these shapes.
void judge_large(benchmark::State& state, const std::string& op, const std::vector<Shape>& shapes) {
  Case test_case{.id = "c", .graph = {{{op, {}, Json::Object{}, {"y"}}}, std::nullopt}};
  for (const Shape& shape : shapes) {
    const size_t position = test_case.inputs.size();
    const Json recipe =
        Json::Object{{"kind", "uniform"}, {"low", -1}, {"high", 1}, {"seed", position}};
    const TensorType type{DType::Float32, shape};
    Input& input = test_case.inputs.emplace_back();
    input.name = test_case.graph.steps[0].inputs.emplace_back(std::to_string(position));
    input.tensor = {type, Recipe{recipe}};
  }
  const NamedTensors inputs = materialize_inputs(test_case);
  judge_repeatedly(state, test_case, inputs, reference::compute(test_case.graph, inputs));
}

/// Judges the op's right output. Without `stored` values, computing them is part of the time.
void judge_op(benchmark::State& state, const std::string& op, bool stored) {
  const std::string text =
      R"({"format": 1, "cases": [{"id": "c", "inputs": {"x": {"dtype": "float32",
      "shape": [16777216], "generate": {"kind": "uniform", "low": 1, "high": 2, "seed": 1}}},
      "steps": [{"op": ")" +
      op + R"(", "inputs": ["x"], "outputs": ["y"]}]}]})";
  Case test_case = read_cases(parse_json(text), "benchmark")[0];
  const NamedTensors inputs = materialize_inputs(test_case);
  const NamedTensors outputs = reference::compute(test_case.graph, inputs);
  if (stored) {
    Tensor expected = outputs.at("y").copy();
    for (int64_t i = 0; i < expected.size(); ++i) expected.data<uint32_t>()[i] += i % 3;
    test_case.expect = {{"y", TensorSource::of(expected)}};
    test_case.tolerance = Tolerance{.rel = 1e-6};
  }
  judge_repeatedly(state, test_case, inputs, outputs);
}

constexpr auto kThrice = [](auto* row) {
  row->UseRealTime()->Iterations(3)->Unit(benchmark::kMillisecond);
};

BENCHMARK_CAPTURE(judge_large, matmul, "matmul", {{2048, 4096}, {4096, 4096}})->Apply(kThrice);
BENCHMARK_CAPTURE(judge_large, conv2d, "conv2d", {{16, 58, 58, 128}, {3, 3, 128, 128}})
    ->Apply(kThrice);
BENCHMARK_CAPTURE(judge_large, attention, "attention", std::vector(3, Shape{1, 8, 2048, 128}))
    ->Apply(kThrice);
BENCHMARK_CAPTURE(judge_op, stored_values, "reciprocal", true)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(judge_op, evaluated_ulp, "reciprocal", false)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(judge_op, evaluated_exact, "step", false)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace kernelgate

BENCHMARK_MAIN();
