#include "kernelgate/spec/block_format.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "listed.h"
#include "run/suite.h"

namespace kernelgate {
namespace {

/// The inner size of the down projection in decoders of 7 and 8 billion weights.
constexpr int64_t kLongestRow = 14336;

Case block_case(std::string_view op, const BlockFormat& format, std::string_view pattern,
                const std::string& what, int64_t rows, int64_t depth, std::string_view dtype) {
  Case test_case{.id = format_text("{}/{}-{}-{}-{}", op, format.name, pattern, what, dtype),
                 .tags = {std::string(get_op(op).family), "blocks"}};
  std::ranges::replace(test_case.id.begin() + std::ssize(op), test_case.id.end(), '_', '-');
  test_case.inputs.push_back(
      seeded(test_case.id, "data", {DType::UInt8, {rows, depth / format.weights * format.bytes}},
             Json::Object{{"kind", "blocks"}, {"format", format.name}, {"pattern", pattern}}));
  test_case.graph.steps.push_back(
      {std::string(op), {"data"}, Json::Object{{"format", format.name}}, {"y"}});
  return test_case;
}

Json uniform_within(double reach) {
  return Json::Object{{"kind", "uniform"}, {"low", -reach}, {"high", reach}};
}

/// Every block of 32 holds a 127, so rounding to 8 bits changes nothing, and excuses nothing.
Json eight_bit_numbers(int64_t count) {
  return Json::Object{{"kind", "integers"},
                      {"low", -127},
                      {"high", 128},
                      {"fill", Json::Array{Json(Json::Array{5, count / 32, 32, 127})}}};
}

Case product_case(const BlockFormat& format, std::string_view pattern, std::string_view what,
                  int64_t m, int64_t k, int64_t n, const Json& activations) {
  Case test_case = block_case("quantized_matmul", format, pattern,
                              format_text("{}x{}-by-{}{}", m, k, n, what), n, k, "float32");
  test_case.inputs.insert(test_case.inputs.begin(),
                          seeded(test_case.id, "x", {DType::Float32, {m, k}}, activations));
  test_case.graph.steps[0].inputs = {"x", "data"};
  return test_case;
}

void add_workloads(std::vector<Case>& cases, const BlockFormat& format) {
  for (const auto& [m, k, n] :
       {std::array<int64_t, 3>{1, 4096, 4096}, {1, kLongestRow, 4096}, {64, 4096, 4096}}) {
    const bool is_common = format.name == "q4_k" || format.name == "q6_k" || format.name == "q8_0";
    if (!is_common && m * k > 4096) continue;
    Case& workload =
        cases.emplace_back(product_case(format, "trained", "", m, k, n, uniform_within(2)));
    workload.inputs.back().as = Passing::Constant;
    workload.tags.emplace_back(kBenchTag);
  }
}

}  // namespace

std::vector<Case> block_cases() {
  std::vector<Case> cases;
  for (const BlockFormat& format : kBlockFormats) {
    for (const std::string_view pattern : {"trained", "random", "extreme"}) {
      cases.push_back(
          block_case("dequantize_blocks", format, pattern, "16x2048", 16, 2048, "uint8"));
    }
    for (const int64_t m : {1, 4, 19}) {
      cases.push_back(product_case(format, "trained", "", m, kLongestRow, 17, uniform_within(2)));
      cases.push_back(product_case(format, "trained", "-8-bit", m, kLongestRow, 17,
                                   eight_bit_numbers(m * kLongestRow)));
      cases.push_back(
          product_case(format, "random", "-8-bit", m, 768, 67, eight_bit_numbers(m * 768)));
      // One block to a row, so that no large scale hides a small one.
      if (format.weights == 1 || m == 4) continue;
      cases.push_back(
          product_case(format, "extreme", "", m, format.weights, 130, uniform_within(0x1p-6)));
    }
    add_workloads(cases, format);
  }
  return cases;
}

}  // namespace kernelgate
