#include "judge/judge.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

namespace kernelgate {
namespace {

using testing::HasSubstr;

constexpr long double kInfinity = INFINITY;
constexpr long double kNaN = NAN;

/// One step on the input x; `more` holds further keys of the case.
Case one_step(const std::string& op, const Tensor& x, const std::string& more = "",
              const std::string& attrs = "{}") {
  const std::string text =
      R"({"format": 1, "cases": [{"id": "c", "inputs": {"x": )" +
      tensor_source_json(TensorSource::of(x), {}).dump() + R"(}, "steps": [{"op": ")" + op +
      R"(", "inputs": ["x"], "outputs": ["y"], "attrs": )" + attrs + "}]" + more + "}]}";
  return read_cases(parse_json(text), "f.json")[0];
}

Result judged(const Case& test_case, const Tensor& y, const std::string& allowance = "") {
  JudgeOptions options;
  if (!allowance.empty()) options.allowances.add(allowance);
  Result result;
  judge_values(test_case, materialize_inputs(test_case), {{"y", y}}, options, result);
  return result;
}

Tensor vector_of(DType dtype, const std::vector<long double>& values) {
  return Tensor::of(dtype, {std::ssize(values)}, values);
}

Tensor floats(const std::vector<long double>& values) { return vector_of(DType::Float32, values); }

bool passes(const Case& test_case, const Tensor& y) {
  return judged(test_case, y).verdict == Verdict::Pass;
}

TEST(Judge, SpecialValuesMatchOnlyThemselves) {
  for (const DType dtype : kFloats.list()) {
    const Case test_case = one_step("reciprocal", vector_of(dtype, {0, kInfinity, kNaN, 2}));
    EXPECT_TRUE(passes(test_case, vector_of(dtype, {kInfinity, 0, -kNaN, 0.5})));
    for (const std::vector<long double>& wrong :
         std::vector<std::vector<long double>>{{kNaN, 0, kNaN, 0.5},
                                               {-kInfinity, 0, kNaN, 0.5},
                                               {highest_value(dtype), 0, kNaN, 0.5},
                                               {kInfinity, -0.0L, kNaN, 0.5},
                                               {kInfinity, 0, kInfinity, 0.5},
                                               {kInfinity, 0, kNaN, kNaN},
                                               {kInfinity, 0, kNaN, kInfinity}}) {
      EXPECT_EQ(judged(test_case, vector_of(dtype, wrong)).fault, Fault::Value)
          << testing::PrintToString(wrong);
    }
  }
}

TEST(Judge, TheBoundIsTheOpsRule) {
  const Case test_case = one_step("reciprocal", floats({1}));
  EXPECT_EQ(judged(test_case, floats({1 + 2 * 0x1p-23})).bound_used, 0.5);
  EXPECT_TRUE(passes(test_case, floats({1 + 4 * 0x1p-23})));
  EXPECT_FALSE(passes(test_case, floats({1 + 5 * 0x1p-23})));
}

TEST(Judge, AnElementwiseOpHasANoiseRatioAndAResolution) {
  // 4 ULP at 1: a spread of 0.35 · 3.5 ULP, beside the output's own rounding.
  const double typical = std::sqrt(1.225 * 1.225 + 1.0 / 12);
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const long double spacing = ulp(dtype, 1);
    const Result result =
        judged(one_step("reciprocal", vector_of(dtype, std::vector<long double>(11, 1))),
               vector_of(dtype, std::vector<long double>(11, 1 + 2 * spacing)));
    EXPECT_NEAR(result.noise_ratio.value(), 2 / typical, 1e-9);
    EXPECT_EQ(result.resolution, 4 * spacing);
  }
}

TEST(Judge, NothingBroadcastsOrConverts) {
  const Case test_case = one_step("clone", floats({1, 1}));
  EXPECT_EQ(judged(test_case, floats({1})).fault, Fault::Shape);
  EXPECT_EQ(judged(test_case, floats({1, 1}).reshaped({1, 2})).fault, Fault::Shape);
  EXPECT_EQ(judged(test_case, vector_of(DType::Float64, {1, 1})).fault, Fault::DType);
}

TEST(Judge, Int64IsComparedWhole) {
  const Result result = judged(one_step("clone", vector_of(DType::Int64, {0x1p53L + 1})),
                               vector_of(DType::Int64, {0x1p53L}));
  EXPECT_THAT(result.message, HasSubstr("expected 9007199254740993, got 9007199254740992"));
  EXPECT_THAT(result.diagnosis, HasSubstr("through a float64"));
}

TEST(Judge, TheCasesValuesOutrankTheReference) {
  const Case test_case = one_step("reciprocal", floats({2}),
                                  R"(, "expect": {"y": {"dtype": "float32", "data": [3]}})");
  EXPECT_FALSE(passes(test_case, floats({0.5})));
  EXPECT_TRUE(passes(test_case, floats({3})));
  EXPECT_EQ(judged(test_case, floats({3})).judged_by, JudgedBy::Case);
}

