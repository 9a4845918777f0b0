#include "adapter/session.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "cli/byte_size.h"
#include "kernelgate/spec/format.h"
#include "run/changing_inputs.h"
#include "run/evidence.h"
#include "run/least_time.h"
#include "run/timing.h"

namespace kernelgate {
namespace {

using ::testing::HasSubstr;

AnalyzedCase case_of(const std::string& members) {
  const Json document = parse_json(R"({"format": 1, "cases": [{"id": "a", )" + members + "}]}");
  return AnalyzedCase(read_cases(document, "cases.json").front());
}

std::string pad_request(const std::string& dtype, const std::string& value,
                        const std::string& more = "") {
  const AnalyzedCase pad = case_of(R"("inputs": {"x": {"dtype": ")" + dtype + R"(", "data": []}},
      "steps": [{"op": "pad", "inputs": ["x"], "outputs": ["y"],
                 "attrs": {"paddings": [[1, 0]], "value": )" +
                                   value + "}}]" + more);
  return encode_request(1, pad, materialize_inputs(pad)).head;
}

TEST(Request, GivesElementsExactlyAndInvalidOnesAsWritten) {
  EXPECT_THAT(pad_request("int64", "9007199254740993"),
              HasSubstr(R"("value":{"dtype":"int64","scalar":"9007199254740993"},"mode":"const)"));
  EXPECT_THAT(pad_request("float16", "0.1"), HasSubstr(R"("scalar":0.0999755859375})"));
  EXPECT_THAT(pad_request("float32", "-0"), HasSubstr(R"("scalar":"-0")"));
  EXPECT_THAT(pad_request("bool", "true"), HasSubstr(R"("scalar":true)"));
  EXPECT_THAT(pad_request("complex64", R"([0.5, "NaN"])"), HasSubstr(R"("scalar":[0.5,"NaN"])"));
  EXPECT_THAT(pad_request("int8", R"("q")", R"(, "expect_error": {"kind": "invalid_attribute"})"),
              HasSubstr(R"("value":"q")"));
}

TEST(Session, ReusesOneBufferInPlaceAcrossCallsAndRestarts) {
  const AnalyzedCase neg = case_of(R"("inputs": {"x": {"dtype": "int32", "data": [1]}},
      "steps": [{"op": "neg", "inputs": ["x"], "outputs": ["y"]}])");
  Session session({.command = {{HOST, FAULTY_PLUGIN}}}, {});
  constexpr int64_t kSize = 1 << 18;
  Tensor buffer = session.allocate_input({DType::Int32, {kSize}});
  const auto negates = [&](const Tensor& x) {
    const Reply reply = session.call(neg, {{"x", x}});
    const Tensor& y = reply.outputs.at("y");
    const auto* values = x.data<int32_t>();
    EXPECT_EQ(y.shape(), x.shape());
    EXPECT_TRUE(std::equal(values, values + x.size(), y.data<int32_t>(),
                           [](int32_t in, int32_t out) { return out == -in; }));
    return y;
  };
  for (int round = 0; round < 3; ++round) {
    std::iota(buffer.data<int32_t>(), buffer.data<int32_t>() + kSize, round * 1000);
    // The output follows the input in one mapping, with no copy of the input between them.
    const ptrdiff_t distance = negates(buffer).bytes() - buffer.bytes();
    EXPECT_GE(distance, 4 * kSize);
    EXPECT_LT(distance, 5 * kSize);
    negates(buffer.flat_slice(16, kSize / 2));
    negates(buffer.flat_slice(3, kSize / 2));
    if (round == 1) session.stop();
  }
}

TEST(Timing, GivesTheMedianAndQuartiles) {
  const Timing timing = summarize_times({50, 10, 40, 20, 30, 1000}).value_or(Timing{});
  EXPECT_EQ(timing.median, 35);
  EXPECT_EQ(timing.min, 10);
  EXPECT_EQ(timing.lower_quartile, 20);
  EXPECT_EQ(timing.upper_quartile, 50);
  EXPECT_FALSE(summarize_times({}));
}

/// How many runs a plan times if they take these times in turn.
size_t planned_runs(const std::vector<int64_t>& cycle, std::optional<int> fixed = std::nullopt) {
  TimingPlan plan(cycle.front(), 0, fixed);
  std::vector<int64_t> times;
  while (const auto batch = plan.next(times)) {
    for (int64_t run = 0; run < *batch; ++run) {
      times.push_back(cycle[times.size() % cycle.size()]);
    }
  }
  return times.size();
}

TEST(Timing, RepeatsUntilStableWithinABudget) {
  EXPECT_EQ(planned_runs({10'000'000}), 30);
  EXPECT_GT(planned_runs({10'000'000, 8'000'000, 12'000'000}), 80);
  EXPECT_LT(planned_runs({10'000'000, 8'000'000, 12'000'000}), 120);
  EXPECT_EQ(planned_runs({5'000'000'000}), 3);
  EXPECT_EQ(planned_runs({10'000'000}, 17), 17);
}

TEST(Timing, KnowsWhatNoHardwareCanDo) {
  // 1 GB at 50 TB/s, and the microsecond that it takes to start a device.
  EXPECT_EQ(least_time_ns(1'000'000'000, std::nullopt), 21'000);
  // 2 MiB for each core at 1 TB/s, and the other 98 at 200 GB/s.
  EXPECT_EQ(least_time_ns(200 << 20, 2), 2097 + 513'802);
  EXPECT_EQ(least_time_ns(100, 2), 0);
}

TEST(ChangingInputs, AreNewForEachRunAndKeepIndicesDistinct) {
  for (const int64_t size : {64, 1 << 19}) {  // Draws of their own, and windows.
    const AnalyzedCase gather = case_of(format_text(R"("inputs": {{
        "x": {{"dtype": "float32", "shape": [{0}],
              "generate": {{"kind": "uniform", "low": 2, "high": 3, "seed": 1}}}},
        "indices": {{"dtype": "int32", "shape": [{0}],
                    "generate": {{"kind": "permutation", "seed": 1}}}}}},
        "steps": [{{"op": "gather", "inputs": ["x", "indices"], "outputs": ["y"]}}])",
                                                    size));
    constexpr size_t kRuns = 6;
    const ChangingInputs drawn = draw_inputs(gather, materialize_inputs(gather), kRuns, 1);
    std::set<std::vector<long double>> beginnings;
    for (size_t run = 0; run < kRuns; ++run) {
      const NamedTensors inputs = drawn.of_run(gather, run);
      for (const auto& [name, x] : inputs) beginnings.insert({x.part(0), x.part(1), x.part(2)});
      const std::span x(inputs.at("x").data<float>(), size);
      EXPECT_TRUE(std::all_of(x.begin(), x.end(), [](float v) { return v >= 2 && v < 3; }));
      const std::span given(inputs.at("indices").data<int32_t>(), size);
      std::vector<int> counts(size);
      for (const int32_t index : given) ++counts.at(index);
      EXPECT_EQ(std::count(counts.begin(), counts.end(), 1), size);
    }
    EXPECT_EQ(beginnings.size(), 2 * kRuns);
  }
}

TEST(ChangingInputs, KeepTheLengthOfAnOutputThatDependsOnThem) {
  for (const std::string x :
       {R"([5000], "generate": {"kind": "sparse", "density": 0.5, "seed": 1})",
        R"([3000000], "generate": {"kind": "cycle", "values": [true]})"}) {
    const AnalyzedCase where = case_of(R"("inputs": {"x": {"dtype": "bool", "shape": )" + x + R"(}},
        "steps": [{"op": "where", "inputs": ["x"], "outputs": ["y"]}])");
    const ChangingInputs drawn = draw_inputs(where, materialize_inputs(where), 4, 1);
    std::set<std::string> masks;
    std::set<int64_t> counts;
    for (size_t run = 0; run < 4; ++run) {
      const Tensor mask = drawn.of_run(where, run).at("x");
      const std::string& bytes = *masks.emplace(mask.data<char>(), mask.byte_size()).first;
      counts.insert(std::count(bytes.begin(), bytes.end(), 1));
    }
    EXPECT_EQ(masks.size(), 4);
    EXPECT_EQ(counts.size(), 1);
  }
}

TEST(ByteSize, TakesCommonSpellings) {
  EXPECT_EQ(parse_byte_size("1000"), 1000);
  EXPECT_EQ(parse_byte_size("512M"), 512 << 20);
  EXPECT_EQ(parse_byte_size("1.5 GiB"), 3 << 29);
  EXPECT_EQ(parse_byte_size("2kb"), 2048);
  for (const char* bad : {"", "G", "-1G", "0", "nan", "1e30", "4 bananas"}) {
    EXPECT_THROW(parse_byte_size(bad), InputError) << bad;
  }
}

TEST(SafeFileName, KeepsTextsApart) {
  EXPECT_EQ(safe_file_name("dx_2"), "dx_2");
  EXPECT_NE(safe_file_name("a/b"), safe_file_name("a_b"));
  EXPECT_NE(safe_file_name(std::string(500, 'a')), safe_file_name(std::string(501, 'a')));
  EXPECT_LT(safe_file_name(std::string(500, 'a')).size(), 200);
  EXPECT_THAT(safe_file_name(".."), testing::StartsWith("__-"));
}

}  // namespace
}  // namespace kernelgate
