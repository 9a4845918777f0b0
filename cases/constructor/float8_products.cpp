#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "listed.h"

namespace kernelgate {
namespace {

constexpr int64_t kRows = 32;
constexpr int64_t kColumns = 256;
constexpr int64_t kTile = 128;

struct Scaling {
  std::string_view name;
  Shape of_a;
  Shape of_b;
  DType output;
};

std::vector<Scaling> scalings(int64_t depth) {
  const int64_t tiles = depth / kTile;
  return {{"tensor", {1, 1}, {1, 1}, DType::Float32},
          {"tensor", {1, 1}, {1, 1}, DType::BFloat16},
          {"row", {kRows, 1}, {1, kColumns}, DType::BFloat16},
          {"block", {kRows, tiles}, {tiles, kColumns / kTile}, DType::Float32},
          {"block", {kRows, tiles}, {tiles, kColumns / kTile}, DType::BFloat16}};
}

Case float8_product(int64_t depth, const Scaling& scaling, DType of_a, bool is_positive) {
  const std::string_view output = dtype_name(scaling.output);
  Case test_case{
      .id = format_text("scaled_matmul/{}-scales-{}x{}-by-{}{}-to-{}-{}", scaling.name, kRows,
                        depth, kColumns, is_positive ? "-positive" : "", output, dtype_name(of_a)),
      .tags = {std::string(get_op("scaled_matmul").family)}};
  std::ranges::replace(test_case.id.begin() + std::ssize("scaled_matmul"), test_case.id.end(), '_',
                       '-');
  const Json operand =
      Json::Object{{"kind", "uniform"}, {"low", is_positive ? 0 : -4}, {"high", 4}};
  const Json scale = Json::Object{{"kind", "uniform"}, {"low", 0.0625}, {"high", 2}};
  test_case.inputs = {seeded(test_case.id, "a", {of_a, {kRows, depth}}, operand),
                      seeded(test_case.id, "b", {DType::Float8E4M3, {depth, kColumns}}, operand),
                      seeded(test_case.id, "a_scale", {DType::Float32, scaling.of_a}, scale),
                      seeded(test_case.id, "b_scale", {DType::Float32, scaling.of_b}, scale)};
  test_case.graph.steps.push_back(
      {"scaled_matmul", {"a", "b", "a_scale", "b_scale"}, Json::Object{{"dtype", output}}, {"y"}});
  return test_case;
}

}  // namespace

std::vector<Case> float8_product_cases() {
  std::vector<Case> cases;
  for (const int64_t depth : {512, 4096, 14336}) {
    for (const Scaling& scaling : scalings(depth)) {
      cases.push_back(float8_product(depth, scaling, DType::Float8E4M3, false));
      cases.push_back(float8_product(depth, scaling, DType::Float8E4M3, true));
      cases.push_back(float8_product(depth, scaling, DType::Float8E5M2, false));
    }
  }
  return cases;
}

}  // namespace kernelgate