TEST(Judge, AToleranceReplacesTheRuleButNeverAdmitsNaN) {
  const Case test_case =
      one_step("clone", floats({100}), R"(, "tolerance": {"abs": 1, "rel": 0.01})");
  EXPECT_TRUE(passes(test_case, floats({102})));
  EXPECT_FALSE(passes(test_case, floats({102.5})));
  EXPECT_FALSE(passes(test_case, floats({kNaN})));
}

TEST(Judge, ALargeLiteralIsHeldToItsToleranceExactly) {
  const Tensor x = floats(std::vector<long double>(40000, 96));
  for (const Tolerance& tolerance :
       {Tolerance{0x1p17}, Tolerance{{}, 0.25, 0x1p-7}}) {  // Both are 1.
    Case test_case = one_step("clone", floats({1}));
    test_case.expect = {{"y", TensorSource::of(x)}};
    test_case.tolerance = tolerance;
    Tensor y = x.copy();
    y.set_part(20000, 96.5);
    EXPECT_EQ(judged(test_case, y).bound_used, 0.5);
    for (const long double value : {97.0L, 97.0001L, kNaN, kInfinity}) {
      y.set_part(20000, value);
      EXPECT_EQ(passes(test_case, y), value == 97) << value;
    }
  }
}

TEST(Judge, FindsOneWrongElementAnywhereInALargeTensor) {
  constexpr int64_t kSize = 150001;
  const Case test_case = one_step("reciprocal", floats(std::vector<long double>(kSize, 4)));
  Tensor y = floats(std::vector<long double>(kSize, 0.25));
  EXPECT_TRUE(passes(test_case, y));
  for (const int64_t index : Shape{0, 2047, 16384, 77777, kSize - 1}) {
    y.set_part(index, kNaN);
    const Result result = judged(test_case, y);
    ASSERT_EQ(result.mismatches.size(), 1);
    EXPECT_EQ(result.mismatches[0].count, 1);
    EXPECT_EQ(result.mismatches[0].worst[0].index, Shape{index});
    y.set_part(index, 0.25);
  }
}

TEST(Judge, ASumThatMayOverflowIsCountedAndProvesNothing) {
  const Result result = judged(one_step("reduce_sum", floats({3e38, 3e38, -3e38})),
                               Tensor::of(DType::Float32, {}, {7}));
  EXPECT_EQ(result.verdict, Verdict::Inconclusive);
  EXPECT_EQ(result.unjudged, 1);
  EXPECT_THAT(result.message, HasSubstr("no element has a right answer"));
}

TEST(Judge, FlushingMayChangeALengthThatDependsOnTheData) {
  const auto found = [](const std::vector<long double>& positions) {
    return Tensor::of(DType::Int64, {std::ssize(positions), 1}, positions);
  };
  for (const char* expect : {"", R"(, "expect": {"y": {"dtype": "int64", "data": [[0], [1]]}})"}) {
    const Case test_case = one_step("where", floats({1e-40, 2}), expect);
    EXPECT_EQ(judged(test_case, found({1})).fault, Fault::Shape);
    EXPECT_EQ(judged(test_case, found({1}), "flush-subnormals").verdict, Verdict::Pass);
    EXPECT_EQ(judged(test_case, found({0, 1}), "flush-subnormals").verdict, Verdict::Pass);
    EXPECT_EQ(judged(test_case, found({0}), "flush-subnormals").fault, Fault::Value);
    EXPECT_EQ(judged(test_case, found({1, 1}), "flush-subnormals").fault, Fault::Value);
  }
}

TEST(Diagnosis, NamesTheAllowanceThatWouldAccept) {
  const Case subnormal = one_step("reciprocal", floats({3e38, 2}));
  EXPECT_THAT(judged(subnormal, floats({0, 0.5})).diagnosis, HasSubstr("--allow flush-subnormals"));
  EXPECT_EQ(judged(subnormal, floats({0, 0.5}), "flush-subnormals").verdict, Verdict::Pass);
  EXPECT_EQ(judged(subnormal, floats({0, 0.75})).diagnosis, "");

  const Case zero = one_step("clone", floats({-0.0L, 1}));
  EXPECT_THAT(judged(zero, floats({0, 1})).diagnosis, HasSubstr("--allow unsigned-zero"));
  EXPECT_EQ(judged(zero, floats({0, 1}), "unsigned-zero").verdict, Verdict::Pass);
}

