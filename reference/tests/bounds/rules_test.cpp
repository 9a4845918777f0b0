// Each accuracy rule and allowance, from both sides: what it must admit and what it must not.
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kernelgate/spec/error.h"
#include "support.h"

namespace kernelgate::reference {
namespace {

Tensor ids(const Numbers& values) { return vector_of(values, DType::Int32); }

Estimate sum_of(const Numbers& terms, DType dtype = DType::Float32) {
  return Program("reduce_sum", {vector_of(terms, dtype)}).estimate();
}

float pairwise_sum(std::span<const float> terms) {
  if (terms.size() == 1) return terms[0];
  return pairwise_sum(terms.first(terms.size() / 2)) +
         pairwise_sum(terms.subspan(terms.size() / 2));
}

TEST(SumRule, AdmitsAnyOrderAndNoLostElement) {
  for (const int64_t n : {2, 3, 17, 1000}) {
    const Tensor x = uniform(DType::Float32, {n}, 0.5, 1);
    const Estimate sum = Program("reduce_sum", {x}).estimate();
    std::vector<float> terms(x.data<float>(), x.data<float>() + n);
    EXPECT_TRUE(admits(sum, 0, std::accumulate(terms.begin(), terms.end(), 0.0F)));
    EXPECT_TRUE(admits(sum, 0, pairwise_sum(terms)));
    std::sort(terms.rbegin(), terms.rend());
    EXPECT_TRUE(admits(sum, 0, std::accumulate(terms.begin(), terms.end(), 0.0F)));
    EXPECT_FALSE(admits(sum, 0, std::accumulate(terms.begin(), terms.end() - 1, 0.0F)));
  }
}

TEST(SumRule, AdmitsTheWorstOrder) {
  // Added to 1 in turn, each small term is lost whole.
  Numbers terms(1000, 0x1p-24);
  terms[0] = 1;
  EXPECT_TRUE(admits(sum_of(terms), 0, 1));
  EXPECT_FALSE(admits(sum_of(terms), 0, 1 - 0x1p-22));
}

TEST(SumRule, RepresentablePartialSumsLeaveNoRadius) {
  EXPECT_EQ(radius_at(sum_of({0x1p24 - 3, 1, -2}), 0), 0);
  EXPECT_EQ(sum_of({1, 2}).reason, "the inputs sum exactly");
  EXPECT_EQ(radius_at(sum_of({0.25, 1000.75, -0.5}), 0), 0);
  EXPECT_EQ(radius_at(sum_of({0x1p53 - 1, -1}, DType::Float64), 0), 0);
  EXPECT_TRUE(admits(sum_of({0x1p24, 1, -0x1p24}), 0, 0));
  EXPECT_TRUE(admits(sum_of({-0.0, -0.0}), 0, 0) && admits(sum_of({}), 0, -0.0));

  const Tensor rows = Tensor::of(DType::Float32, {2, 2}, {1, 2, 0.1, 1000});
  const Estimate sums = Program("reduce_sum", {rows}, R"({"axes": [1]})").estimate();
  EXPECT_EQ(radius_at(sums, 0), 0);
  EXPECT_GT(radius_at(sums, 1), 0);
}

TEST(SumRule, InfinitiesFollowIeeeAndOverflowIsUnjudged) {
  EXPECT_TRUE(admits(sum_of({kInf, 1}), 0, kInf));
  EXPECT_FALSE(admits(sum_of({kInf, 1}), 0, kNan));
  EXPECT_FALSE(admits(sum_of({kInf, -kInf}), 0, kInf));
  EXPECT_FALSE(admits(sum_of({kNan, 3e38, 3e38}), 0, kInf));
  EXPECT_FALSE(judged(sum_of({3e38, 3e38, -3e38}), 0));
  EXPECT_FALSE(judged(sum_of({kInf, -3e38, -3e38}), 0));
  EXPECT_FALSE(admits(sum_of({60000, 60000, -60000}, DType::Float16), 0, kInf));
  EXPECT_TRUE(admits(sum_of({60000, 60000}, DType::Float16), 0, kInf));
}

TEST(SumRule, ComplexPartsAreJudgedApart) {
  const Estimate sum = sum_of({1, kNan, 2, 5}, DType::Complex64);
  EXPECT_TRUE(admits_all(sum, Tensor::of(DType::Complex64, {}, {3, kNan})));
  EXPECT_FALSE(admits(sum, 0, kNan));
}

TEST(SumRule, TheAccumulatorOf16BitFloatsDependsOnTheOp) {
  // In float16, a running sum of ones stalls at 2048.
  const Tensor ones = vector_of(Numbers(3001, 1), DType::Float16);
  Program reduction("reduce_sum", {ones});
  EXPECT_TRUE(reduction.admits(0, 3000));
  EXPECT_FALSE(reduction.admits(0, 2998));
  EXPECT_FALSE(reduction.allow("accumulate-float16:matmul").admits(0, 2048));
  EXPECT_TRUE(reduction.allow("accumulate-float16").admits(0, 2048));

  const Estimate running = Program("cumsum", {ones}, R"({"axis": 0})").estimate();
  EXPECT_EQ(radius_at(running, 2047), 0);
  EXPECT_TRUE(admits(running, 3000, 2048));
}

TEST(SumRule, EachSegmentHasItsOwnCount) {
  const Tensor x = vector_of({0.1, 0.3, kNan, 0.7, 100.1});
  const Estimate y =
      Program("unsorted_segment_sum", {x, ids({2, 0, -1, 2, 2})}, R"({"num_segments": 3})")
          .estimate();
  EXPECT_TRUE(value_at(y, 0) == x.part(1) && radius_at(y, 0) == 0);
  EXPECT_TRUE(value_at(y, 1) == 0 && radius_at(y, 1) == 0);
  EXPECT_NEAR(radius_at(y, 2), 2 * 0x1p-24 * 100.9 + 0x1p-18, 1e-11);
  EXPECT_THROW(Program("unsorted_segment_sum", {x, ids({0, 0, 0, 0, 3})}, R"({"num_segments": 3})")
                   .estimate(),
               OpError);
}

TEST(SumRule, LargeOutputsAreSummedInPassesAndStrips) {
  const Tensor x = vector_of({1, 2, 4, 8});
  const Program segments("unsorted_segment_sum", {x, ids({599999, 0, 262145, 599999})},
                         R"({"num_segments": 600000})");
  const Estimate y = segments.estimate();
  EXPECT_TRUE(admits_all(y, segments.computed()));
  EXPECT_EQ(value_at(y, 599999), 9);

  const Tensor wide = uniform(DType::Float32, {3, 7, 2500}, -1, 1);
  for (const Program& program : {Program("reduce_sum", {wide}, R"({"axes": [1]})"),
                                 Program("cumsum", {wide}, R"({"axis": 1, "reverse": true})")}) {
    EXPECT_TRUE(admits_all(program.estimate(), program.computed()));
  }
}

TEST(SumRule, MeansMayDivideFirstButNotMiscount) {
  const Program mean("reduce_mean", {vector_of({1, 2, 4, -7, 0, 0, 0})});
  EXPECT_TRUE(mean.admits(0, 0.0L + 1 / 7.0F + 2 / 7.0F + 4 / 7.0F - 1));
  const Tensor x = Tensor::of(DType::Float32, {1, 1, 2, 1}, {3, 5});
  const Program pool("avg_pool2d", {x}, R"({"window": [1, 2], "paddings": [[0, 0], [1, 0]]})");
  EXPECT_TRUE(admits_all(pool.estimate(), Tensor::of(DType::Float32, x.shape(), {3, 4})));
  EXPECT_FALSE(pool.admits(0, 1.5));
}

TEST(Products, AreUnjudgedOnlyWhereTheOrderMatters) {
  const auto product = [](const Numbers& x) {
    return Program("reduce_prod", {vector_of(x)}).estimate();
  };
  EXPECT_TRUE(value_at(product({3, 0.5, -7}), 0) == -10.5 &&
              radius_at(product({3, 0.5, -7}), 0) == 0);
  EXPECT_TRUE(admits(product({0.1, 0.3, 0.7}), 0, 0.1F * 0.3F * 0.7F));
  EXPECT_FALSE(judged(product({1e30, 1e30, 1e-30}), 0));
  EXPECT_FALSE(judged(product({1e30, 1e30, 0}), 0));
  EXPECT_FALSE(judged(product({1e-30, 1e-30, 1e30}), 0));
  EXPECT_FALSE(admits(product({1e30, 1e30}), 0, 3e38));
  EXPECT_FALSE(admits(product({kInf, 0}), 0, 0));
  EXPECT_FALSE(admits(product({}), 0, 0));
}

TEST(Products, Of16BitFloatsMayRoundAtEachStep) {
  const Tensor x = uniform(DType::BFloat16, {200, 9}, 1, 2);
  const Estimate y = Program("reduce_prod", {x}, R"({"axes": [1]})").estimate();
  for (int64_t row = 0; row < 200; ++row) {
    BFloat16 product(1.0F);
    for (int64_t i = 0; i < 9; ++i) product = BFloat16(product * x.data<BFloat16>()[row * 9 + i]);
    EXPECT_TRUE(admits(y, row, product));
    EXPECT_FALSE(admits(y, row, product * 1.1));
  }
}

TEST(ExactRule, GivesTheKernelsBits) {
  const Estimate y = Program("clone", {vector_of({0x1p53L + 1}, DType::Int64)}).estimate();
  EXPECT_EQ(std::get<Tensor>(y.content).part(0), 0x1p53L + 1);
  EXPECT_FALSE(Program("neg", {vector_of({0})}).admits(0, 0));
  EXPECT_TRUE(Program("relu", {vector_of({-0.0})}).admits(0, -0.0));
  EXPECT_TRUE(Program("relu", {vector_of({-0.0})}).admits(0, 0));
}

TEST(ExactRule, UnspecifiedElementsAreUnjudgedAndTheirNeighboursAreNot) {
  const Tensor x = Tensor::of(DType::Float32, {2, 1}, {kNan, 2});
  const Tensor image = x.reshaped({1, 2, 1, 1});
  const Tensor twice_rounded = vector_of({1 + 0x1p-11 + 0x1p-40, 1.1}, DType::Float64);
  for (const Program& program : {Program("sign", {x}), Program("arg_max", {x}, R"({"axis": 1})"),
                                 Program("top_k", {x}, R"({"k": 1})"),
                                 Program("max_pool2d", {image}, R"({"window": [1, 1]})"),
                                 Program("cast", {vector_of({128, 127.9})}, R"({"dtype": "int8"})"),
                                 Program("cast", {twice_rounded}, R"({"dtype": "float16"})"),
                                 Program("mod", {vector_of({1, 1}), vector_of({kInf, 3})})}) {
    EXPECT_FALSE(judged(program.estimate(), 0)) << program.graph.steps[0].op;
    EXPECT_TRUE(judged(program.estimate(), 1)) << program.graph.steps[0].op;
  }
}

TEST(ExactRule, TopKTakesAnyValidIndicesAmongTies) {
  Program program("top_k", {vector_of({5, 7, 5, 1, 5})}, R"({"k": 3})");
  const auto accepts = [&](const Numbers& indices) {
    const NamedTensors observed{{"indices", vector_of(indices, DType::Int64)}};
    program.options.observed = &observed;
    const bool valid = admits_all(program.estimate("indices"), observed.at("indices"));
    program.options.observed = nullptr;
    return valid;
  };
  EXPECT_TRUE(accepts({1, 4, 0}));
  EXPECT_FALSE(accepts({1, 4, 4}));
  EXPECT_FALSE(accepts({1, 0, 3}));
  EXPECT_FALSE(accepts({1, 0, 5}));
  EXPECT_TRUE(judged(program.estimate("indices"), 0));
  EXPECT_FALSE(judged(program.estimate("indices"), 2));
}

TEST(Division, FloorDivAndModAreExactAwayFromWholeQuotients) {
  const std::vector<Tensor> operands{vector_of({-7, -4, 6, 1e30}), vector_of({2, 2, 3, 1e-10})};
  const Estimate whole = Program("floor_div", operands).estimate();
  EXPECT_TRUE(value_at(whole, 0) == -4 && radius_at(whole, 0) == 0);
  EXPECT_TRUE(value_at(whole, 1) == -2 && radius_at(whole, 1) == 0);
  EXPECT_TRUE(admits(whole, 2, 2) && admits(whole, 2, 1));
  const Estimate rest = Program("mod", operands).estimate();
  EXPECT_TRUE(admits(rest, 0, 1));
  EXPECT_FALSE(admits(rest, 0, -1));
  EXPECT_FALSE(admits(rest, 3, kNan));
}

TEST(Quantize, RoundsTrueTiesToEvenAndFreesNearOnes) {
  const auto quantize = [](const Numbers& x, long double scale) {
    return Program("quantize", {vector_of(x), Tensor::of(DType::Float32, {}, {scale}),
                                Tensor::of(DType::Int8, {}, {1})})
        .estimate();
  };
  const Estimate exact = quantize({1, 3, 1000, -kInf}, 2);
  EXPECT_TRUE(admits_all(exact, vector_of({1, 3, 127, -128}, DType::Int8)));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(radius_at(exact, i), 0);
  const Estimate near = quantize({0.25, 0.26}, 0.1);
  EXPECT_TRUE(admits(near, 0, 3) && admits(near, 0, 4));
  EXPECT_FALSE(admits(near, 0, 2) || admits(near, 0, 5) || admits(near, 1, 3));
}

TEST(Graphs, RadiiMoveWithTheirElements) {
  const Estimate y = Program("reciprocal", {vector_of({3, 0})})
                         .then("pad", {}, R"({"paddings": [[1, 0]], "value": "-0"})")
                         .estimate();
  EXPECT_TRUE(admits(y, 0, -0.0) && !admits(y, 0, 0));
  EXPECT_EQ(radius_at(y, 1), 4 * 0x1p-25);
  EXPECT_EQ(value_at(y, 2), kInf);
}

TEST(Graphs, AnIntermediateOverflowCarriesOnUnlessTheStepsAreFused) {
  const auto fused_and_not = Program("square", {vector_of({0x1p100})}).then("sqrt").alternatives();
  EXPECT_EQ(value_at(fused_and_not.at(0), 0), 0x1p100);
  EXPECT_EQ(value_at(fused_and_not.at(1), 0), kInf);
  const Tensor largest = vector_of({highest_value(DType::Float32)});
  EXPECT_FALSE(
      judged(Program("add", {largest, vector_of({1})}).then("sqrt").alternatives().at(1), 0));
}

TEST(Graphs, AZeroOfEitherSignHasNoReciprocal) {
  const Estimate y = Program("relu", {vector_of({-1, 2})}).then("reciprocal").estimate();
  EXPECT_FALSE(judged(y, 0));
  EXPECT_EQ(radius_at(y, 1), 4 * 0x1p-24);
}

TEST(Graphs, AJumpNeedsExactInputsOrATolerance) {
  Program program = Program("reciprocal", {vector_of({0.4, kInf})}).then("floor");
  EXPECT_FALSE(judged(program.estimate(), 0));
  EXPECT_TRUE(judged(program.estimate(), 1));
  program.options.values_only = true;
  EXPECT_TRUE(admits(program.estimate(), 0, 2) && judged(program.estimate(), 0));
}

TEST(Graphs, TheMemoryLimitCountsWhatIsAliveAtOnce) {
  Program program("neg", {uniform(DType::Float32, {1000}, 1, 2)});
  for (int step = 0; step < 20; ++step) program.then("reciprocal");
  // Two steps' balls, spreads and trials.
  program.options.max_memory = 4000 + 2 * (32000 + 64000);
  EXPECT_NO_THROW(program.estimate());
  program.options.spreads = false;
  program.options.max_memory = 4000 + 2 * 16000;
  EXPECT_NO_THROW(program.estimate());
  program.options.max_memory -= 1;
  EXPECT_THROW(program.estimate(), InputError);
}

TEST(Gradients, AValueUsedTwiceSumsItsShares) {
  Program program = Program("mul", {vector_of({3}), vector_of({5})}).then("add");
  program.graph.steps[1].inputs.emplace_back("x0");
  program.inputs.emplace("x2", vector_of({7}));
  program.differentiate(vector_of({2}));
  EXPECT_EQ(program.computed("dx0").part(0), 12);
  EXPECT_EQ(value_at(program.estimate("dx0"), 0), 12);
  EXPECT_EQ(program.computed("dx2").part(0), 0);
}

TEST(Gradients, KinksTiesAndOverflowingFormulasAreUnjudged) {
  const Tensor dy = vector_of({1, 1});
  const Tensor row = vector_of({4, 1, 4});
  for (const Program& program :
       {Program("relu", {vector_of({0, 1})}).differentiate(dy),
        Program("clip", {vector_of({2, 3})}, R"({"min": 0, "max": 2})").differentiate(dy),
        Program("maximum", {dy, vector_of({1, 2})}).differentiate(dy),
        Program("reciprocal", {vector_of({1e20, 1e18})}).differentiate(dy),
        Program("reduce_max", {row}).differentiate(Tensor::of(DType::Float32, {}, {1}))}) {
    EXPECT_FALSE(judged(program.estimate("dx0"), 0)) << program.graph.steps[0].op;
    EXPECT_TRUE(judged(program.estimate("dx0"), 1)) << program.graph.steps[0].op;
  }
}

TEST(Gradients, AreUnjudgedWhereAnotherOrderOfFactorsOverflows) {
  const Tensor dy = vector_of({1e35, 1});
  for (const auto& [program, name] :
       {std::pair{Program("div", {vector_of({1e-8, 1e-8}), vector_of({1e-3, 1e-3})}), "dx1"},
        std::pair{Program("gelu", {vector_of({1e5, 1e5})}), "dx0"},
        std::pair{Program("softplus", {vector_of({19, 19})}), "dx0"}}) {
    const Estimate dx = Program(program).differentiate(dy).estimate(name);
    EXPECT_TRUE(!judged(dx, 0) && judged(dx, 1)) << program.graph.steps[0].op;
  }
}

TEST(Gradients, OfLayerNormAreUnjudgedInRowsNearOverflow) {
  const auto rows = [](const Numbers& x) { return Tensor::of(DType::Float32, {3, 2}, x); };
  const Tensor ones = vector_of({1, 1});
  const Program program = Program("layer_norm", {rows({1, 2, 1e20, 1e20, 1, 2}), ones, ones})
                              .differentiate(rows({1, 1e37, 1, 1, 1, 1e6}));
  const Estimate dx = program.estimate("dx0");
  EXPECT_TRUE(!judged(dx, 0) && !judged(dx, 2) && judged(dx, 4));
  EXPECT_FALSE(judged(program.estimate(), 2));
}

TEST(Gradients, OfAnAveragePoolMayAddBeforeTheyDivide) {
  const auto row = [](const Numbers& x) { return vector_of(x).reshaped({1, 1, std::ssize(x), 1}); };
  const Estimate dx = Program("avg_pool2d", {row({1, 1, 1, 1})}, R"({"window": [1, 2]})")
                          .differentiate(row({3e38, 3e38, 1}))
                          .estimate("dx0");
  EXPECT_TRUE(!judged(dx, 1) && judged(dx, 3));
}

TEST(Gradients, OfPowAllowForTheRoundingOfTheLoweredExponent) {
  const auto scalar = [](double value) { return vector_of({value}, DType::Float64); };
  const double exponent = 1e-3;
  const Program power = Program("pow", {scalar(1e-300), scalar(exponent)});
  EXPECT_TRUE(Program(power).differentiate(scalar(1)).admits(
      0, exponent * std::pow(1e-300, exponent - 1), "dx0"));
}

TEST(Gradients, OfTheCoreOpsFollowTheirRules) {
  const Program reciprocal = Program("reciprocal", {vector_of({2})}).differentiate(vector_of({3}));
  EXPECT_EQ(value_at(reciprocal.estimate("dx0"), 0), -0.75);
  EXPECT_EQ(radius_at(reciprocal.estimate("dx0"), 0), 8 * 0x1p-24);
  const Program step = Program("step", {vector_of({kNan})}).differentiate(vector_of({kInf}));
  EXPECT_TRUE(step.admits(0, -0.0, "dx0") && !step.admits(0, kNan, "dx0"));
  const Program dropped =
      Program("unsorted_segment_sum", {vector_of({1, 2}), ids({-1, 0})}, R"({"num_segments": 1})")
          .differentiate(vector_of({kNan}));
  EXPECT_TRUE(admits_all(dropped.estimate("dx0"), vector_of({0, kNan})));
  EXPECT_FALSE(dropped.admits(0, kNan, "dx0"));
}

TEST(Gradients, NeedAnUpstreamOfTheResultsType) {
  EXPECT_THROW(Program("clone", {vector_of({1, 2})}).differentiate(vector_of({1})).computed(),
               OpError);
}

TEST(Gradients, HaveTheSameBitsForAnyThreadCount) {
  const Program program = Program("conv2d",
                                  {uniform(DType::Float64, {4, 24, 24, 6}, -1, 1),
                                   uniform(DType::Float64, {3, 3, 3, 8}, -1, 1)},
                                  R"({"groups": 2})")
                              .then("softmax")
                              .differentiate(uniform(DType::Float64, {4, 22, 22, 8}, -1, 1));
  const int threads = omp_get_max_threads();
  std::vector<NamedTensors> results;
  for (const int count : {1, 3}) {
    omp_set_num_threads(count);
    results.push_back(compute(program.graph, program.inputs));
  }
  omp_set_num_threads(threads);
  for (const auto& [name, tensor] : results[0]) {
    EXPECT_EQ(std::memcmp(tensor.bytes(), results[1].at(name).bytes(), tensor.byte_size()), 0)
        << name;
  }
}

}  // namespace
}  // namespace kernelgate::reference
