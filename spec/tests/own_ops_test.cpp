// Reading and writing the ops that a case file defines.
#include <gmock/gmock.h>

#include "kernelgate/spec/case.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/own_op.h"

namespace kernelgate {
namespace {

constexpr std::string_view kScaledSquare = R"({"format": 1,
  "ops": {"scaled_square": {
    "inputs": ["x"],
    "constants": {"half": {"dtype": "float32", "shape": [], "data": [0.5]}},
    "steps": [{"op": "square", "inputs": ["x"], "outputs": ["s"]},
              {"op": "mul", "inputs": ["s", "half"], "outputs": ["y"]}],
    "outputs": ["y"]}},
  "cases": [{"id": "c", "inputs": {"x": {"dtype": "float32", "data": [1, 2]}},
             "steps": [{"op": "scaled_square", "inputs": ["x"], "outputs": ["z"]}]}]})";

std::vector<Case> read_file_text(std::string_view text) {
  return read_cases(parse_json(std::string(text)), "f.json");
}

std::string scaled_square_with(std::string_view from, std::string_view to) {
  std::string text(kScaledSquare);
  return text.replace(text.find(from), from.size(), to);
}

/// op0 negates, and each later op calls the one before `calls` times.
std::string tower(int height, int calls) {
  std::string ops = R"("op0": {"inputs": ["v0"], "outputs": ["v1"],
      "steps": [{"op": "neg", "inputs": ["v0"], "outputs": ["v1"]}]})";
  for (int level = 1; level < height; ++level) {
    std::string steps;
    for (int k = 0; k < calls; ++k) {
      steps += format_text(R"({}{{"op": "op{}", "inputs": ["v{}"], "outputs": ["v{}"]}})",
                           k == 0 ? "" : ",", level - 1, k, k + 1);
    }
    ops += format_text(R"(, "op{}": {{"inputs": ["v0"], "steps": [{}], "outputs": ["v{}"]}})",
                       level, steps, calls);
  }
  return format_text(R"({{"format": 1, "ops": {{{}}}, "cases": []}})", ops);
}

auto refuses_with(std::string_view text) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(std::string(text)));
}

TEST(OwnOps, GetTheirShapesFromTheirBodies) {
  const Case test_case = read_file_text(kScaledSquare).at(0);
  EXPECT_EQ(analyze(test_case).steps[0].outputs, (std::vector<TensorType>{{DType::Float32, {2}}}));
  EXPECT_TRUE(op_of(test_case.graph.steps[0]).elementwise);
}

TEST(OwnOps, AMistakeNamesTheOpAndTheStep) {
  const std::vector<std::array<std::string_view, 3>> mistakes{
      {R"("mul")", R"("mull")", R"(ops.scaled_square.steps[1].op: unknown op "mull"; did you)"},
      {R"(["s", "half"])", R"(["s", "halve"])", "ops.scaled_square.steps[1].inputs[1]: undefined"},
      {R"(["s", "half"])", R"(["s"])", "ops.scaled_square.steps[1].inputs: mul takes 2"},
      {R"("float32", "data")", R"("float64", "data")",
       R"(case "c": steps[0]: scaled_square: steps[1]: mul: b: the dtype float32)"},
      {R"("shape": [], "data": [0.5])", R"("data": [1, 2, 3])",
       "scaled_square: steps[1]: mul: b: shape [3]"},
      {R"("mul")", R"("less")", "scaled_square: steps[1]: less is discontinuous"},
      {R"("square")", R"("where")", "ops.scaled_square.steps[0]: where gives a shape"},
      {R"("square")", R"("scaled_square")", "calls itself (scaled_square -> scaled_square)"},
      {"\"outputs\": [\"y\"]}}", "\"outputs\": [\"x\"]}}", "it must be a step's output"},
      {R"("scaled_square": {)", R"("softmax": {)", "softmax is a built-in op"},
      {R"("scaled_square": {)", R"("a,b": {)", "an op's name has"},
      {R"("op": "scaled_square")", R"("op": "scaled_sqare")", R"(did you mean "scaled_square"?)"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { read_file_text(scaled_square_with(mistake[0], mistake[1])); },
                refuses_with(mistake[2]));
  }
}

TEST(OwnOps, RunawayNestingIsRefused) {
  EXPECT_NO_THROW(read_file_text(tower(kMaxNesting, 1)));
  EXPECT_THAT([] { read_file_text(tower(kMaxNesting + 1, 1)); }, refuses_with("more than 16 deep"));
  EXPECT_THAT([] { read_file_text(tower(5000, 1)); }, refuses_with("more than 16 deep"));
  EXPECT_THAT([] { read_file_text(tower(12, 10)); }, refuses_with("over the limit of 32768"));
}

TEST(OwnOps, ACaseCarriesTheDefinitionsThatItUses) {
  const Json written = case_json(read_file_text(kScaledSquare).at(0), {});
  const OwnOps ops = read_own_ops(JsonField(written.at("ops"), "again"), {});
  const OwnOp& op = *ops.at("scaled_square");
  EXPECT_EQ(op.steps.at(1).op, "mul");
  EXPECT_EQ(materialize(op.constants.at("half")).part(0), 0.5);
}

}  // namespace
}  // namespace kernelgate