TEST(Diagnosis, NamesANarrowAccumulatorThoughOneSumCancels) {
  // In float16, 2048 + 1 is 2048. The last row's true sum needs rounding, and the others' do not.
  const Tensor x = Tensor::of(DType::Float16, {5, 3},
                              {2048, 1, -2048, 2048, 1, 1, 2048, 1, 1, 2048, 1, 1, 2048, 1, 0});
  const Case sums = one_step("reduce_sum", x, "", R"({"axes": [1]})");
  const Result narrow = judged(sums, vector_of(DType::Float16, {0, 2048, 2048, 2048, 2048}));
  EXPECT_THAT(narrow.message, HasSubstr("expected 1, got 0; allowed 0 (the inputs sum exactly)"));
  EXPECT_THAT(narrow.diagnosis, HasSubstr("--allow accumulate-float16"));
  EXPECT_EQ(judged(sums, vector_of(DType::Float16, {0, 2050, 2050, 2050, 2048})).diagnosis, "");
}

TEST(Diagnosis, SaysThatOnlySubnormalsAreWrongOnlyIfTheyAre) {
  const Case reciprocal = one_step("reciprocal", floats({3e38, 2}));
  EXPECT_THAT(judged(reciprocal, floats({0, 0.5})).diagnosis, HasSubstr("only subnormals"));
  const Case root = one_step("sqrt", vector_of(DType::Float16, {0x1p-16, 4}));
  EXPECT_EQ(judged(root, vector_of(DType::Float16, {0, 2})).diagnosis,
            "subnormal numbers are flushed to zero; --allow flush-subnormals accepts that");
}

TEST(Diagnosis, GivesNoNoiseRatioForANaN) {
  const Result result = judged(one_step("exp", floats({0, 1})), floats({kNaN, std::exp(1.0L)}));
  EXPECT_EQ(result.verdict, Verdict::Fail);
  EXPECT_FALSE(result.noise_ratio);
}

TEST(Diagnosis, CountsNoBitsOfADiscreteResult) {
  const Case floors = one_step("floor", floats({4000.75, -2999.25, 1000.25, 2000.75}));
  const Result result = judged(floors, floats({4001, -2999, 1000, 2001}));
  EXPECT_EQ(result.verdict, Verdict::Fail);
  EXPECT_THAT(result.diagnosis, testing::Not(HasSubstr("bits")));
}

TEST(Judge, AMeanMayDivideFirstButNotLoseATerm) {
  for (const int count : {7, 1000, 4099}) {
    const Case mean = one_step("reduce_mean", floats(std::vector<long double>(count, 63)));
    float sum = 0;
    for (int i = 0; i < count; ++i) sum += 63.0F / static_cast<float>(count);
    const auto scalar = [](long double value) { return Tensor::of(DType::Float32, {}, {value}); };
    EXPECT_TRUE(passes(mean, scalar(sum))) << count;
    EXPECT_FALSE(passes(mean, scalar(63.0L * (count - 1) / count))) << count;
  }
}

TEST(Judge, ExplainsARadiusOfZeroAmongOthers) {
  const Tensor x = Tensor::of(DType::Float32, {2, 2}, {1, 2, 1, 0x1p-30L});
  const Case sums = one_step("reduce_sum", x, "", R"({"axes": [1]})");
  EXPECT_THAT(judged(sums, floats({4, 1})).message, HasSubstr("but this element is exact)"));
  EXPECT_THAT(judged(sums, floats({3, 2})).message, HasSubstr("in any order)"));
}

TEST(Diagnosis, CountsTheBitsOfManyElementsButNotOfOne) {
  const Case test_case = one_step("neg", floats({1, 2, 3}));
  EXPECT_EQ(judged(test_case, floats({-1.125, -2, -3})).diagnosis, "");
  // Off by 1/100 of their size, and 2^-7 < 1/100 < 2^-6.
  EXPECT_EQ(judged(test_case, floats({-1.01, -1.98, -3.03})).diagnosis,
            "the result keeps 6 bits, where honest rounding keeps 24");
}

TEST(Diagnosis, SeesPatternsAndOtherwiseSaysNothing) {
  std::vector<long double> values(19);
  std::iota(values.begin(), values.end(), 1);
  const Case test_case = one_step("clone", floats(values));
  Tensor y = floats(values);
  std::fill_n(y.data<float>() + 16, 3, 0);
  EXPECT_THAT(judged(test_case, y).diagnosis, HasSubstr("only the last 3 of 19"));
  std::fill_n(y.data<uint32_t>() + 16, 3, 0xcdcdcdcd);
  EXPECT_THAT(judged(test_case, y).diagnosis, HasSubstr("never written"));
  y.set_part(5, 0);
  EXPECT_EQ(judged(test_case, y).diagnosis, "");

  const Case rows =
      one_step("reduce_sum", floats({1, kNaN}).reshaped({2, 1}), "", R"({"axes": [1]})");
  EXPECT_THAT(judged(rows, floats({kNaN, kNaN})).diagnosis, HasSubstr("NaN has spread"));
}

}  // namespace
}  // namespace kernelgate
