// Where a case's own values, allowances, overflows and open elements meet the rules.
#include "drawn_case.h"

namespace kernelgate::drawn {
namespace {

Tensor list_of(DType dtype, const std::vector<long double>& values) {
  return Tensor::of(dtype, {std::ssize(values)}, values);
}
Tensor singles(const std::vector<long double>& values) { return list_of(DType::Float32, values); }
Tensor halves(const std::vector<long double>& values) { return list_of(DType::Float16, values); }
Tensor half(long double value) { return Tensor::of(DType::Float16, {}, {value}); }

TEST(Verdicts, NoAllowanceOverridesWhatTheCaseExpects) {
  for (const char* allowance : {"flush-subnormals", "unsigned-zero", "accumulate-float16"}) {
    const Chain neg = Chain(singles({1, 2})).then("neg").expect(singles({500, 7})).allow(allowance);
    EXPECT_EQ(neg.verdict(singles({-1, -2})), Verdict::Fail) << allowance;
    EXPECT_EQ(neg.verdict(singles({500, 7})), Verdict::Pass) << allowance;
  }
  const Chain agreeing =
      Chain(singles({1e-40, 2})).then("neg").expect(singles({-1e-40, 7})).allow("flush-subnormals");
  EXPECT_EQ(agreeing.verdict(singles({-0.0, 7})), Verdict::Pass);
  EXPECT_EQ(agreeing.verdict(singles({-0.0, -2})), Verdict::Fail);

  const auto found = [](const std::vector<long double>& at) {
    return Tensor::of(DType::Int64, {std::ssize(at), 1}, at);
  };
  EXPECT_EQ(Chain(singles({1e-40, 2}))
                .then("where")
                .expect(found({5, 6}))
                .allow("flush-subnormals")
                .verdict(found({1})),
            Verdict::Fail);
}

TEST(Verdicts, ANarrowAccumulatorMakesNoNaNOfNumbers) {
  const auto sum = [](const char* op, int64_t count) {
    return Chain(filled(DType::Float16, {count}, [](int64_t) { return 1; }))
        .then(op)
        .allow("accumulate-float16");
  };
  EXPECT_EQ(sum("reduce_sum", 8192).verdict(half(NAN)), Verdict::Fail);
  EXPECT_EQ(sum("reduce_sum", 8192).verdict(half(INFINITY)), Verdict::Fail);
  EXPECT_EQ(sum("reduce_sum", 8192).verdict(half(8192)), Verdict::Pass);
  EXPECT_EQ(sum("reduce_sum", 8192).verdict(half(2048)), Verdict::Inconclusive);
  EXPECT_EQ(sum("reduce_mean", 70000).verdict(half(NAN)), Verdict::Fail);
  EXPECT_EQ(sum("reduce_mean", 70000).verdict(half(INFINITY)), Verdict::Inconclusive);
}

TEST(Verdicts, ALooseBoundAdmitsNoInfinity) {
  // The worst case of this sum is past the range of float16.
  const Chain sum = Chain(uniform(DType::Float16, {1 << 20}, -4, 4)).then("reduce_sum");
  EXPECT_EQ(sum.verdict(sum.computed()), Verdict::Pass);
  EXPECT_EQ(sum.verdict(half(INFINITY)), Verdict::Fail);
}

TEST(Verdicts, WhatOnlyAnAllowanceLeavesOpenIsCounted) {
  const Chain sums = Chain(Tensor::of(DType::Float16, {2, 4}, {6e4, -6e4, 6e4, -5e4, 1, 2, 3, 4}))
                         .then("reduce_sum", {}, kLastAxis)
                         .allow("accumulate-float16");
  EXPECT_EQ(sums.judged(halves({NAN, 10})).unjudged, 1);
  EXPECT_EQ(sums.judged(sums.computed()).unjudged, 0);
  const Result waived =
      Chain(singles({NAN})).then("relu").allow("fast-min-max").judged(singles({0}));
  EXPECT_EQ(waived.verdict, Verdict::Pass);
  EXPECT_EQ(waived.unjudged, 1);
}

TEST(Verdicts, AnOpenElementSpoilsOnlyWhatDependsOnIt) {
  const auto open = [](const char* dtype) {
    return Chain(Tensor::of(DType::Float32, {2, 2}, {NAN, 1, 1, 0})).then("cast", {}, dtype);
  };
  const char* bytes = R"({"dtype": "uint8"})";
  const std::vector<Chain> chains{
      open(bytes).then("cast", {}, R"({"dtype": "float16"})").then("reduce_sum", {}, kLastAxis),
      open(bytes).then("reduce_sum", {}, kLastAxis),
      open(bytes).then("reduce_max", {}, kLastAxis),
      open(bytes).then("arg_max", {}, R"({"axis": 1})"),
      open(bytes).then("cast", {}, R"({"dtype": "bool"})").then("reduce_all", {}, kLastAxis),
      open(bytes).then("matmul", {Tensor::of(DType::UInt8, {2, 1}, {1, 2})}),
      open(R"({"dtype": "int32"})").then("one_hot", {}, R"({"depth": 2})")};
  for (size_t k = 0; k < chains.size(); ++k) {
    Tensor y = chains[k].computed().copy();
    y.set_part(0, y.part(0) == 0 ? 1 : 0);
    EXPECT_EQ(chains[k].verdict(y), Verdict::Pass) << k;
    y.set_part(y.size() - 1, y.part(y.size() - 1) == 0 ? 1 : 0);
    EXPECT_EQ(chains[k].verdict(y), Verdict::Fail) << k;
  }
}

TEST(Verdicts, ANearTieMovesALaterMatmulByOneStep) {
  const Chain chain = Chain(Tensor::of(DType::Float32, {2, 2}, {0.25, 1, 2, 3}))
                          .then("quantize", {Tensor::of(DType::Float32, {}, {0.1}),
                                             Tensor::of(DType::Int8, {}, {0})})
                          .then("matmul", {Tensor::of(DType::Int8, {2, 2}, {1, 2, 3, 4})});
  const auto verdict = [&](const std::vector<long double>& y) {
    return chain.verdict(Tensor::of(DType::Int32, {2, 2}, y));
  };
  EXPECT_EQ(verdict({32, 44, 110, 160}), Verdict::Pass);
  EXPECT_EQ(verdict({33, 46, 110, 160}), Verdict::Pass);
  EXPECT_EQ(verdict({34, 46, 110, 160}), Verdict::Fail);
  EXPECT_EQ(verdict({32, 44, 111, 160}), Verdict::Fail);
}

TEST(Verdicts, FusedAndUnfusedOverflowsAreBothRight) {
  const Tensor x = halves({300, 300});
  const Chain norm = Chain(x).then("square").then("reduce_mean").then("rsqrt").then("mul", {x});
  EXPECT_EQ(norm.verdict(halves({1, 1})), Verdict::Pass);
  EXPECT_EQ(norm.verdict(halves({0, 0})), Verdict::Pass);
  EXPECT_THAT(norm.judged(halves({1.01, 1})).message, testing::HasSubstr("expected 1, got 1.01"));
  EXPECT_EQ(norm.verdict(halves({NAN, NAN})), Verdict::Fail);
}

TEST(Verdicts, ACastOfARoundedResultRoundsOnce) {
  const Chain chain = Chain(singles({1})).then("exp").then("cast", {}, R"({"dtype": "float16"})");
  EXPECT_EQ(chain.verdict(halves({2.71875})), Verdict::Pass);
  EXPECT_EQ(chain.verdict(halves({2.71875 - 0x1p-9})), Verdict::Fail);
}

TEST(Verdicts, SixteenBitMathsIsAFewUlpsOffAtMost) {
  // In bfloat16, e is 173.97 ULPs of 1/64, and e - 1 is 219.94 ULPs of 1/128.
  const Tensor one = list_of(DType::BFloat16, {1});
  const auto verdict = [&](const char* op, long double y) {
    return Chain(one).then(op).verdict(list_of(DType::BFloat16, {y}));
  };
  EXPECT_EQ(verdict("exp", 175 / 64.0), Verdict::Pass);
  EXPECT_EQ(verdict("exp", 176 / 64.0), Verdict::Fail);
  EXPECT_EQ(verdict("expm1", 222 / 128.0), Verdict::Pass);
  EXPECT_EQ(verdict("expm1", 223 / 128.0), Verdict::Fail);
}

TEST(Verdicts, ASoftmaxFarFromZeroSubtractsItsMaximum) {
  for (const float top : {-1e7F, 3e4F}) {
    const Tensor x = singles({top, top, top});
    const float through_sum = top - (top + std::log(3.0F));
    const auto thrice = [](long double y) { return singles({y, y, y}); };
    EXPECT_EQ(Chain(x).then("log_softmax").verdict(thrice(-std::log(3.0))), Verdict::Pass);
    EXPECT_EQ(Chain(x).then("log_softmax").verdict(thrice(through_sum)), Verdict::Fail);
    EXPECT_EQ(Chain(x).then("softmax").verdict(thrice(std::exp(through_sum))), Verdict::Fail);
  }
}

TEST(Verdicts, AGradientDoesNotPassThroughAnOpThatHasNone) {
  const auto read = [](const std::string& steps) {
    const std::string scalar = R"({"dtype": "float32", "shape": [], "data": [0.5]})";
    return read_cases(parse_json(R"({"format": 1, "cases": [{"id": "c", "inputs": {"s": )" +
                                 scalar + R"(, "one": )" + scalar + R"(,
        "q": {"dtype": "int8", "data": [3, 4]}, "z": {"dtype": "int8", "shape": [], "data": [0]},
        "dy": {"dtype": "float32", "data": [1, 1]}}, "steps": [)" +
                                 steps + R"(],
        "gradient": {"of": "y", "upstream": "dy", "wrt": {"s": "ds"}}}]})"),
                      "f.json")[0];
  };
  const auto refuses =
      testing::ThrowsMessage<InputError>(testing::HasSubstr("quantize has no gradient"));
  EXPECT_THAT([&] { read(R"({"op": "dequantize", "inputs": ["q", "s", "z"], "outputs": ["y"]})"); },
              refuses);
  EXPECT_THAT(
      [&] {
        read(R"({"op": "quantize", "inputs": ["dy", "s", "z"], "outputs": ["r"]},
                            {"op": "cast", "inputs": ["r"], "attrs": {"dtype": "float32"}, "outputs": ["y"]})");
      },
      refuses);
  const Case beside = read(R"({"op": "dequantize", "inputs": ["q", "one", "z"], "outputs": ["w"]},
                              {"op": "mul", "inputs": ["w", "s"], "outputs": ["y"]})");
  EXPECT_EQ(reference::compute(beside.graph, materialize_inputs(beside)).at("ds").part(0), 3.5);
}

}  // namespace
}  // namespace kernelgate::drawn
